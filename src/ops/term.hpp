#pragma once

// For writing one operator in terms of others, as in `(x - mean) * scale`. Composite operators and
// the importers are written so, and the Composer decides what becomes of each step.
//
// In a graph, sizes may be expressions. Reading one as a number pins it, which is always right, but
// the model is then traced again for each value that it takes.

#include <vector>

#include "core/size.hpp"
#include "foveal/graph.hpp"
#include "foveal/ops/elementwise.hpp"
#include "foveal/ops/pad.hpp"
#include "foveal/ops/reduction.hpp"

namespace foveal::ops {

class Composer {
 public:
  // `options` are empty, or the expressions for the operator's SizeOptions.
  virtual std::vector<Value> add(const Op& op, const std::vector<Value>& inputs,
                                 const Sizes& options) = 0;
  virtual Value constant(const Tensor& values) = 0;
  // A list of i64.
  virtual Value literal(const Sizes& numbers);
  virtual TensorInfo example(Value value) const = 0;
  virtual Sizes sizes(Value value) const { return example(value).shape; }

 protected:
  ~Composer() = default;
};

class Term;
using Terms = std::vector<Term>;

class Term {
 public:
  // An optional input that is left out.
  Term() = default;
  Term(Composer& composer, Value value) : composer_(&composer), value_(value) {}
  Term(Composer& composer, const Tensor& values) : Term(composer, composer.constant(values)) {}

  bool present() const { return value_.present(); }
  Value value() const { return value_; }
  // For types and messages. Its shape is that of one example.
  TensorInfo example() const;
  DataType type() const { return example().type; }
  Quantization quantization() const { return example().quantization; }
  int rank() const { return example().rank(); }
  Sizes sizes() const;
  // Negative axes count from the end, here and below.
  Size size(int64_t axis) const;
  Size elements() const { return sizes().product(); }
  int64_t pinned_size(int64_t axis) const { return size(axis).pinned(); }
  Shape pinned_shape() const { return Shape(sizes().pinned()); }
  TensorInfo pinned_info() const;

  // Applies an operator to this term and then `others`.
  // `options` give the operator's SizeOptions, whose lists must have room for them.
  Terms apply_all(const Op& op, const Terms& others = {}, const Sizes& options = {}) const;
  Term apply(const Op& op, const Terms& others = {}, const Sizes& options = {}) const {
    return apply_all(op, others, options)[0];
  }
  Term apply(UnaryKind kind) const { return apply(Unary{kind}); }
  Term apply(BinaryKind kind, const Term& other) const { return apply(Binary{kind}, {other}); }
  // A scalar constant of this term's type.
  Term like(double number) const;
  Term like(Size number) const;
  Term like(int number) const { return like(static_cast<double>(number)); }

  // These add nothing where they would change nothing.
  Term cast(DataType type) const;
  // 16-bit floats as f32, so that only the last of several steps rounds. What is left out stays so.
  Term widened() const;
  Term reshape(const Sizes& shape) const;
  Term broadcast(const Sizes& shape) const;
  Term transpose(const Dims& order) const;
  Term slice(int64_t axis, Size begin, Size end, int64_t step = 1) const;
  // An amount before and one after, for each axis.
  Term pad(const Sizes& amounts, PadMode mode = PadMode::constant, long double value = 0) const;
  Term tile(const Sizes& repeats) const;
  Terms split(int64_t axis, const Sizes& lengths) const;
  // With size 1 along the reduced axes.
  Term reduce(ReduceKind kind, const Dims& axes) const { return apply(Reduce{kind, axes, true}); }
  // With a new axis of size 1, or without one.
  Term unsqueeze(int64_t axis) const;
  Term squeeze(int64_t axis) const;

 private:
  Composer* composer_ = nullptr;
  Value value_;
};

inline Term operator+(const Term& a, const Term& b) { return a.apply(BinaryKind::add, b); }
inline Term operator-(const Term& a, const Term& b) { return a.apply(BinaryKind::subtract, b); }
inline Term operator*(const Term& a, const Term& b) { return a.apply(BinaryKind::multiply, b); }
inline Term operator/(const Term& a, const Term& b) { return a.apply(BinaryKind::divide, b); }
inline Term operator+(const Term& a, double b) { return a + a.like(b); }
inline Term operator*(const Term& a, double b) { return a * a.like(b); }
inline Term operator/(const Term& a, double b) { return a / a.like(b); }

Term join_along(int64_t axis, const Terms& parts);
// 0, 1, 2 and so on.
Term positions(Composer& composer, Size count, DataType type = DataType::i64);
// A Range whose start, end and step are `numbers`: integers, or for floats the bits of doubles.
Term range_of(Composer& composer, const Term& start, const Term& step, const Sizes& numbers);
std::vector<Value> values_of(const Terms& terms);
Terms terms_of(Composer& composer, const std::vector<Value>& values);
// The numbers from `first` up to, but without, `last`.
Dims axis_range(int first, int last);
// A scalar: the element of this type and quantization that is nearest to `number`.
Tensor scalar_like(const TensorInfo& info, long double number);

}  // namespace foveal::ops
