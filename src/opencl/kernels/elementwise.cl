// Functions of the elements of tensors that broadcast.

#define ALL_FUNCTIONS
#include "combine.cl"
#include "walk.cl"

KERNEL unary(Walk walk, TENSOR(out), TENSOR(x), Activation function) {
  WALK;
  OPEN(out);
  OPEN(x);
  const number4 values = LOAD(x, 1);
#ifdef INTEGERS
#define LANE(value) activate_integer(value, function.kind, x.type)
  STORE(out, ((number4)(LANE(values.x), LANE(values.y), LANE(values.z), LANE(values.w))));
#else
  STORE(out, activate4(values, function));
#endif
}

KERNEL binary(Walk walk, TENSOR(out), TENSOR(a), TENSOR(b), int kind, Activation activation) {
  WALK;
  OPEN(out);
  OPEN(a);
  OPEN(b);
  number4 values = combine4(LOAD(a, 1), LOAD(b, 2), kind, a.type);
#ifndef INTEGERS
  values = activate4(values, activation);
#endif
  STORE(out, values);
}

// `order` lists the updates of the middle axis, sorted by their `targets`. The first for each
// target applies them all.
KERNEL scatter(TENSOR(out), TENSOR(updates), global const ulong* targets, global const int* order,
               int replaces, int kind) {
  OPEN(out);
  OPEN(updates);
  index outer = item_id();
  const index inner = take_of(&outer, updates.sizes[2]);
  index i = take_of(&outer, updates.sizes[1]);
  if (outer >= updates.sizes[0]) return;
  const ulong target = targets[i];
  if (i > 0 && targets[i - 1] == target) return;
  const index from = outer * updates.strides[0] + inner * updates.strides[2];
  const index to = outer * out.strides[0] + (index)target * out.strides[1] + inner * out.strides[2];
  number value = load(out, to);
  for (; i < updates.sizes[1] && targets[i] == target; ++i) {
    const number update = load(updates, from + order[i] * updates.strides[1]);
    value = replaces ? update : combine(value, update, kind, out.type);
  }
  store(out, to, value);
}

#ifndef INTEGERS

// `terms` gets each channel's mean, factor and bias.
KERNEL batch_norm_terms(TENSOR(scale), TENSOR(bias), TENSOR(mean), TENSOR(variance), float epsilon,
                        global float* terms) {
  OPEN(scale);
  OPEN(bias);
  OPEN(mean);
  OPEN(variance);
  const index c = item_id();
  const index channels = mean.sizes[0];
  if (c >= channels) return;
  terms[c] = load(mean, c * mean.strides[0]);
  terms[channels + c] =
      load(scale, c * scale.strides[0]) / sqrt(load(variance, c * variance.strides[0]) + epsilon);
  terms[2 * channels + c] = load(bias, c * bias.strides[0]);
}

KERNEL batch_norm(Walk walk, TENSOR(out), TENSOR(x), TENSOR(terms), Activation activation) {
  WALK;
  OPEN(out);
  OPEN(x);
  OPEN(terms);
#define TERM(row) load4(terms, row* terms.strides[0] + place.at[2], place.step[2], place.count)
  STORE(out, activate4(fma(LOAD(x, 1) - TERM(0), TERM(1), TERM(2)), activation));
}

#endif
