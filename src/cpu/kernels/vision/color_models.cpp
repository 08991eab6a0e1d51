#include "cpu/kernels/vision/color_models.hpp"
#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

using Kind = ColorSpaceMap::Kind;

// Where Lab's cube root gives way to a line.
constexpr float lab_knee = 0.008856f;

struct Colour {
  Floats v[3];
};

template <class Function>
HWY_INLINE Colour colour_of(const Function& function) {
  return {{function(0), function(1), function(2)}};
}

// OpenCV's bytes come from reciprocals with 12 bits of fraction.
template <bool InBytes>
HWY_INLINE Floats ratio(Floats a, float unit, Floats divisor) {
  if constexpr (!InBytes) return a * (splat(unit) / hn::Max(divisor, splat(1e-30f)));
  const Floats reciprocal = hn::Round(splat(4096 * unit) / hn::Max(divisor, splat(1)));
  // Every step is exact, so fusing changes nothing.
  return hn::Floor(hn::MulAdd(a * reciprocal, splat(0x1p-12f), splat(0.5f)));
}

template <bool InBytes>
HWY_INLINE Colour to_hsv(const Colour& p) {
  const auto [r, g, b] = p.v;
  const Floats value = hn::Max(hn::Max(r, g), b);
  const Floats chroma = value - hn::Min(hn::Min(r, g), b);
  const Floats sixths = hn::IfThenElse(
      value == r, g - b,
      hn::IfThenElse(value == g, b - r + splat(2) * chroma, r - g + splat(4) * chroma));
  constexpr float turn = InBytes ? 180 : 360;
  const Floats hue = ratio<InBytes>(sixths, turn / 6, chroma);
  return {{hn::IfThenElse(hue < zeros(), hue + splat(turn), hue),
           ratio<InBytes>(chroma, InBytes ? 255 : 1, hn::Abs(value)), value}};
}

template <bool InBytes>
HWY_INLINE Colour from_hsv(const Colour& p) {
  const Floats chroma = p.v[2] * (p.v[1] * splat(InBytes ? 1.0f / 255 : 1));
  const Floats hue = p.v[0] * splat(InBytes ? 1.0f / 180 : 1.0f / 360);
  return colour_of([&](int c) FOVEAL_INLINE {
    const Floats turns = hue - splat(static_cast<float>(c) * (1.0f / 3));
    const Floats away = hn::Abs(turns - hn::Round(turns)) * splat(6);
    return p.v[2] - chroma * clamp(away - splat(1), zeros(), splat(1));
  });
}

// By two steps towards its reciprocal, which need no division, from a guess in the exponent's bits.
HWY_INLINE Floats cube_root(Floats x) {
  const Ints third = nearest(hn::ConvertTo(floats, hn::BitCast(ints, x)) * splat(1.0f / 3));
  Floats r = hn::BitCast(floats, hn::Set(ints, 0x54a21d2a) - third);
  const Floats miss = splat(1) - x * r * (r * r);
  r = r + r * miss * (splat(1.0f / 3) + splat(2.0f / 9) * miss);
  r = r * (splat(4.0f / 3) - x * splat(1.0f / 3) * r * (r * r));
  return x * r * r;
}

HWY_INLINE Floats mixed(const float (&weights)[3], const Colour& p) {
  return splat(weights[0]) * p.v[0] + splat(weights[1]) * p.v[1] + splat(weights[2]) * p.v[2];
}

// OpenCV's bytes go through light in 2040ths.
template <bool InBytes>
HWY_INLINE Colour to_lab(const ColorSpaceMap& map, const Colour& p) {
  const Colour linear = colour_of([&](int c) FOVEAL_INLINE {
    const Floats x = InBytes ? p.v[c] * splat(1.0f / 255) : clamp(p.v[c], zeros(), splat(1));
    const Floats t = x * splat(1 / 1.055f) + splat(0.055f / 1.055f);
    const Floats root = hn::Sqrt(t);
    Floats power = splat(map.power[0]);
    FOVEAL_UNROLL
    for (int i = 1; i < 6; ++i) power = power * root + splat(map.power[i]);
    const Floats light = hn::IfThenElse(x > splat(0.04045f), t * t * power, x * splat(1 / 12.92f));
    return InBytes ? hn::Round(light * splat(2040)) : light;
  });
  const Colour f = colour_of([&](int c) FOVEAL_INLINE {
    Floats light = mixed(map.matrix[c], linear);
    if (InBytes) light = hn::Floor(light + splat(0.5f)) * splat(1.0f / 2040);
    return hn::IfThenElse(light > splat(lab_knee), cube_root(hn::Max(light, splat(lab_knee))),
                          light * splat(7.787f) + splat(16.0f / 116));
  });
  const Floats middle = splat(InBytes ? 128 : 0);
  return {{f.v[1] * splat(InBytes ? 296 : 116) - splat(InBytes ? 40.8f : 16),
           (f.v[0] - f.v[1]) * splat(500) + middle, (f.v[1] - f.v[2]) * splat(200) + middle}};
}

template <bool InBytes>
HWY_INLINE Colour from_lab(const ColorSpaceMap& map, const Colour& p) {
  const Floats middle = splat(InBytes ? 128 : 0);
  const Floats luma = p.v[0] * splat(InBytes ? 1 / 295.8f : 1.0f / 116) + splat(16.0f / 116);
  const Colour f = {
      {luma + (p.v[1] - middle) * splat(0.002f), luma, luma - (p.v[2] - middle) * splat(0.005f)}};
  const Colour light = colour_of([&](int c) FOVEAL_INLINE {
    const Floats cube = f.v[c] * f.v[c] * f.v[c];
    return hn::IfThenElse(cube > splat(lab_knee), cube,
                          (f.v[c] - splat(16.0f / 116)) * splat(1 / 7.787f));
  });
  constexpr float white = InBytes ? 255 : 1;
  return colour_of([&](int c) FOVEAL_INLINE {
    const Floats knee = splat(0.0031308f);
    const Floats linear = clamp(mixed(map.matrix[c], light), zeros(), splat(1));
    // 1/2.4 is 5/4 of a third.
    const Floats root = cube_root(hn::Max(linear, knee));
    return hn::IfThenElse(
        linear > knee,
        root * hn::Sqrt(hn::Sqrt(root)) * splat(1.055f * white) - splat(0.055f * white),
        linear * splat(12.92f * white));
  });
}

template <Kind kind, class T>
void change_lines(const ColorSpaceMap map, void* const* lines, int64_t size,
                  const void* const* upcoming) {
  constexpr bool in_bytes = sizeof(T) == 1;
  const auto source = reinterpret_cast<uintptr_t>(upcoming[0]);
  const auto target = reinterpret_cast<uintptr_t>(upcoming[1]);
  T* const planes[] = {static_cast<T*>(lines[0]), static_cast<T*>(lines[1]),
                       static_cast<T*>(lines[2])};
  for (int64_t i = 0; i < size; i += lanes) {
    FOVEAL_UNROLL
    for (size_t byte = 0; byte < 3 * lanes * sizeof(T); byte += 64) {
      for (const uintptr_t start : {source, target}) {
        __builtin_prefetch(reinterpret_cast<const void*>(start + 3 * i * sizeof(T) + byte));
      }
    }
    Colour p = colour_of([&](int c) FOVEAL_INLINE { return widen<float>(planes[c] + i); });
    if constexpr (kind == Kind::to_hsv) p = to_hsv<in_bytes>(p);
    if constexpr (kind == Kind::from_hsv) p = from_hsv<in_bytes>(p);
    if constexpr (kind == Kind::to_lab) p = to_lab<in_bytes>(map, p);
    if constexpr (kind == Kind::from_lab) p = from_lab<in_bytes>(map, p);
    FOVEAL_UNROLL
    for (int c = 0; c < 3; ++c) {
      if constexpr (in_bytes) {
        constexpr hn::Rebind<uint8_t, Tag<float>> quarter;
        hn::StoreU(hn::DemoteTo(quarter, nearest(p.v[c])), quarter, planes[c] + i);
      } else {
        store(p.v[c], planes[c] + i);
      }
    }
  }
}

void change_space(const ColorSpaceMap& map, DataType type, void* const* lines, int64_t size,
                  const void* const (&upcoming)[2]) {
  with_pixel_type<uint8_t, float>(type, [&]<class T>(T) {
    static constexpr void (*changes[])(ColorSpaceMap, void* const*, int64_t, const void* const*) = {
        change_lines<Kind::to_hsv, T>, change_lines<Kind::from_hsv, T>,
        change_lines<Kind::to_lab, T>, change_lines<Kind::from_lab, T>};
    changes[static_cast<int>(map.kind)](map, lines, size, upcoming);
  });
}

// With halves rounded up, and without wider lanes: the mean of two means can only be 1 too high.
template <class V>
HWY_INLINE V mean_of_four(V a, V b, V c, V d) {
  const V first = hn::AverageRound(a, b);
  const V second = hn::AverageRound(c, d);
  const V excess = ((a ^ b) | (c ^ d)) & (first ^ second) & hn::Set(hn::DFromV<V>(), 1);
  return hn::AverageRound(first, second) - excess;
}

template <class T>
void demosaic_rows(const void* const (&given)[3], bool starts_with_green, void* const* lines,
                   int64_t size) {
  constexpr Tag<T> tag;
  const auto* const above = static_cast<const T*>(given[0]);
  const auto* const row = static_cast<const T*>(given[1]);
  const auto* const below = static_cast<const T*>(given[2]);
  T* const out[] = {static_cast<T*>(lines[0]), static_cast<T*>(lines[1]),
                    static_cast<T*>(lines[2])};
  cover<lanes_for<T>>(size - 2, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto at = [&](const T* line, int x)
                        FOVEAL_INLINE { return get(tag, line + i + x, count); };
    const auto is_green = hn::TestBit(
        hn::Iota(tag, 0) + hn::Set(tag, (i + starts_with_green + 1) & 1), hn::Set(tag, 1));
    const auto left = at(row, 0);
    const auto own = at(row, 1);
    const auto right = at(row, 2);
    const auto up = at(above, 1);
    const auto down = at(below, 1);
    put(hn::IfThenElse(is_green, hn::AverageRound(left, right), own), tag, out[0] + i + 1);
    put(hn::IfThenElse(is_green, own, mean_of_four(left, right, up, down)), tag, out[1] + i + 1);
    put(hn::IfThenElse(is_green, hn::AverageRound(up, down),
                       mean_of_four(at(above, 0), at(above, 2), at(below, 0), at(below, 2))),
        tag, out[2] + i + 1);
  });
  for (T* line : out) {
    line[0] = line[1];
    line[size - 1] = line[size - 2];
  }
}

void demosaic(DataType type, const void* const (&rows)[3], bool starts_with_green,
              void* const* lines, int64_t size) {
  (type == DataType::u8 ? demosaic_rows<uint8_t> : demosaic_rows<uint16_t>)(rows, starts_with_green,
                                                                            lines, size);
}

constexpr ColorModelKernels table = {change_space, demosaic};

}  // namespace

template <Isa isa>
const ColorModelKernels& ColorModelKernels::compiled() {
  return table;
}
template const ColorModelKernels& ColorModelKernels::compiled<this_isa>();

}  // namespace foveal::cpu
