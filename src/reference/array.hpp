#pragma once

// The reference works on dense arrays of real numbers. It is an oracle: it is written to be read,
// it allocates as it likes, and it shares no arithmetic with the fast kernels.

#include <span>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/backend.hpp"

namespace foveal::reference {

// Wide enough for every value of every element type, 64-bit integers included.
using Exact = long double;

template <class T>
struct BasicArray {
  Shape shape;
  std::vector<T> values;
  // What the values were read from.
  DataType type = DataType::none;

  BasicArray() = default;
  explicit BasicArray(const Shape& sizes) : shape(sizes), values(sizes.product()) {}

  bool present() const { return type != DataType::none; }
  T& operator[](const Dims& index) { return values[position(index)]; }
  T operator[](const Dims& index) const { return values[position(index)]; }

  // With a longer index, or along axes of size 1, it broadcasts.
  int64_t position(const Dims& index) const {
    int64_t at = 0;
    for (int axis = 0; axis < shape.size(); ++axis) {
      at = at * shape[axis] + (shape[axis] == 1 ? 0 : index[axis + index.size() - shape.size()]);
    }
    return at;
  }
};

using Array = BasicArray<double>;
using ExactArray = BasicArray<Exact>;

// Calls `visit` with every index of the shape, in row order.
template <class Visit>
void for_each_index(const Shape& shape, const Visit& visit) {
  Dims index = Dims::filled(shape.size(), 0);
  for (int64_t left = shape.product(); left > 0; --left) {
    visit(std::as_const(index));
    for (int axis = shape.size() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
    }
  }
}

// One run of an operator.
class Call {
 public:
  Call(const std::vector<Argument>& inputs, const std::vector<Argument>& outputs,
       const RunContext& context)
      : inputs_(inputs), outputs_(outputs), context_(context) {}

  std::span<const Argument> inputs() const { return inputs_; }
  Tensor input(size_t index) const { return Tensor::view(inputs_[index], context_.input(index)); }
  Tensor output(size_t index = 0) const {
    return Tensor::view(outputs_[index], context_.output(index));
  }
  const Shape& output_shape(size_t index = 0) const { return outputs_[index].shape; }

  // Real numbers, dequantized if need be. An input that was left out is not present().
  template <class T = double>
  BasicArray<T> read(size_t index) const;
  // Integers round half to even and saturate.
  template <class T>
  void write(const BasicArray<T>& array, size_t index = 0) const;

  // Writes `value(index)` to each element of the first output.
  template <class T = double, class Function>
  void write_each(const Function& value) const {
    BasicArray<T> result(output_shape());
    auto next = result.values.begin();
    for_each_index(result.shape, [&](const Dims& index) { *next++ = value(index); });
    write(result);
  }

 private:
  const std::vector<Argument>& inputs_;
  const std::vector<Argument>& outputs_;
  const RunContext& context_;
};

// The low bits of a whole number, as a value of an integer type.
Exact wrapped(uint64_t bits, DataType type);
uint64_t low_bits(Exact whole);

}  // namespace foveal::reference
