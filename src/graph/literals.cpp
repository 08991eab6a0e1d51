#include "graph/literals.hpp"

#include <cstring>
#include <numeric>

#include "foveal/ops/movement.hpp"
#include "graph/folding.hpp"
#include "ops/definition.hpp"

namespace foveal::graph {

namespace {

// A tensor that counts its own elements, from `first` on.
Tensor numbered(const Shape& shape, int64_t first) {
  Tensor numbers({DataType::i64, shape});
  std::iota(numbers.data<int64_t>(), numbers.data<int64_t>() + numbers.elements(), first);
  return numbers;
}

// The operator itself moves the elements' numbers.
std::optional<Sizes> moved_elements(const Op& op, std::span<const TensorInfo> infos,
                                    std::span<const Sizes> inputs) {
  const bool moves_all = ops::definition_of(op).inputs[0].ends_with('*');
  Sizes all;
  std::vector<Tensor> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i == 0 || moves_all) {
      operands.push_back(numbered(infos[i].shape, all.rank()));
      all.insert(all.end(), inputs[i].begin(), inputs[i].end());
    } else if (inputs[i].is_known()) {
      operands.push_back(tensor_of(infos[i], inputs[i].example()));
    } else {
      return std::nullopt;
    }
  }
  Sizes result;
  for (const int64_t from : evaluate(op, operands)[0].to_vector<int64_t>()) {
    result.push_back(all[from]);
  }
  return result;
}

// A comparison becomes a guard, so that what it chooses stays a plain size.
std::optional<Size> combined(BinaryKind kind, Size a, Size b) {
  switch (kind) {
    case BinaryKind::add: return a + b;
    case BinaryKind::subtract: return a - b;
    case BinaryKind::multiply: return a * b;
    case BinaryKind::divide: return a / b;
    case BinaryKind::minimum: return lesser(a, b);
    case BinaryKind::maximum: return greater(a, b);
    case BinaryKind::equal: return int64_t{a == b};
    case BinaryKind::not_equal: return int64_t{a != b};
    case BinaryKind::less: return int64_t{a < b};
    case BinaryKind::less_equal: return int64_t{a <= b};
    case BinaryKind::greater: return int64_t{a > b};
    case BinaryKind::greater_equal: return int64_t{a >= b};
    case BinaryKind::remainder:
    case BinaryKind::fmod: return a >= 0 && b > 0 ? std::optional(a % b) : std::nullopt;
    default: return std::nullopt;
  }
}

bool fits_type(Size size, DataType type) {
  return type != DataType::i32 || (size >= INT32_MIN && size <= INT32_MAX);
}

// What arithmetic on sizes can do, in a form that can be simplified.
std::optional<Size> as_arithmetic(const Op& op, DataType type, const Sizes& operands) {
  if (op.as<Select>() != nullptr) return operands[operands[0] != 0 ? 1 : 2];
  if (!is_size_type(type) || operands.is_known()) return std::nullopt;
  if (const auto* binary = op.as<Binary>()) return combined(binary->kind, operands[0], operands[1]);
  if (const auto* cast = op.as<Cast>(); cast != nullptr && is_size_type(cast->type)) {
    return operands[0];
  }
  const auto* unary = op.as<Unary>();
  return unary != nullptr && unary->kind == UnaryKind::negate ? std::optional(-operands[0])
                                                              : std::nullopt;
}

// Any other element is an expression that runs the operator's kernel.
Size by_kernel(const Op& op, std::span<const TensorInfo> infos, const Sizes& operands) {
  std::vector<DataType> types;
  for (const TensorInfo& info : infos) types.push_back(info.type);
  return Size::computed(ops::Key(op, types).bytes(), operands, [=](std::span<const int64_t> bits) {
    std::vector<Tensor> scalars;
    for (size_t i = 0; i < types.size(); ++i) {
      scalars.push_back(tensor_of({types[i], {}}, bits.subspan(i, 1)));
    }
    return element_at(evaluate(op, scalars)[0], 0);
  });
}

Sizes pointwise_elements(const Op& op, std::span<const TensorInfo> infos,
                         std::span<const Sizes> inputs, const TensorInfo& output) {
  std::vector<Sizes> spread;
  for (size_t i = 0; i < inputs.size(); ++i) {
    spread.push_back(
        moved_elements(Broadcast{output.shape}, infos.subspan(i, 1), inputs.subspan(i, 1)).value());
  }
  Sizes result;
  for (int64_t element = 0; element < output.elements(); ++element) {
    Sizes operands;
    for (const Sizes& input : spread) operands.push_back(input[element]);
    const std::optional<Size> simple = as_arithmetic(op, infos[0].type, operands);
    result.push_back(simple && fits_type(*simple, output.type) ? *simple
                                                               : by_kernel(op, infos, operands));
  }
  return result;
}

std::optional<BinaryKind> combination_for(const Reduce& op) {
  switch (op.kind) {
    case ReduceKind::sum: return BinaryKind::add;
    case ReduceKind::product: return BinaryKind::multiply;
    case ReduceKind::min: return BinaryKind::minimum;
    case ReduceKind::max: return BinaryKind::maximum;
    default: return std::nullopt;
  }
}

}  // namespace

int64_t element_at(const Tensor& tensor, int64_t index) {
  int64_t offset = 0;
  for (int axis = tensor.rank() - 1; axis >= 0; index /= tensor.shape()[axis--]) {
    offset += index % tensor.shape()[axis] * tensor.strides()[axis];
  }
  const int64_t size = size_of(tensor.type());
  int64_t bits = 0;
  std::memcpy(&bits, tensor.raw_data() + offset * size, std::min<size_t>(size, sizeof bits));
  return tensor.type() == DataType::i32 ? static_cast<int32_t>(bits) : bits;
}

Sizes elements_of(const Tensor& tensor) {
  Sizes elements;
  while (elements.rank() < tensor.elements()) {
    elements.emplace_back(element_at(tensor, elements.rank()));
  }
  return elements;
}

Tensor tensor_of(const TensorInfo& info, std::span<const int64_t> elements) {
  Tensor tensor(info.dense());
  const size_t size = size_of(info.type);
  for (size_t i = 0; i < elements.size(); ++i) {
    std::memcpy(tensor.raw_data() + i * size, &elements[i], std::min(size, sizeof(int64_t)));
  }
  return tensor;
}

bool may_give_literal(const Ir& ir, const Node& node) {
  const auto is_plain = [&](int value) {
    const TensorInfo& info = ir.values[value].example;
    return info.elements() <= max_literal_elements && !info.is_quantized() &&
           info.type != DataType::keypoint;
  };
  const auto* reduce = node.op.as<Reduce>();
  const bool is_total = reduce != nullptr && combination_for(*reduce) &&
                        is_size_type(ir.values[node.inputs[0]].example.type) &&
                        ir.values[node.inputs[0]].example.elements() > 0 &&
                        ir.values[node.outputs[0]].example.elements() == 1;
  return (is_total || ops::definition_of(node.op).elements != ops::Elements::mixed) &&
         is_plain(node.outputs[0]) && std::all_of(node.inputs.begin(), node.inputs.end(), is_plain);
}

std::optional<Sizes> literal_of(const Ir& ir, const Node& node, std::span<const Sizes> inputs) {
  const ValueData& output = ir.values[node.outputs[0]];
  if (!output.sizes.is_known() || !node.size_options.is_known()) return std::nullopt;
  if (const auto* reduce = node.op.as<Reduce>()) {
    Size total = inputs[0][0];
    for (const Size element : std::span(inputs[0]).subspan(1)) {
      total = combined(combination_for(*reduce).value(), total, element).value();
    }
    return Sizes{total};
  }
  std::vector<TensorInfo> infos;
  for (const int input : node.inputs) infos.push_back(ir.values[input].example);
  return ops::definition_of(node.op).elements == ops::Elements::moved
             ? moved_elements(node.op, infos, inputs)
             : pointwise_elements(node.op, infos, inputs, output.example);
}

}  // namespace foveal::graph
