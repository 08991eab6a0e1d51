#include "core/host_copy.hpp"

#include <cstring>

#include "core/nest.hpp"

namespace foveal {

namespace {

// With a constant Size, memcpy becomes one move.
template <size_t Size>
void copy_strided(const Nest::Loop& row, const std::byte* source, std::byte* destination) {
  constexpr auto size = static_cast<int64_t>(Size);
  for (int64_t i = 0; i < row.size; ++i) {
    std::memcpy(destination + i * row.strides[0] * size, source + i * row.strides[1] * size, Size);
  }
}

void copy_row(const Nest::Loop& row, int64_t size, const std::byte* source,
              std::byte* destination) {
  if (row.strides[0] == 1 && row.strides[1] == 1) {
    std::memcpy(destination, source, row.size * size);
    return;
  }
  switch (size) {
    case 1: return copy_strided<1>(row, source, destination);
    case 2: return copy_strided<2>(row, source, destination);
    case 4: return copy_strided<4>(row, source, destination);
    case 8: return copy_strided<8>(row, source, destination);
    default: return copy_strided<sizeof(KeyPoint)>(row, source, destination);
  }
}

}  // namespace

void copy_elements(const TensorInfo& from, const std::byte* source, const TensorInfo& to,
                   std::byte* destination) {
  if (to.elements() == 0) return;
  const int64_t size = size_of(to.type);
  Nest rows(to.shape, {to.strides, from.strides});
  const Nest::Loop row = rows.take_innermost();
  for (int64_t i = 0, count = rows.iterations(); i < count; ++i) {
    const Nest::Offsets at = rows.offsets(i);
    copy_row(row, size, source + at[1] * size, destination + at[0] * size);
  }
}

}  // namespace foveal
