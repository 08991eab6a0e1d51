#include "foveal/vision/descriptors.hpp"
#include "ops/vision/image.hpp"

namespace foveal::ops {

namespace {

constexpr int64_t max_descriptor_bytes = 1 << 16;

void expect_descriptors(const TensorInfo& list, std::string_view argument) {
  expect(list.type == DataType::u8 && !list.is_quantized() && list.rank() == 2 && list.shape[1] > 0,
         argument, "binary descriptors, as u8[N, bytes]", list);
  if (list.shape[0] > INT32_MAX || list.shape[1] > max_descriptor_bytes) {
    unsupported("{}: expected under 2^31 descriptors of up to {} bytes, got {}", argument,
                max_descriptor_bytes, list);
  }
}

Outputs infer_hamming_neighbors(const vision::HammingNeighbors& op, Inputs inputs) {
  expect_descriptors(inputs[0], "query");
  expect_descriptors(inputs[1], "train");
  expect_shape(inputs[1], {inputs[1].shape[0], inputs[0].shape[1]}, "train");
  expect(op.k == 1 || op.k == 2, "k", "1 or 2", op.k);
  const TensorInfo list(DataType::i32, {inputs[0].shape[0], op.k});
  return {list, list};
}

}  // namespace

Definitions matching_ops() {
  return {image_op<vision::HammingNeighbors, infer_hamming_neighbors>({"query", "train"}, nullptr)};
}

}  // namespace foveal::ops
