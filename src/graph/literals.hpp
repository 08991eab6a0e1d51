#pragma once

// Operators on small tensors whose elements are expressions. An i32 or i64 is there as its number,
// and any other element as its bits.

#include "graph/ir.hpp"

namespace foveal::graph {

// Enough for the amounts of any padding, and for what exporters make on the way to them.
inline constexpr int64_t max_literal_elements = 64;

inline bool is_size_type(DataType type) { return type == DataType::i64 || type == DataType::i32; }

// Of a tensor on the host, in row order.
int64_t element_at(const Tensor& tensor, int64_t index);
Sizes elements_of(const Tensor& tensor);
Tensor tensor_of(const TensorInfo& info, std::span<const int64_t> elements);

// Whether literal_of() knows such a node.
bool may_give_literal(const Ir& ir, const Node& node);
// The elements of its result, from those of its inputs.
std::optional<Sizes> literal_of(const Ir& ir, const Node& node, std::span<const Sizes> inputs);

}  // namespace foveal::graph
