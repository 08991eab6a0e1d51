#include "ops/key.hpp"

#include "ops/definition.hpp"

namespace foveal::ops {

void Key::append(const Op& op) {
  add(op.name());
  definition_of(op).options.add_to(*this, op);
}

void Key::append(const Quantization& quantization) {
  add(quantization.axis(), quantization.scales(), quantization.zero_points());
}

void Key::append(const TensorInfo& info) {
  add(info.type, info.shape, info.strides, info.quantization);
}

void Key::append(const Tensor& tensor) { add(tensor.info(), tensor.raw_data()); }

}  // namespace foveal::ops
