#include "cpu/engines/converter.hpp"

#include "core/elements.hpp"

namespace foveal::cpu {

namespace {

template <class From, class To, To (*Convert)(From, const IntegerScale&)>
void each(const void* from, void* to, int64_t count, const IntegerScale& given) {
  const IntegerScale mapping = given;
  std::transform(static_cast<const From*>(from), static_cast<const From*>(from) + count,
                 static_cast<To*>(to), [&](From value) { return Convert(value, mapping); });
}

template <class From, class To>
To wrap(From value, const IntegerScale& /*unused*/) {
  return static_cast<To>(value);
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

// Plain integers meet in 64 bits, and everything else in doubles.
ConvertRow widen(DataType type, bool integers) {
  return visit_number(type, [&]<class T>(T) -> ConvertRow {
    if constexpr (std::is_integral_v<T>) {
      if (integers) return each<T, uint64_t, wrap<T, uint64_t>>;
    }
    return each<T, double, decode<T>>;
  });
}

ConvertRow narrow(DataType type, bool integers) {
  return visit_number(type, [&]<class T>(T) -> ConvertRow {
    if constexpr (std::is_integral_v<T>) {
      if (integers) return each<uint64_t, T, wrap<uint64_t, T>>;
    }
    return each<double, T, encode<T>>;
  });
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
  const auto is_plain_integer = [](const Encoding& encoding) {
    return !is_float(encoding.type) && !encoding.quantized;
  };
  const bool integers = is_plain_integer(from) && is_plain_integer(to);
  const auto& kernels = kernels_for<ConvertKernels>(isa);
  widen_ = kernels.to_f32(from.type);
  narrow_ = kernels.from_f32(to.type);
  const bool through_f32 = (widen_ != nullptr || from.type == DataType::f32) &&
                           (narrow_ != nullptr || to.type == DataType::f32);
  if (integers || !through_f32 || from == to) {
    widen_ = widen(from.type, integers);
    narrow_ = narrow(to.type, integers);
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
