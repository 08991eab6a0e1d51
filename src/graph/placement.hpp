#pragma once

// Decides each value's strides, and which values share memory.
//
// Shapes keep the model's own axis order, and only strides change. Convolutions store their
// channels last, most other operators follow their input, and so no layout pass has to rewrite
// axes or insert transposes. A transpose, slice or reshape is a view of its input, and the parts of
// a concat are made where they belong.

#include <vector>

#include "core/backend.hpp"
#include "graph/ir.hpp"

namespace foveal::graph {

// An output that is an input and then more along an axis, as a decoder's cache is. With that axis
// outermost, the input can be the beginning of the output's buffer, and need not be copied.
struct Growth {
  size_t input;
  size_t output;
  int axis;

  bool operator==(const Growth&) const = default;
};

std::vector<Growth> find_growths(const Ir& ir);

// Where one part of a concat belongs.
struct Part {
  int value;
  // The concat's result.
  int whole;
  int axis;
  Size position;
};

struct Place {
  // In the example.
  TensorInfo info;
  // The value whose buffer holds this one, which may be itself, and the byte offset there.
  int root = no_value;
  int64_t offset = 0;
  // If it is made within a concat's result. The part is this value, or a view of all of it.
  std::optional<Part> within = {};
};

struct Placement {
  // One per value.
  std::vector<Place> places;
  // One per node: whether its result is a view, and whether it is there without running the node.
  std::vector<bool> is_view;
  std::vector<bool> is_free;
  // The parts that are where they belong.
  std::vector<Part> parts_in_place = {};
};

// Appends a node for each output that copies it into a tensor of its own, which is dense unless it
// grows. Such a copy is free, like a concat, where its input can be made in place.
Placement place_values(Ir& ir, const std::vector<Growth>& growing, const Backend& backend);

}  // namespace foveal::graph
