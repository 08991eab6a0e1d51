#include "cpu/kernels/fourier.hpp"

#include "cpu/kernels/load_once.hpp"

namespace foveal::cpu {

namespace {

// One element of each line of a strip.
struct Complexes {
  Floats re;
  Floats im;
};

constexpr int64_t element_floats = 2 * lanes;
// So many elements stay in the first-level cache through their passes.
constexpr int64_t cached_elements = 16384 / sizeof(Complexes);

HWY_INLINE Complexes operator+(Complexes a, Complexes b) { return {a.re + b.re, a.im + b.im}; }
HWY_INLINE Complexes operator-(Complexes a, Complexes b) { return {a.re - b.re, a.im - b.im}; }
HWY_INLINE Complexes operator*(Complexes a, Complexes b) {
  return {hn::NegMulAdd(a.im, b.im, a.re * b.re), hn::MulAdd(a.im, b.re, a.re * b.im)};
}

HWY_INLINE Complexes element_at(const float* at) { return {load(at), load(at + lanes)}; }
HWY_INLINE Complexes everywhere(const float* pair) { return {splat(pair[0]), splat(pair[1])}; }
HWY_INLINE void set_element(float* at, Complexes value) {
  store(value.re, at);
  store(value.im, at + lanes);
}

// a − ib and a + ib.
HWY_INLINE void cross(Complexes a, Complexes b, Complexes& minus, Complexes& plus) {
  minus = {a.re + b.im, a.im - b.re};
  plus = {a.re - b.im, a.im + b.re};
}

HWY_INLINE void butterfly(Complexes (&v)[2]) {
  const Complexes sum = v[0] + v[1];
  v[1] = v[0] - v[1];
  v[0] = sum;
}

HWY_INLINE void butterfly(Complexes (&v)[4]) {
  const Complexes even = v[0] + v[2];
  const Complexes odd = v[1] + v[3];
  cross(v[0] - v[2], v[1] - v[3], v[1], v[3]);
  v[0] = even + odd;
  v[2] = even - odd;
}

// 8 or 16, from the transforms of the even and the odd inputs.
template <int64_t Radix>
HWY_INLINE void butterfly(Complexes (&v)[Radix]) {
  constexpr int64_t half = Radix / 2;
  constexpr int64_t quarter = Radix / 4;
  // The sixteenth roots of unity, up to a quarter turn.
  static constexpr float roots[4][2] = {{1, 0},
                                        {0.92387953f, -0.38268343f},
                                        {0.70710678f, -0.70710678f},
                                        {0.38268343f, -0.92387953f}};
  Complexes even[half];
  Complexes odd[half];
  FOVEAL_UNROLL
  for (int64_t k = 0; k < half; ++k) {
    even[k] = v[2 * k];
    odd[k] = v[2 * k + 1];
  }
  butterfly(even);
  butterfly(odd);
  FOVEAL_UNROLL
  for (int64_t k = 0; k < quarter; ++k) {
    const auto turned = [&](Complexes z) FOVEAL_INLINE {
      return k == 0 ? z : z * everywhere(roots[k * 16 / Radix]);
    };
    v[k] = even[k] + turned(odd[k]);
    v[k + half] = even[k] - turned(odd[k]);
    cross(even[k + quarter], turned(odd[k + quarter]), v[k + quarter], v[k + quarter + half]);
  }
}

// Inputs r and radix − r meet conjugate roots, so their sum and difference need only real factors.
// A `Radix` of 0 stands for any.
template <int64_t Radix, class Input, class Output>
HWY_INLINE void odd_butterfly(const FourierPass& pass, const Input& input, const Output& output) {
  const int64_t radix = Radix == 0 ? pass.radix : Radix;
  constexpr int64_t most = (Radix == 0 ? max_fourier_radix : Radix) / 2;
  Complexes sums[most];
  Complexes differences[most];
  const Complexes start = input(0);
  Complexes total = start;
  for (int64_t r = 0; r < radix / 2; ++r) {
    const Complexes low = input(r + 1);
    const Complexes high = input(radix - 1 - r);
    sums[r] = low + high;
    differences[r] = low - high;
    total = total + sums[r];
  }
  output(0, total);
  for (int64_t k = 1; k <= radix / 2; ++k) {
    Complexes cosines = start;
    Complexes sines = {zeros(), zeros()};
    for (int64_t r = 0, root = k; r < radix / 2; ++r, root += root + k < radix ? k : k - radix) {
      const Floats cosine = splat(pass.roots[2 * root]);
      const Floats sine = splat(pass.roots[2 * root + 1]);
      cosines = {hn::MulAdd(sums[r].re, cosine, cosines.re),
                 hn::MulAdd(sums[r].im, cosine, cosines.im)};
      sines = {hn::MulAdd(differences[r].re, sine, sines.re),
               hn::MulAdd(differences[r].im, sine, sines.im)};
    }
    Complexes minus;
    Complexes plus;
    cross(cosines, sines, minus, plus);
    output(k, plus);
    output(radix - k, minus);
  }
}

// A decimation in time has its twiddles before the butterflies, and one in frequency after them.
enum class Twiddles { none, before, after };

template <int64_t Radix, Twiddles Where, class Read, class Write>
HWY_INLINE void join(const FourierPass& pass, int64_t j, const Read& read, const Write& write) {
  const float* twiddles = pass.twiddles + 2 * j * ((Radix == 0 ? pass.radix : Radix) - 1);
  const auto twiddled = [&](bool now, int64_t r, Complexes value) FOVEAL_INLINE {
    return now && r > 0 ? value * everywhere(twiddles + 2 * (r - 1)) : value;
  };
  const auto input = [&](int64_t r)
                         FOVEAL_INLINE { return twiddled(Where == Twiddles::before, r, read(r)); };
  const auto output = [&](int64_t r, Complexes value)
                          FOVEAL_INLINE { write(r, twiddled(Where == Twiddles::after, r, value)); };
  if constexpr (Radix == 0 || Radix % 2 == 1) {
    odd_butterfly<Radix>(pass, input, output);
  } else {
    Complexes v[Radix];
    FOVEAL_UNROLL
    for (int64_t r = 0; r < Radix; ++r) v[r] = input(r);
    butterfly(v);
    FOVEAL_UNROLL
    for (int64_t r = 0; r < Radix; ++r) output(r, v[r]);
  }
}

// Calls `use` with the radix as a constant, or with 0 if it is a rare one.
template <class Use>
HWY_INLINE void with_radix(int64_t radix, const Use& use) {
  switch (radix) {
    case 2: return use(std::integral_constant<int64_t, 2>());
    case 3: return use(std::integral_constant<int64_t, 3>());
    case 4: return use(std::integral_constant<int64_t, 4>());
    case 5: return use(std::integral_constant<int64_t, 5>());
    case 7: return use(std::integral_constant<int64_t, 7>());
    case 8: return use(std::integral_constant<int64_t, 8>());
    case 16: return use(std::integral_constant<int64_t, 16>());
    default: return use(std::integral_constant<int64_t, 0>());
  }
}

// Each butterfly fetches its share, so that two passes fetch a strip.
template <int64_t Radix>
HWY_INLINE void prefetch(Upcoming& upcoming) {
  constexpr int64_t share = Radix == 0 ? 8 : (Radix + 1) / 2;
  constexpr int second_level = 2;
  if (upcoming.elements < share) return;
  FOVEAL_UNROLL
  for (int64_t i = 0; i < share; ++i, upcoming.at += upcoming.stride) {
    __builtin_prefetch(upcoming.at, 0, second_level);
    if constexpr (lanes == 16) __builtin_prefetch(upcoming.at + lanes, 0, second_level);
  }
  upcoming.elements -= share;
}

template <int64_t Radix, Twiddles Where>
HWY_NOINLINE void pass_in_place(const FourierPass& given, float* buffer, int64_t length,
                                Upcoming& upcoming) {
  const FourierPass pass = given;
  Upcoming next = upcoming;
  const int64_t step = pass.span * element_floats;
  for (float* block = buffer; block < buffer + length * element_floats;
       block += pass.radix * step) {
    float* at = block;
    const auto read = [&](int64_t r) FOVEAL_INLINE { return element_at(at + r * step); };
    const auto write = [&](int64_t r, Complexes v) FOVEAL_INLINE { set_element(at + r * step, v); };
    prefetch<Radix>(next);
    join<Radix, Twiddles::none>(pass, 0, read, write);
    for (int64_t j = 1; j < pass.span; ++j) {
      at += element_floats;
      prefetch<Radix>(next);
      join<Radix, Where>(pass, j, read, write);
    }
  }
  upcoming.at = next.at;
  upcoming.elements = next.elements;
}

template <Twiddles Where>
void run_pass(const FourierPass& pass, float* buffer, int64_t length, Upcoming& upcoming) {
  with_radix(pass.radix, [&](auto radix) FOVEAL_INLINE {
    if constexpr (Where == Twiddles::before || (radix != 0 && radix != 7)) {
      pass_in_place<radix, Where>(pass, buffer, length, upcoming);
    }
  });
}

HWY_INLINE Complexes exchanged(Complexes value) { return {value.im, value.re}; }

// Depth first, so that each part is finished while it is in the cache. With a `response` it
// convolves: a decimation in frequency comes first, which leaves the order that one in time wants.
// The result then has its parts exchanged.
HWY_NOINLINE void run_passes(const FourierPass* passes, int64_t count, float* buffer,
                             int64_t length, const float* response, Upcoming& upcoming) {
  if (length > cached_elements && count > 0) {
    const FourierPass& last = passes[count - 1];
    if (response != nullptr) run_pass<Twiddles::after>(last, buffer, length, upcoming);
    for (int64_t first = 0; first < length; first += last.span) {
      run_passes(passes, count - 1, buffer + first * element_floats, last.span,
                 response != nullptr ? response + 2 * first : nullptr, upcoming);
    }
    return run_pass<Twiddles::before>(last, buffer, length, upcoming);
  }
  if (response != nullptr) {
    for (int64_t i = count - 1; i >= 0; --i) {
      run_pass<Twiddles::after>(passes[i], buffer, length, upcoming);
    }
    for (int64_t i = 0; i < length; ++i) {
      float* at = buffer + i * element_floats;
      set_element(at, exchanged(element_at(at) * everywhere(response + 2 * i)));
    }
  }
  for (int64_t i = 0; i < count; ++i) {
    run_pass<Twiddles::before>(passes[i], buffer, length, upcoming);
  }
}

// An input's way into the buffer, and a result's out of it.
HWY_INLINE void put_input(const FourierPlan& plan, float* buffer, int64_t i, Complexes value) {
  const int64_t place = plan.places[i];
  if (plan.size != plan.length) value = value * everywhere(plan.chirp + 2 * place);
  set_element(buffer + place * element_floats, value);
}

HWY_INLINE Complexes result_at(const FourierPlan& plan, const float* buffer, int64_t i) {
  const Complexes value = element_at(buffer + i * element_floats);
  return plan.size == plan.length ? value : exchanged(value) * everywhere(plan.chirp + 2 * i);
}

// From pairs of floats, one for each line, and back.
HWY_INLINE Complexes parted(Floats low, Floats high) {
  return {hn::ConcatEven(floats, high, low), hn::ConcatOdd(floats, high, low)};
}

HWY_INLINE void store_pairs(Complexes value, Floats scale, float* to) {
  hn::StoreInterleaved2(value.re * scale, value.im * scale, floats, to);
}

// These two make the first and the last pass on the way, for columns that fill the vectors.
template <int64_t Radix>
HWY_NOINLINE void read_and_join(const FourierPlan& plan, const FourierStrip& strip, float* buffer) {
  const FourierPass pass = plan.passes[0];
  const int32_t* places = plan.places;
  const int64_t length = plan.length;
  const int64_t count = length / (Radix == 0 ? pass.radix : Radix);
  const int64_t direction = plan.inverse ? -1 : 1;
  const float* x = strip.x;
  const int64_t stride = strip.x_layout.stride;
  const int64_t step = direction * count * stride;
  int64_t next = plan.inverse ? length : 0;
  for (int64_t j = 0; j < count; ++j, next += direction) {
    const int64_t first = j == 0 ? 0 : next;
    float* block = buffer + places[first] * element_floats;
    join<Radix, Twiddles::none>(
        pass, 0,
        [&](int64_t r) FOVEAL_INLINE {
          const float* at = x + (r == 0 ? first : next) * stride + r * step;
          return parted(load_once(at), load_once(at + lanes));
        },
        [&](int64_t r, Complexes v) FOVEAL_INLINE { set_element(block + r * element_floats, v); });
  }
}

template <int64_t Radix>
HWY_NOINLINE void join_and_write(const FourierPass& given, const FourierStrip& strip,
                                 const float* buffer, Upcoming upcoming) {
  const FourierPass pass = given;
  const Floats scale = splat(strip.scale);
  const int64_t stride = strip.out_layout.stride;
  float* out = strip.out;
  const auto read = [&](int64_t r) FOVEAL_INLINE {
    return element_at(buffer + r * pass.span * element_floats);
  };
  const auto write = [&](int64_t r, Complexes v)
                         FOVEAL_INLINE { store_pairs(v, scale, out + r * pass.span * stride); };
  join<Radix, Twiddles::none>(pass, 0, read, write);
  for (int64_t j = 1; j < pass.span; ++j) {
    buffer += element_floats;
    out += stride;
    prefetch<Radix>(upcoming);
    join<Radix, Twiddles::before>(pass, j, read, write);
  }
}

template <class Lines>
HWY_INLINE void read_columns(const FourierPlan plan, const FourierStrip strip, Lines lines,
                             float* buffer) {
  for (int64_t i = 0; i < plan.length; ++i) {
    const float* x = strip.x + i * strip.x_layout.stride;
    put_input(plan, buffer, i,
              strip.is_real
                  ? Complexes{load(x, lines), zeros()}
                  : parted(load(x, lesser(2 * lines, lanes)),
                           2 * lines > lanes ? load(x + lanes, 2 * lines - lanes) : zeros()));
  }
}

template <class Lines>
HWY_INLINE void read_rows(const FourierPlan plan, const FourierStrip strip, Lines lines,
                          float* buffer) {
  for_each_vector(plan.length * (strip.is_real ? 1 : 2), [&](int64_t at, auto count) FOVEAL_INLINE {
    Floats square[lanes];
    FOVEAL_UNROLL
    for (int64_t i = 0; i < lanes; ++i) {
      square[i] = i < lines ? load_once(strip.x + i * strip.x_layout.stride + at, count) : zeros();
    }
    transpose(square);
    if (strip.is_real) {
      FOVEAL_UNROLL
      for (int64_t i = 0; i < lanes; ++i) {
        if (i < count) put_input(plan, buffer, at + i, {square[i], zeros()});
      }
    } else {
      FOVEAL_UNROLL
      for (int64_t i = 0; i < lanes; i += 2) {
        if (i < count) put_input(plan, buffer, at / 2 + i / 2, {square[i], square[i + 1]});
      }
    }
  });
}

HWY_INLINE void write_columns(const FourierPlan plan, const FourierStrip strip,
                              const float* buffer) {
  for (int64_t i = 0; i < plan.length; ++i) {
    float* out = strip.out + i * strip.out_layout.stride;
    float pairs[element_floats];
    store_pairs(result_at(plan, buffer, i), splat(strip.scale), strip.lines == lanes ? out : pairs);
    if (strip.lines == lanes) continue;
    store(load(pairs), out, lesser(2 * strip.lines, lanes));
    if (2 * strip.lines > lanes) store(load(pairs + lanes), out + lanes, 2 * strip.lines - lanes);
  }
}

HWY_INLINE void write_rows(const FourierPlan plan, const FourierStrip strip, const float* buffer) {
  for_each_vector(2 * plan.length, [&](int64_t at, auto count) FOVEAL_INLINE {
    Floats square[lanes];
    FOVEAL_UNROLL
    for (int64_t i = 0; i < lanes; i += 2) {
      const int64_t place = at / 2 + lesser(i, count - 2) / 2;
      Complexes value = result_at(plan, buffer, place);
      if (strip.factors != nullptr) {
        value = value * element_at(strip.factors + place * element_floats);
      } else {
        value = {value.re * splat(strip.scale), value.im * splat(strip.scale)};
      }
      square[i] = value.re;
      square[i + 1] = value.im;
    }
    transpose(square);
    FOVEAL_UNROLL
    for (int64_t i = 0; i < lanes; ++i) {
      if (i < strip.lines) store(square[i], strip.out + i * strip.out_layout.stride + at, count);
    }
  });
}

void transform(const FourierPlan& plan, const FourierStrip& strip, float* buffer) {
  const FourierPass* passes = plan.passes;
  int64_t count = plan.pass_count;
  const bool may_fuse = strip.lines == lanes && plan.size == plan.length;
  if (may_fuse && count > 0 && !strip.x_layout.is_rows && !strip.is_real) {
    with_radix(passes->radix,
               [&](auto radix) FOVEAL_INLINE { read_and_join<radix>(plan, strip, buffer); });
    ++passes;
    --count;
  } else {
    const auto read = [&](auto lines) FOVEAL_INLINE {
      strip.x_layout.is_rows ? read_rows(plan, strip, lines, buffer)
                             : read_columns(plan, strip, lines, buffer);
    };
    strip.lines == lanes ? read(Whole{}) : read(strip.lines);
  }

  Upcoming upcoming = strip.upcoming;
  if (may_fuse && count > 0 && !strip.out_layout.is_rows) {
    const FourierPass& last = passes[count - 1];
    const int64_t part = count == 1 || plan.length <= cached_elements ? plan.length : last.span;
    for (int64_t first = 0; first < plan.length; first += part) {
      run_passes(passes, count - 1, buffer + first * element_floats, part, nullptr, upcoming);
    }
    return with_radix(last.radix, [&](auto radix) FOVEAL_INLINE {
      join_and_write<radix>(last, strip, buffer, upcoming);
    });
  }
  for (int64_t i = plan.length; i < plan.size; ++i) {
    set_element(buffer + i * element_floats, {zeros(), zeros()});
  }
  run_passes(passes, count, buffer, plan.size, plan.size == plan.length ? nullptr : plan.response,
             upcoming);
  strip.out_layout.is_rows ? write_rows(plan, strip, buffer) : write_columns(plan, strip, buffer);
}

// These two are for vectors of pairs.
HWY_INLINE Floats conjugate(Floats z) { return hn::OddEven(hn::Neg(z), z); }
HWY_INLINE Floats mirror(Floats z) {
  return conjugate(hn::Reverse2(floats, hn::Reverse(floats, z)));
}

// With Z the packed transform, and E and O those of the even and odd numbers, Z[k] = E[k] + iO[k]
// and Z[half − k]* = E[k] − iO[k]. The spectrum is E[k] ± twiddle × O[k], and its mirror image.
void unpack_real(float* spectrum, int64_t half, const float* twiddles) {
  constexpr int64_t pairs = lanes / 2;
  const auto mirror_of = [&](int64_t k) FOVEAL_INLINE { return spectrum + 2 * (k - pairs + 1); };
  const auto unpack = [&](int64_t k, Floats low, Floats high) FOVEAL_INLINE {
    const Floats twiddle = load(twiddles + 2 * k);
    const Floats even = (low + high) * splat(0.5f);
    const Floats i_odd = (low - high) * splat(0.5f);
    const Floats turned = hn::MulAdd(conjugate(hn::Reverse2(floats, i_odd)), hn::DupEven(twiddle),
                                     i_odd * hn::DupOdd(twiddle));
    store(even + turned, spectrum + 2 * k);
    store(even - turned, spectrum + 2 * (half + k));
    store(mirror(even - turned), mirror_of(half - k));
    store(mirror(even + turned), mirror_of(2 * half - k));
  };
  // The last vector may overlap the one before, so it is read first.
  const int64_t last = half / 2 + 1 - pairs;
  const Floats last_low = load(spectrum + 2 * last);
  const Floats last_high = mirror(load(mirror_of(half - last)));
  for (int64_t k = 1; k < last; k += pairs) {
    unpack(k, load(spectrum + 2 * k), mirror(load(mirror_of(half - k))));
  }
  unpack(last, last_low, last_high);
  spectrum[2 * half] = spectrum[0] - spectrum[1];
  spectrum[0] += spectrum[1];
  spectrum[1] = spectrum[2 * half + 1] = 0;
}

void mirror_row(const float* from, float* end, int64_t count) {
  int64_t i = 0;
  for (; i + lanes <= 2 * count; i += lanes) store(mirror(load(from + i)), end - i - lanes);
  for (; i < 2 * count; i += 2) {
    end[-i - 2] = from[i];
    end[-i - 1] = -from[i + 1];
  }
}

constexpr FourierKernels table = {transform, unpack_real, mirror_row};

}  // namespace

template <Isa isa>
const FourierKernels& FourierKernels::compiled() {
  return table;
}
template const FourierKernels& FourierKernels::compiled<this_isa>();

}  // namespace foveal::cpu
