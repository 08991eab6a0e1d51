#pragma once

#include <concepts>
#include <memory>
#include <string_view>

#include "foveal/describe.hpp"
#include "foveal/tensor.hpp"

namespace foveal {

/// A struct from foveal/ops/: it names an operator and holds its options.
template <class T>
concept OpOptions = std::same_as<decltype(T::name), const std::string_view>;

/// Any operator with its options, as in `Op op = Softmax{.axis = 1}`.
class Op {
 public:
  template <OpOptions T>
  Op(T options) : name_(T::name), options_(std::make_shared<const T>(std::move(options))) {}

  std::string_view name() const { return name_; }
  /// Null unless this is a T.
  template <OpOptions T>
  const T* as() const {
    return name_ == T::name ? static_cast<const T*>(options_.get()) : nullptr;
  }

 private:
  std::string_view name_;
  std::shared_ptr<const void> options_;
};

/// What an operator is told about an input or output before it runs.
struct Argument : TensorInfo {
  /// The values, where they are the same in every run. Such weights are packed once.
  Tensor constant;
  bool on_host = true;

  Argument() = default;
  Argument(const TensorInfo& info) : TensorInfo(info) {}
  /// Describes tensors like this one. Its values are not used.
  Argument(const Tensor& example) : TensorInfo(example.info()), on_host(example.on_host()) {}
};

/// An input that will hold these values in every run.
inline Argument constant(const Tensor& values) {
  Argument argument = values;
  if (values.on_host()) argument.constant = values;
  return argument;
}

}  // namespace foveal
