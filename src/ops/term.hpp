#pragma once

// For writing one operator in terms of others, as in `(x - mean) * scale`. Composite operators and
// the importers are written so, and the Composer decides what becomes of each step.

#include <vector>

#include "foveal/graph.hpp"
#include "foveal/ops/elementwise.hpp"
#include "foveal/ops/reduction.hpp"

namespace foveal::ops {

class Composer {
 public:
  virtual std::vector<Value> add(const Op& op, const std::vector<Value>& inputs) = 0;
  virtual Value constant(const Tensor& values) = 0;
  virtual TensorInfo info(Value value) const = 0;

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
  TensorInfo info() const;
  DataType type() const { return info().type; }
  Shape shape() const { return info().shape; }
  int rank() const { return info().rank(); }
  // Negative axes count from the end, here and below.
  int64_t size(int64_t axis) const;

  // Applies an operator to this term and then `others`.
  Terms apply_all(const Op& op, const Terms& others = {}) const;
  Term apply(const Op& op, const Terms& others = {}) const { return apply_all(op, others)[0]; }
  Term apply(UnaryKind kind) const { return apply(Unary{kind}); }
  Term apply(BinaryKind kind, const Term& other) const { return apply(Binary{kind}, {other}); }
  // A scalar constant of this term's type.
  Term like(double number) const;

  // These add nothing where they would change nothing.
  Term cast(DataType type) const;
  // 16-bit floats as f32, so that only the last of several steps rounds. What is left out stays so.
  Term widened() const;
  Term reshape(const Shape& shape) const;
  Term broadcast(const Shape& shape) const;
  Term transpose(const Dims& order) const;
  Term slice(int64_t axis, int64_t begin, int64_t end, int64_t step = 1) const;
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
Term positions(Composer& composer, int64_t count, DataType type = DataType::i64);
std::vector<Value> values_of(const Terms& terms);
Terms terms_of(Composer& composer, const std::vector<Value>& values);
// The numbers from `first` up to, but without, `last`.
Dims axis_range(int first, int last);
// A scalar: the element of this type and quantization that is nearest to `number`.
Tensor scalar_like(const TensorInfo& info, long double number);

}  // namespace foveal::ops
