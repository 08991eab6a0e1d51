#include "core/elements.hpp"

#include <cstring>

namespace foveal {

double read_real(const TensorInfo& info, const std::byte* address) {
  const double stored = visit_number(info.type, [&](auto element) {
    std::memcpy(static_cast<void*>(&element), address, sizeof element);
    return to_double(element);
  });
  return (stored - info.quantization.zero_point()) * info.quantization.scale();
}

uint64_t encode_real(const TensorInfo& info, long double value) {
  if (is_integer(info.type)) {
    const long double steps = std::isnan(value) ? 0 : std::rint(value / info.quantization.scale());
    value = steps + info.quantization.zero_point();
  }
  return visit_number(info.type, [&]<class T>(T) {
    const T element = from_double<T>(value);
    uint64_t bytes = 0;
    std::memcpy(&bytes, &element, sizeof element);
    return bytes;
  });
}

double nearest_stored(DataType type, double value) {
  const uint64_t bits = encode_real({type, {}}, value);
  return read_real({type, {}}, reinterpret_cast<const std::byte*>(&bits));
}

}  // namespace foveal
