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

  template <int Out, bool Swap>
  static void recolor(const T* pixels, T* out, int64_t size) {
    const auto opaque = hn::Set(tag, sizeof(T) == 1 ? 255 : 1);
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto q = get_pixels<Channels>(pixels + i * Channels, count);
      put_pixels<Out>(
          {{q.v[Swap ? 2 : 0], q.v[1], q.v[Swap ? 0 : 2], Channels == 4 ? q.v[3] : opaque}},
          out + i * Out, count);
    });
  }

  // Red and blue are two places apart, so each element is one of three loads. That needs no
  // shuffle.
  static void swap_ends(const T* pixels, T* out, int64_t size) {
    constexpr int64_t block = Channels * step;
    const int64_t total = size * Channels;
    T channel[block + Channels];
    for (int64_t i = 0; i < block + Channels; ++i) channel[i] = static_cast<T>(i % Channels);
    const auto swap_blocks = [&](int64_t begin, int64_t end) FOVEAL_INLINE {
      const auto which = quad_of([&](int j) FOVEAL_INLINE {
        return get(tag, channel + begin % Channels + j % Channels * step);
      });
      for (int64_t i = begin; i + block <= end; i += block) {
        fetch_ahead<Channels>(pixels + i);
        fetch_ahead<Channels>(out + i);
        FOVEAL_UNROLL
        for (int j = 0; j < Channels; ++j) {
          const T* from = pixels + i + j * step;
          const auto others =
              hn::IfThenElse(which.v[j] == hn::Set(tag, 2), get(tag, from - 2), get(tag, from));
          put(hn::IfThenElse(which.v[j] == hn::Zero(tag), get(tag, from + 2), others), tag,
              out + i + j * step);
        }
      }
    };
    const bool wide = total >= block + 2 * step;
    if (wide) {
      swap_blocks(2, 2 + block);
      swap_blocks(step, total - 2);
      swap_blocks(total - 2 - block, total - 2);
    }
    for (int64_t i = 0; i < size; i += wide ? size - 1 : 1) {
      for (int c = 0; c < Channels; ++c) {
        out[i * Channels + c] = pixels[i * Channels + (c % 2 == 0 ? 2 - c : c)];
      }
    }
  }

  static void to_color(const void* pixels, void* out, int64_t out_channels, bool swap,
                       int64_t size) {
    void (*convert)(const T*, T*, int64_t) = nullptr;
    if constexpr (Channels >= 3) {
      convert = out_channels == Channels ? swap_ends
                : swap                   ? recolor<7 - Channels, true>
                                         : recolor<7 - Channels, false>;
    } else {
      convert = out_channels == 3 ? Moves<T, 1>::template recolor<3, false>
                                  : Moves<T, 1>::template recolor<4, false>;
    }
    convert(static_cast<const T*>(pixels), static_cast<T*>(out), size);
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
