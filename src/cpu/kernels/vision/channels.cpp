#include "cpu/kernels/vision/channels.hpp"

#include "cpu/kernels/vision/interleaved.hpp"

namespace foveal::cpu {

namespace {

template <class T, int Channels>
struct Moves {
  static constexpr int64_t step = lanes_for<T>;
  static constexpr Tag<T> tag{};

  static void split(const void* pixels, void* const* planes, int64_t size) {
    T* to[Channels];
    for (int c = 0; c < Channels; ++c) to[c] = static_cast<T*>(planes[c]);
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto q = get_pixels<Channels>(static_cast<const T*>(pixels) + i * Channels, count);
      FOVEAL_UNROLL
      for (int c = 0; c < Channels; ++c) {
        if (to[c] != nullptr) put(q.v[c], tag, to[c] + i, count);
      }
    });
  }

  static void merge(const void* const* planes, void* pixels, int64_t size) {
    const T* from[Channels];
    for (int c = 0; c < Channels; ++c) from[c] = static_cast<const T*>(planes[c]);
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto plane = [&](int c)
                             FOVEAL_INLINE { return get(tag, from[c % Channels] + i, count); };
      put_pixels<Channels>(quad_of(plane), static_cast<T*>(pixels) + i * Channels, count);
    });
  }

  static void keep_even(const void* pixels, void* out, int64_t size) {
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const T* from = static_cast<const T*>(pixels) + 2 * i * Channels;
      const auto low = get_pixels<Channels>(from, count * 2);
      const auto high = get_pixels<Channels>(from + step * Channels, count * 2 - step);
      const auto even = [&](int c)
                            FOVEAL_INLINE { return hn::ConcatEven(tag, high.v[c], low.v[c]); };
      put_pixels<Channels>(quad_of(even), static_cast<T*>(out) + i * Channels, count);
    });
  }

  static void zip(const void* a, const void* b, void* out, int64_t size) {
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto x = get_pixels<Channels>(static_cast<const T*>(a) + i * Channels, count);
      const auto y = get_pixels<Channels>(static_cast<const T*>(b) + i * Channels, count);
      T* to = static_cast<T*>(out) + 2 * i * Channels;
      const auto low = [&](int c) FOVEAL_INLINE { return zipped<false>(x.v[c], y.v[c]); };
      const auto high = [&](int c) FOVEAL_INLINE { return zipped<true>(x.v[c], y.v[c]); };
      put_pixels<Channels>(quad_of(low), to, count * 2);
      put_pixels<Channels>(quad_of(high), to + step * Channels, count * 2 - step);
    });
  }

  template <int Out>
  static void recolor(const T* pixels, T* out, bool swap, int64_t size) {
    const auto opaque = hn::Set(tag, sizeof(T) == 1 ? 255 : 1);
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto q = get_pixels<Channels>(pixels + i * Channels, count);
      put_pixels<Out>({{swap ? q.v[2] : q.v[0], q.v[1], swap ? q.v[0] : q.v[2],
                        Channels == 4 ? q.v[3] : opaque}},
                      out + i * Out, count);
    });
  }

  static void to_color(const void* pixels, void* out, int64_t out_channels, bool swap,
                       int64_t size) {
    if constexpr (Channels != 2) {
      (out_channels == 3 ? recolor<3> : recolor<4>)(static_cast<const T*>(pixels),
                                                    static_cast<T*>(out), swap, size);
    }
  }

  static constexpr ChannelMoves table = {split, merge, keep_even, zip, to_color};
};

constexpr ChannelKernels table = {{Moves<uint8_t, 1>::table, Moves<uint8_t, 2>::table,
                                   Moves<uint8_t, 3>::table, Moves<uint8_t, 4>::table},
                                  {Moves<float, 1>::table, Moves<float, 2>::table,
                                   Moves<float, 3>::table, Moves<float, 4>::table}};

}  // namespace

template <Isa isa>
const ChannelKernels& ChannelKernels::compiled() {
  return table;
}
template const ChannelKernels& ChannelKernels::compiled<this_isa>();

}  // namespace foveal::cpu
