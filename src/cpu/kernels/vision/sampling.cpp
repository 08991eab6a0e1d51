#include "cpu/kernels/vision/sampling.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

void project(const float (&start)[3], const float (&slope)[3], float* x, float* y, int64_t size) {
  const Floats starts[] = {splat(start[0]), splat(start[1]), splat(start[2])};
  const Floats slopes[] = {splat(slope[0]), splat(slope[1]), splat(slope[2])};
  const bool affine = start[2] == 1 && slope[2] == 0;
  Floats steps = hn::Iota(floats, 0);
  for (int64_t i = 0; i < size; i += lanes, steps += splat(lanes)) {
    const auto along = [&](int axis) FOVEAL_INLINE { return starts[axis] + steps * slopes[axis]; };
    if (affine) {
      store(along(0), x + i);
      store(along(1), y + i);
    } else {
      const Floats scale = splat(1) / along(2);
      store(along(0) * scale, x + i);
      store(along(1) * scale, y + i);
    }
  }
}

// Whole numbers up to 2^22, brought inside an axis.
HWY_INLINE Ints brought_inside(Floats place, int32_t size, Outside outside) {
  const auto last = static_cast<float>(size - 1);
  if (outside >= Outside::reflect && size > 1) {
    const float repeated = outside == Outside::symmetric ? 1 : 0;
    const Floats period = splat(2 * (last + repeated));
    place -= hn::Floor(place / period) * period;
    place = hn::Min(place, period - splat(repeated) - place);
  }
  return nearest(clamp(place, zeros(), splat(last)));
}

template <class T>
class Sampler {
 public:
  Sampler(const SampledImage& image, void* const* planes) : image_(image), planes_(planes) {}

  void run(const float* xs, const float* ys, int64_t size) const {
    // A gather reads four bytes, also for the last channel of the pixel to the right.
    constexpr int32_t spare_for_bytes[] = {3, 1, 2, 1};
    const int32_t spare = sizeof(T) == 1 ? spare_for_bytes[image_.channels - 1] : 1;
    const Floats right = splat(static_cast<float>(image_.width - spare));
    const Floats bottom = splat(static_cast<float>(image_.height - 1));
    for_each_block<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const Floats x = get(floats, xs + i, count);
      const Floats y = get(floats, ys + i, count);
      const Floats left = image_.nearest ? hn::Round(x) : hn::Floor(x);
      const Floats top = image_.nearest ? hn::Round(y) : hn::Floor(y);
      const Mask inside =
          hn::And(hn::And(left >= zeros(), left < right), hn::And(top >= zeros(), top < bottom));
      if (!hn::AllTrue(floats, inside)) return near_border(x, y, i);
      const Ints offsets = nearest(top) * hn::Set(ints, image_.stride) +
                           nearest(left) * hn::Set(ints, image_.channels);
      if constexpr (sizeof(T) == 1) {
        inner_bytes(offsets, x - left, y - top, i);
      } else {
        for (int c = 0; c < image_.channels; ++c) {
          emit(c, i, x - left, y - top, [&](int down, int across) FOVEAL_INLINE {
            return hn::GatherIndex(
                floats, pixels() + down * image_.stride + across * image_.channels + c, offsets);
          });
        }
      }
    });
  }

 private:
  const T* pixels() const { return static_cast<const T*>(image_.pixels); }

  template <class Corner>
  HWY_INLINE void emit(int channel, int64_t i, Floats across, Floats down,
                       const Corner& corner) const {
    const auto blend = [](Floats a, Floats b, Floats share)
                           FOVEAL_INLINE { return a + (b - a) * share; };
    Floats v = corner(0, 0);
    if (!image_.nearest) {
      v = blend(blend(v, corner(0, 1), across), blend(corner(1, 0), corner(1, 1), across), down);
    }
    T* to = static_cast<T*>(planes_[channel]) + i;
    if constexpr (sizeof(T) == 1) {
      constexpr hn::Rebind<uint8_t, Tag<int32_t>> quarter;
      put(hn::U8FromU32(hn::BitCast(Tag<uint32_t>(), nearest(v))), quarter, to);
    } else {
      store(v, to);
    }
  }

  // One gather fetches all channels of a pixel, or for up to two channels, of two pixels.
  HWY_INLINE void inner_bytes(Ints offsets, Floats across, Floats down, int64_t i) const {
    const auto gather = [&](int32_t shift) FOVEAL_INLINE {
      return hn::GatherOffset(ints, reinterpret_cast<const int32_t*>(pixels() + shift), offsets);
    };
    Ints corners[2][2];
    FOVEAL_UNROLL
    for (int row = 0; row < 2; ++row) {
      corners[row][0] = corners[row][1] =
          row == 1 && image_.nearest ? offsets : gather(row * image_.stride);
      if (image_.nearest) continue;
      corners[row][1] = image_.channels <= 2
                            ? hn::ShiftRightSame(corners[row][0], 8 * image_.channels)
                            : gather(row * image_.stride + image_.channels);
    }
    for (int c = 0; c < image_.channels; ++c) {
      emit(c, i, across, down, [&](int row, int column) FOVEAL_INLINE {
        return hn::ConvertTo(
            floats, hn::And(hn::ShiftRightSame(corners[row][column], 8 * c), hn::Set(ints, 255)));
      });
    }
  }

  __attribute__((noinline)) void near_border(Floats x, Floats y, int64_t i) const {
    // NaN goes to the lower limit.
    const auto limited = [](Floats v) FOVEAL_INLINE {
      return hn::IfThenElse(v > splat(-0x1p22f), hn::Min(v, splat(0x1p22f)), splat(-0x1p22f));
    };
    x = limited(x);
    y = limited(y);
    const Floats left = image_.nearest ? hn::Round(x) : hn::Floor(x);
    const Floats top = image_.nearest ? hn::Round(y) : hn::Floor(y);
    int32_t offsets[2][2][lanes];
    Mask inside[2][2];
    bool any = false;
    for (int k = 0; k < 4; ++k) {
      const Floats row = top + splat(static_cast<float>(k >> 1));
      const Floats column = left + splat(static_cast<float>(k & 1));
      const Ints v = brought_inside(row, image_.height, image_.outside);
      const Ints u = brought_inside(column, image_.width, image_.outside);
      inside[k >> 1][k & 1] =
          image_.outside == Outside::constant
              ? hn::And(hn::ConvertTo(floats, v) == row, hn::ConvertTo(floats, u) == column)
              : hn::FirstN(floats, lanes);
      any = any || !hn::AllFalse(floats, inside[k >> 1][k & 1]);
      put(v * hn::Set(ints, image_.stride) + u * hn::Set(ints, image_.channels), ints,
          offsets[k >> 1][k & 1]);
    }
    for (int c = 0; c < image_.channels; ++c) {
      emit(c, i, x - left, y - top, [&](int row, int column) FOVEAL_INLINE {
        if (!any) return splat(image_.outside_value);
        T values[lanes];
        for (int64_t lane = 0; lane < lanes; ++lane)
          values[lane] = pixels()[offsets[row][column][lane] + c];
        return hn::IfThenElse(inside[row][column], widen<float>(values),
                              splat(image_.outside_value));
      });
    }
  }

  const SampledImage image_;
  void* const* planes_;
};

template <class T>
void sample(const SampledImage& image, const float* x, const float* y, void* const* planes,
            int64_t size) {
  Sampler<T>(image, planes).run(x, y, size);
}

constexpr SamplingKernels table = {project, sample<uint8_t>, sample<float>};

}  // namespace

template <Isa isa>
const SamplingKernels& SamplingKernels::compiled() {
  return table;
}
template const SamplingKernels& SamplingKernels::compiled<this_isa>();

}  // namespace foveal::cpu
