#include "cpu/kernels/convert.hpp"

#include "cpu/kernels/halves.hpp"

namespace foveal::cpu {

namespace {

template <class T>
struct Integer {
  using Stored = T;
  static constexpr hn::Rebind<T, decltype(floats)> tag{};
  static HWY_INLINE Floats read(const T* from, IntegerScale mapping) {
    return (hn::ConvertTo(floats, hn::PromoteTo(ints, hn::LoadU(tag, from))) -
            splat(mapping.zero_point)) *
           splat(mapping.scale);
  }
  static HWY_INLINE void write(Floats v, T* to, IntegerScale mapping) {
    const Floats steps = hn::IfThenZeroElse(hn::IsNaN(v), v / splat(mapping.scale));
    const Floats whole =
        (mapping.truncate ? hn::Trunc(steps) : hn::Round(steps)) + splat(mapping.zero_point);
    hn::StoreU(hn::DemoteTo(tag, hn::NearestInt(clamp(whole, splat(hwy::LimitsMin<T>()),
                                                      splat(hwy::LimitsMax<T>())))),
               tag, to);
  }
};

template <class Format>
struct Widen {
  static void row(const void* source, void* destination, int64_t size, const IntegerScale& given) {
    const IntegerScale mapping = given;
    const auto* from = static_cast<const typename Format::Stored*>(source);
    auto* to = static_cast<float*>(destination);
    for_each_vector(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      store(read_first<Format>(from + i, count, mapping), to + i, count);
    });
  }
};

template <class Format>
struct Narrow {
  static void row(const void* source, void* destination, int64_t size, const IntegerScale& given) {
    const IntegerScale mapping = given;
    const auto* from = static_cast<const float*>(source);
    auto* to = static_cast<typename Format::Stored*>(destination);
    int64_t i = 0;
    for (; i + lanes <= size; i += lanes) Format::write(load(from + i), to + i, mapping);
    if (i == size) return;
    typename Format::Stored tail[lanes];
    Format::write(load(from + i, size - i), tail, mapping);
    std::memcpy(to + i, tail, (size - i) * sizeof *to);
  }
};

template <template <class> class Direction>
ConvertRow row_for(DataType type) {
  switch (type) {
    case DataType::f16: return Direction<HalfFloat>::row;
    case DataType::bf16: return Direction<BrainFloat>::row;
    case DataType::i8: return Direction<Integer<int8_t>>::row;
    case DataType::u8: return Direction<Integer<uint8_t>>::row;
    case DataType::i16: return Direction<Integer<int16_t>>::row;
    case DataType::u16: return Direction<Integer<uint16_t>>::row;
    default: return nullptr;
  }
}

constexpr auto to_f32 = row_for<Widen>;
constexpr auto from_f32 = row_for<Narrow>;

constexpr ConvertKernels table = {to_f32, from_f32};

}  // namespace

template <Isa isa>
const ConvertKernels& ConvertKernels::compiled() {
  return table;
}
template const ConvertKernels& ConvertKernels::compiled<Isa::FOVEAL_ISA>();

}  // namespace foveal::cpu
