#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

TEST(Tensor, ViewsShareTheCallersMemory) {
  std::array<float, 6> values = {0, 1, 2, 3, 4, 5};
  const Tensor column = Tensor::view(values.data(), {2, 3}).permuted({1, 0}).sliced(0, 1, 2);
  values[4] = 9;
  EXPECT_EQ(column.to_vector<float>(), (std::vector<float>{1, 9}));
  column.copy_from(floats({7, 8}, {1, 2}));
  EXPECT_EQ(values, (std::array<float, 6>{0, 7, 2, 3, 8, 5}));
}

TEST(Tensor, AViewKeepsItsMemoryAlive) {
  const Tensor row = counting({2, 3}).sliced(0, 1, 2);
  EXPECT_EQ(row.to_vector<float>(), (std::vector<float>{3, 4, 5}));
}

TEST(Tensor, ReshapesOnlyWhereStridesAllow) {
  const Tensor x = counting({2, 3, 4}).sliced(2, 0, 2);
  EXPECT_EQ(x.reshaped({6, 2}).strides(), (Strides{4, 1}));
  EXPECT_INVALID("use contiguous() first", x.reshaped({12}));
  EXPECT_INVALID("cannot reshape", x.reshaped({5}));
}

TEST(Tensor, CopiesBetweenOverlappingViews) {
  const Tensor x = counting({2, 2});
  x.copy_from(x.permuted({1, 0}));
  EXPECT_EQ(x.to_vector<float>(), (std::vector<float>{0, 2, 1, 3}));
}

TEST(Tensor, RefusesWrongAccess) {
  const float value = 1;
  EXPECT_INVALID("holds f32, not i32", counting({1}).data<int32_t>());
  EXPECT_INVALID("read-only", Tensor::view(&value, {1}).data<float>());
  EXPECT_INVALID("multiple of 4", Tensor::view({DataType::f32, {1}}, counting({2}).raw_data() + 1));
}

TEST(TensorInfo, RefusesImpossibleDescriptions) {
  EXPECT_INVALID("no negative size", TensorInfo(DataType::f32, {2, -1}));
  EXPECT_INVALID("too large", TensorInfo(DataType::f32, {1LL << 40, 1LL << 40}));
  EXPECT_UNSUPPORTED("at most 8 axes", Shape::filled(9, 1));
  EXPECT_INVALID("quantization scale", Quantization(0, 0));
  EXPECT_INVALID("300 does not fit in u8", TensorInfo(DataType::u8, {1}, {1, 300}));
  EXPECT_INVALID("number of scales: expected 3, got 2",
                 TensorInfo(DataType::i8, {3}, Quantization::per_channel(0, {1, 2})));
}

TEST(TensorInfo, PerChannelScalesFollowTheirAxis) {
  const Tensor x = Tensor::zeros({DataType::i8, {2, 3}, Quantization::per_channel(0, {1, 2})});
  EXPECT_EQ(x.permuted({1, 0}).info().quantization.axis(), 1);
}

TEST(Float16, RoundsToNearestEven) {
  EXPECT_EQ(Float16(1 + 0x1p-11f).bits, 0x3c00);
  EXPECT_EQ(Float16(1 + 0x3p-11f).bits, 0x3c02);
  EXPECT_EQ(Float16(65519).bits, 0x7bff);
  EXPECT_EQ(Float16(-65520).bits, 0xfc00);
  EXPECT_EQ(Float16(0x1p-24f).bits, 1);
  EXPECT_EQ(Float16(0x1p-25f).bits, 0);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16(NAN))));
  EXPECT_EQ(BFloat16(1 + 0x1p-8f).bits, 0x3f80);
  EXPECT_EQ(BFloat16(1 + 0x3p-8f).bits, 0x3f82);
}

}  // namespace

}  // namespace foveal::test
