#include "cpu/engines/converter.hpp"

#include "core/elements.hpp"
#include "cpu/kernels/casts.hpp"

namespace foveal::cpu {

namespace {

template <class From, class To, To (*Convert)(From, const IntegerScale&)>
void each(const void* from, void* to, int64_t count, const IntegerScale& given) {
  const IntegerScale mapping = given;
  std::transform(static_cast<const From*>(from), static_cast<const From*>(from) + count,
                 static_cast<To*>(to), [&](From value) { return Convert(value, mapping); });
}

template <class T>
double decode(T value, const IntegerScale& mapping) {
  if constexpr (std::is_integral_v<T>) {
    return (to_double(value) - mapping.zero_point) * mapping.scale;
  }
  return to_double(value);
}

template <class T>
T encode(double value, const IntegerScale& mapping) {
  if (std::is_integral_v<T> && !std::is_same_v<T, bool> && !mapping.truncate) {
    value = (std::isnan(value) ? 0 : std::nearbyint(value / mapping.scale)) + mapping.zero_point;
  }
  return from_double<T>(value);
}

// What has no kernel meets in doubles.
ConvertRow widen(DataType type) {
  return visit_number(type, [&]<class T>(T) -> ConvertRow { return each<T, double, decode<T>>; });
}

ConvertRow narrow(DataType type) {
  return visit_number(type, [&]<class T>(T) -> ConvertRow { return each<double, T, encode<T>>; });
}

}  // namespace

Encoding::Encoding(const TensorInfo& info, int64_t channel)
    : type(info.type), quantized(info.is_quantized()) {
  if (!info.quantization.is_per_channel()) channel = 0;
  scale = info.quantization.scale(channel);
  zero_point = info.quantization.zero_point(channel);
}

Converter::Converter(Isa isa, const Encoding& from, const Encoding& to, Rounding rounding)
    : from_{from.scale, static_cast<float>(from.zero_point)},
      to_{to.scale, static_cast<float>(to.zero_point),
          rounding == Rounding::toward_zero && !to.quantized} {
  const auto is_half = [](DataType type) { return is_float(type) && size_of(type) == 2; };
  const auto cast = kernels_for<CastKernels>(isa).between;
  const bool rounds = is_float(from.type) && is_integer(to.type) && !to_.truncate;
  const bool casts = !from.quantized && !to.quantized && !rounds;
  if (casts && !is_half(from.type) && !is_half(to.type)) {
    widen_ = cast(from.type, to.type);
    return;
  }
  const auto& kernels = kernels_for<ConvertKernels>(isa);
  widen_ = kernels.to_f32(from.type);
  narrow_ = kernels.from_f32(to.type);
  if (casts && widen_ == nullptr && from.type != DataType::f32) {
    widen_ = cast(from.type, DataType::f32);
  }
  if (casts && !is_half(to.type) && to.type != DataType::f32) {
    narrow_ = cast(DataType::f32, to.type);
  }
  const bool through_f32 = (widen_ != nullptr || from.type == DataType::f32) &&
                           (narrow_ != nullptr || to.type == DataType::f32);
  if (!through_f32 || from == to) {
    widen_ = widen(from.type);
    narrow_ = narrow(to.type);
  }
}

void Converter::operator()(const void* from, void* to, int64_t count) const {
  if (narrow_ == nullptr) return widen_(from, to, count, from_);
  if (widen_ == nullptr) return narrow_(from, to, count, to_);
  alignas(64) std::array<std::byte, max_count * 8> wide;
  widen_(from, wide.data(), count, from_);
  narrow_(wide.data(), to, count, to_);
}

}  // namespace foveal::cpu
