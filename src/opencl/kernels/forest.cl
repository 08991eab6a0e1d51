// Union-find among all the work items. A parent has a lower number than its child, and node 0 is
// always a root.

// Other groups change the trees meanwhile, and only atomics are sure to see that.
INLINE uint parent_of(global uint* parents, uint node) {
  return node == 0 ? 0 : atomic_or(parents + node, 0);
}

// It shortens the path on its way.
INLINE uint root_of(global uint* parents, uint node) {
  for (uint parent = parent_of(parents, node); parent != node;) {
    const uint next = parent_of(parents, parent);
    if (next != parent) atomic_min(parents + node, next);
    node = parent;
    parent = next;
  }
  return node;
}

INLINE void join_trees(global uint* parents, uint a, uint b) {
  while ((a = root_of(parents, a)) != (b = root_of(parents, b))) {
    const uint child = max(a, b);
    b = min(a, b);
    // If the child has found another parent by now, that one is joined instead.
    a = atomic_min(parents + child, b);
  }
}
