#include "cpu/kernels/vision/channels.hpp"

#include "cpu/kernels/interleaved.hpp"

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

  static constexpr int64_t pixel = Channels * sizeof(T);
  // A pixel of up to eight bytes is one element, unless it has three channels.
  static constexpr bool is_word = Channels > 1 && Channels != 3 && pixel <= 8;
  using Word = hwy::UnsignedFromSize<is_word ? pixel : 1>;
  // Larger ones go one by one, and all but the last may spill into the next.
  static constexpr int64_t padded = Channels == 3 ? 4 * sizeof(T) : pixel;

  static void keep_even(const void* pixels, void* out, int64_t size) {
    if constexpr (is_word) {
      Moves<Word, 1>::keep_even(pixels, out, size);
    } else if constexpr (pixel > 4 && Channels > 1) {
      const auto* from = static_cast<const uint8_t*>(pixels);
      auto* to = static_cast<uint8_t*>(out);
      for (; size > 1; --size, from += 2 * pixel, to += pixel) std::memcpy(to, from, padded);
      std::memcpy(to, from, size * pixel);
    } else {
      cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
        const T* from = static_cast<const T*>(pixels) + 2 * i * Channels;
        const auto low = get_pixels<Channels>(from, Plenty{});
        const auto high = get_pixels<Channels>(from + step * Channels, Plenty{});
        const auto even = [&](int c)
                              FOVEAL_INLINE { return hn::ConcatEven(tag, high.v[c], low.v[c]); };
        put_pixels<Channels>(quad_of(even), static_cast<T*>(out) + i * Channels, count);
      });
    }
  }

  static void zip(const void* a, const void* b, void* out, int64_t size) {
    if constexpr (is_word) {
      Moves<Word, 1>::zip(a, b, out, size);
    } else if constexpr (pixel > 4 && Channels > 1) {
      auto* to = static_cast<uint8_t*>(out);
      for (int64_t i = 0; i < size; ++i, to += 2 * pixel) {
        std::memcpy(to, static_cast<const uint8_t*>(a) + i * pixel, padded);
        const uint8_t* second = static_cast<const uint8_t*>(b) + i * pixel;
        i + 1 < size ? std::memcpy(to + pixel, second, padded)
                     : std::memcpy(to + pixel, second, pixel);
      }
    } else {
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
  }

  static constexpr ChannelMoves table = {split, merge, keep_even, zip};
};

// Each block goes to 16 bytes of its own, is shuffled there, and joins the others again.
void recolor(const Recoloring& how, const void* pixels, void* out, int64_t size) {
  const auto in_channels = static_cast<int32_t>(how.in_channels);
  const auto out_channels = static_cast<int32_t>(how.out_channels);
  const Ints lane = hn::Iota(ints, 0);
  const auto spread = hn::IndicesFromVec(
      ints, hn::ShiftRight<2>(lane) * hn::Set(ints, in_channels) + hn::And(lane, hn::Set(ints, 3)));
  // A third is 11/32, for so small numbers.
  const Ints gaps = hn::ShiftRight<5>(lane * hn::Set(ints, out_channels == 3 ? 11 : 0));
  const auto join = hn::IndicesFromVec(ints, hn::Min(lane + gaps, hn::Set(ints, lanes - 1)));
  const Bytes order = hn::LoadDup128(bytes, how.order);
  const Bytes constants = hn::LoadDup128(bytes, how.constants);
  const auto convert = [&](Bytes v) FOVEAL_INLINE {
    if (lanes > 4) v = hn::BitCast(bytes, hn::TableLookupLanes(hn::BitCast(ints, v), spread));
    v = hn::Or(hn::TableLookupBytesOr0(v, order), constants);
    return lanes > 4 ? hn::BitCast(bytes, hn::TableLookupLanes(hn::BitCast(ints, v), join)) : v;
  };
  const auto* from = static_cast<const uint8_t*>(pixels);
  auto* to = static_cast<uint8_t*>(out);
  const int64_t whole =
      (quad_size + lesser(in_channels, out_channels) - 1) / lesser(in_channels, out_channels);
  for (; size >= whole; size -= lanes, from += lanes * in_channels, to += lanes * out_channels) {
    fetch_ahead<1>(from);
    fetch_ahead<1>(to);
    put(convert(get(bytes, from)), bytes, to);
  }
  for (; size > 0; size -= lanes, from += lanes * in_channels, to += lanes * out_channels) {
    put(convert(get(bytes, from, size * in_channels)), bytes, to, size * out_channels);
  }
}

template <class Window, class Shuffle>
HWY_INLINE void pick_with(const PickList list, Window window, const uint8_t* row, uint8_t* out,
                          const Shuffle& shuffle) {
  int64_t i = 0;
#pragma GCC unroll 4
  for (; i < list.whole; ++i) {
    hn::StoreU(shuffle(hn::LoadU(window, row + list.steps[i].from), i), window,
               out + list.steps[i].to);
  }
  for (; i < list.count; ++i) {
    const auto [from, to] = list.steps[i];
    put(shuffle(get(window, row + from, list.in_bytes - from), i), window, out + to,
        list.out_bytes - to);
  }
}

void pick(const PickList& list, const void* row, void* out) {
  const auto* from = static_cast<const uint8_t*>(row);
  auto* to = static_cast<uint8_t*>(out);
  const uint8_t* orders = list.orders;
  if (list.is_wide) {
    return pick_with(list, bytes, from, to, [&](Bytes v, int64_t i) FOVEAL_INLINE {
      const auto order = hn::IndicesFromVec(ints, widen<int32_t>(orders + i * lanes));
      return hn::BitCast(bytes, hn::TableLookupLanes(hn::BitCast(ints, v), order));
    });
  }
  constexpr hn::Full128<uint8_t> block;
  pick_with(list, block, from, to, [&](auto v, int64_t i) FOVEAL_INLINE {
    return hn::TableLookupBytes(v, hn::LoadU(block, orders + 16 * i));
  });
}

#define FOVEAL_MOVES(T) \
  { Moves<T, 1>::table, Moves<T, 2>::table, Moves<T, 3>::table, Moves<T, 4>::table }
constexpr ChannelKernels table = {
    {FOVEAL_MOVES(uint8_t), FOVEAL_MOVES(uint16_t), FOVEAL_MOVES(uint32_t)}, recolor, pick};

}  // namespace

template <Isa isa>
const ChannelKernels& ChannelKernels::compiled() {
  return table;
}
template const ChannelKernels& ChannelKernels::compiled<this_isa>();

}  // namespace foveal::cpu
