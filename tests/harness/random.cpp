#include "harness/random.hpp"

#include <numeric>

namespace foveal::test {

Dims Random::dims(int64_t rank, int64_t low, int64_t high) {
  Dims result;
  while (result.size() < rank) result.push_back(integer(low, high));
  return result;
}

Dims Random::permutation(int rank) {
  Dims order = Dims::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), engine_);
  return order;
}

Tensor Random::tensor(const TensorInfo& info, double low, double high) {
  if (is_float(info.type)) {
    const Tensor values({DataType::f64, info.shape});
    std::generate_n(values.data<double>(), values.elements(), [&] { return real(low, high); });
    return cast(values, {info.type}, "reference");
  }
  Tensor values(info);
  std::generate_n(values.raw_data(), info.bytes(), [&] {
    return static_cast<std::byte>(integer(0, info.type == DataType::boolean ? 1 : 255));
  });
  return values;
}

std::vector<TensorInfo> Random::float_and_q8_types(const Shape& shape) {
  const auto q8 = [&](DataType type, int lowest) {
    const auto scale = static_cast<float>(real(0.01, 0.2));
    return TensorInfo(type, shape, {scale, static_cast<int32_t>(integer(lowest, lowest + 255))});
  };
  return {{DataType::f32, shape},
          {DataType::f16, shape},
          {DataType::bf16, shape},
          q8(DataType::u8, 0),
          q8(DataType::i8, -128)};
}

}  // namespace foveal::test
