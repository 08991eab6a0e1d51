#pragma once

// Decides each value's strides, and which values share memory.
//
// Shapes keep the model's own axis order, and only strides change. Convolutions store their
// channels last, most other operators follow their input, and so no layout pass has to rewrite
// axes or insert transposes. A transpose, slice or reshape is a view of its input, and the parts of
// a concat are made where they belong.

#include <vector>

#include "graph/ir.hpp"

namespace foveal::graph {

struct Place {
  TensorInfo info;
  // The value whose buffer holds this one, which may be itself, and the byte offset there.
  int root = no_value;
  int64_t offset = 0;
};

struct Placement {
  // One per value.
  std::vector<Place> places;
  // One per node: whether its result is there without running it.
  std::vector<bool> is_free;
};

// Appends a node for each output that copies it into a dense tensor of its own. Such a copy is
// free, like a concat, where its input can be made in place.
Placement place_values(Ir& ir, bool optimize);

}  // namespace foveal::graph
