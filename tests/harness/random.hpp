#pragma once

#include <random>

#include "foveal/foveal.hpp"

namespace foveal::test {

// Seeded, so a failure repeats.
class Random {
 public:
  // Both ends included.
  int64_t integer(int64_t low, int64_t high) {
    return std::uniform_int_distribution<int64_t>(low, high)(engine_);
  }
  double real(double low, double high) {
    return std::uniform_real_distribution<double>(low, high)(engine_);
  }
  bool flip() { return integer(0, 1) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[integer(0, std::ssize(choices) - 1)];
  }
  int axis(const Shape& shape) {
    return static_cast<int>(integer(-shape.size(), shape.size() - 1));
  }

  Dims dims(int64_t rank, int64_t low, int64_t high);
  Dims permutation(int rank);
  // Floats lie between the bounds. Integers cover their type's range.
  Tensor tensor(const TensorInfo& info, double low = -1, double high = 1);
  Tensor floats(const Shape& shape, double low = -1, double high = 1) {
    return tensor({DataType::f32, shape}, low, high);
  }
  // f32, f16, bf16, and unsigned and signed q8.
  std::vector<TensorInfo> float_and_q8_types(const Shape& shape);

 private:
  std::mt19937_64 engine_{1};
};

// Twice the widest vector of floats, and one more.
inline constexpr int64_t longest_tail = 33;

inline constexpr std::array all_number_types = {
    DataType::f32, DataType::f16, DataType::bf16,   DataType::f64, DataType::i8,
    DataType::u8,  DataType::i16, DataType::u16,    DataType::i32, DataType::u32,
    DataType::i64, DataType::u64, DataType::boolean};

inline Tensor floats(const std::vector<float>& values, const Shape& shape) {
  return Tensor::from(values, shape);
}
inline Tensor floats(const std::vector<float>& values) {
  return floats(values, {std::ssize(values)});
}
// 0, 1, 2 and so on.
inline Tensor counting(const Shape& shape) {
  return range({0, static_cast<double>(shape.product())}).reshaped(shape);
}

}  // namespace foveal::test
