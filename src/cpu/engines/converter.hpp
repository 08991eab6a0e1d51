#pragma once

#include "cpu/kernels/convert.hpp"
#include "foveal/tensor.hpp"

namespace foveal::cpu {

// How floats become integers that are not quantized. Quantized ones always take the nearest.
enum class Rounding { nearest, toward_zero };

// An element type, with what its integers stand for.
struct Encoding {
  DataType type = DataType::f32;
  bool quantized = false;
  float scale = 1;
  int32_t zero_point = 0;

  Encoding() = default;
  Encoding(const TensorInfo& info, int64_t channel = 0);

  bool operator==(const Encoding&) const = default;
};

// Converts contiguous elements from one encoding to another.
class Converter {
 public:
  // The most elements per call.
  static constexpr int64_t max_count = 1024;

  Converter() = default;
  Converter(Isa isa, const Encoding& from, const Encoding& to, Rounding rounding);

  void operator()(const void* from, void* to, int64_t count) const;

 private:
  // Into and out of a wide type. One is null where that side already has the wide type.
  ConvertRow widen_ = nullptr;
  ConvertRow narrow_ = nullptr;
  IntegerScale from_;
  IntegerScale to_;
};

}  // namespace foveal::cpu
