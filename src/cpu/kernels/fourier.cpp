#include "cpu/kernels/fourier.hpp"

#include "cpu/kernels/simd.hpp"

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

HWY_INLINE void butterfly(Complexes (&v)[8]) {
  Complexes even[4] = {v[0], v[2], v[4], v[6]};
  Complexes odd[4] = {v[1], v[3], v[5], v[7]};
  butterfly(even);
  butterfly(odd);
  const auto eighth_turn = [](Complexes z) FOVEAL_INLINE {
    const Floats root_of_half = splat(0.70710678f);
    return Complexes{(z.re + z.im) * root_of_half, (z.im - z.re) * root_of_half};
  };
  const Complexes turned = eighth_turn(odd[1]);
  v[0] = even[0] + odd[0];
  v[4] = even[0] - odd[0];
  v[1] = even[1] + turned;
  v[5] = even[1] - turned;
  cross(even[2], odd[2], v[2], v[6]);
  cross(even[3], eighth_turn(odd[3]), v[3], v[7]);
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

template <int64_t Radix, Twiddles Where>
HWY_INLINE void join(const FourierPass& pass, float* at, int64_t step, const float* twiddles) {
  const auto twiddled = [&](bool now, int64_t r, Complexes value) FOVEAL_INLINE {
    return now && r > 0 ? value * everywhere(twiddles + 2 * (r - 1)) : value;
  };
  const auto input = [&](int64_t r) FOVEAL_INLINE {
    return twiddled(Where == Twiddles::before, r, element_at(at + r * step));
  };
  const auto output = [&](int64_t r, Complexes value) FOVEAL_INLINE {
    set_element(at + r * step, twiddled(Where == Twiddles::after, r, value));
  };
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

template <int64_t Radix, Twiddles Where>
HWY_NOINLINE void pass_of_radix(const FourierPass pass, float* buffer, int64_t length) {
  const int64_t step = pass.span * element_floats;
  for (float* block = buffer; block < buffer + length * element_floats;
       block += pass.radix * step) {
    join<Radix, Twiddles::none>(pass, block, step, nullptr);
    for (int64_t j = 1; j < pass.span; ++j) {
      join<Radix, Where>(pass, block + j * element_floats, step,
                         pass.twiddles + 2 * j * (pass.radix - 1));
    }
  }
}

template <Twiddles Where>
void run_pass(const FourierPass& pass, float* buffer, int64_t length) {
  switch (pass.radix) {
    case 2: return pass_of_radix<2, Where>(pass, buffer, length);
    case 3: return pass_of_radix<3, Where>(pass, buffer, length);
    case 4: return pass_of_radix<4, Where>(pass, buffer, length);
    case 5: return pass_of_radix<5, Where>(pass, buffer, length);
    case 8: return pass_of_radix<8, Where>(pass, buffer, length);
    default:
      if constexpr (Where == Twiddles::before) {
        (pass.radix == 7 ? pass_of_radix<7, Where> : pass_of_radix<0, Where>)(pass, buffer, length);
      }
  }
}

HWY_INLINE Complexes exchanged(Complexes value) { return {value.im, value.re}; }

// Depth first, so that each part is finished while it is in the cache. With a `response` it
// convolves: a decimation in frequency comes first, which leaves the order that one in time wants.
// The result then has its parts exchanged.
HWY_NOINLINE void run_passes(const FourierPass* passes, int64_t count, float* buffer,
                             int64_t length, const float* response) {
  if (length > cached_elements) {
    const FourierPass& last = passes[count - 1];
    if (response != nullptr) run_pass<Twiddles::after>(last, buffer, length);
    for (int64_t first = 0; first < length; first += last.span) {
      run_passes(passes, count - 1, buffer + first * element_floats, last.span,
                 response != nullptr ? response + 2 * first : nullptr);
    }
    return run_pass<Twiddles::before>(last, buffer, length);
  }
  if (response != nullptr) {
    for (int64_t i = count - 1; i >= 0; --i) run_pass<Twiddles::after>(passes[i], buffer, length);
    for (int64_t i = 0; i < length; ++i) {
      float* at = buffer + i * element_floats;
      set_element(at, exchanged(element_at(at) * everywhere(response + 2 * i)));
    }
  }
  for (int64_t i = 0; i < count; ++i) run_pass<Twiddles::before>(passes[i], buffer, length);
}

void convolve_with_chirp(const FourierPlan plan, float* buffer) {
  for (int64_t i = 0; i < plan.size; ++i) {
    float* at = buffer + i * element_floats;
    set_element(at, i < plan.length ? element_at(at) * everywhere(plan.chirp + 2 * i)
                                    : Complexes{zeros(), zeros()});
  }
  run_passes(plan.passes, plan.pass_count, buffer, plan.size, plan.response);
  for (int64_t i = 0; i < plan.length; ++i) {
    float* at = buffer + i * element_floats;
    set_element(at, exchanged(element_at(at)) * everywhere(plan.chirp + 2 * i));
  }
}

// An inverse is the forward transform between two exchanges of the parts. This is where a part
// lies in an element of the buffer.
HWY_INLINE int64_t part_offset(const FourierStrip& strip, int64_t part) {
  return (part ^ int64_t{strip.inverse}) * lanes;
}

// Lines that are far apart defeat the hardware's prefetching.
constexpr int64_t prefetched_rows = 16;

HWY_INLINE void prefetch_element(const float* at) {
  __builtin_prefetch(at);
  if constexpr (lanes == 16) __builtin_prefetch(at + lanes);
  __builtin_prefetch(at + element_floats - 1);
}

template <class Lines>
HWY_INLINE void read_columns(const FourierPlan plan, const FourierStrip strip, Lines lines,
                             float* buffer) {
  const int64_t stride = strip.x_layout.stride;
  for (int64_t i = 0; i < plan.length; ++i) {
    const float* x = strip.x + i * stride;
    if (i + prefetched_rows < plan.length) prefetch_element(x + prefetched_rows * stride);
    Floats parts[2] = {zeros(), zeros()};
    if (strip.is_real) {
      parts[0] = load(x, lines);
    } else {
      parts[0] = load(x, lesser(2 * lines, lanes));
      if (2 * lines > lanes) parts[1] = load(x + lanes, 2 * lines - lanes);
      deal(parts);
    }
    float* element = buffer + plan.places[i] * element_floats;
    store(parts[0], element + part_offset(strip, 0));
    store(parts[1], element + part_offset(strip, 1));
  }
}

HWY_NOINLINE void read_rows(const FourierPlan plan, const FourierStrip strip, float* buffer) {
  float* const parts[2] = {buffer + part_offset(strip, 0), buffer + part_offset(strip, 1)};
  for_each_vector(plan.length * (strip.is_real ? 1 : 2), [&](int64_t at, auto count) FOVEAL_INLINE {
    Floats square[lanes];
    FOVEAL_UNROLL
    for (int64_t i = 0; i < lanes; ++i) {
      // Spare lanes repeat the last line.
      square[i] = load(strip.x + lesser(i, strip.lines - 1) * strip.x_layout.stride + at, count);
    }
    transpose(square);
    if (strip.is_real) {
      FOVEAL_UNROLL
      for (int64_t i = 0; i < lanes; ++i) {
        if (i >= count) break;
        const int64_t place = plan.places[at + i] * element_floats;
        store(square[i], parts[0] + place);
        store(zeros(), parts[1] + place);
      }
    } else {
      FOVEAL_UNROLL
      for (int64_t i = 0; i < lanes; i += 2) {
        if (i >= count) break;
        const int64_t place = plan.places[at / 2 + i / 2] * element_floats;
        store(square[i], parts[0] + place);
        store(square[i + 1], parts[1] + place);
      }
    }
  });
}

void write_columns(int64_t length, const FourierStrip strip, const float* buffer) {
  const int64_t stride = strip.out_layout.stride;
  const Floats scale = splat(strip.scale);
  for (int64_t i = 0; i < length; ++i) {
    const Floats re = load(buffer + i * element_floats + part_offset(strip, 0)) * scale;
    const Floats im = load(buffer + i * element_floats + part_offset(strip, 1)) * scale;
    float* out = strip.out + i * stride;
    if (i + prefetched_rows < length) prefetch_element(out + prefetched_rows * stride);
    if (strip.lines == lanes) {
      hn::StoreInterleaved2(re, im, floats, out);
      continue;
    }
    float pairs[element_floats];
    hn::StoreInterleaved2(re, im, floats, pairs);
    store(load(pairs), out, lesser(2 * strip.lines, lanes));
    if (2 * strip.lines > lanes) store(load(pairs + lanes), out + lanes, 2 * strip.lines - lanes);
  }
}

HWY_NOINLINE void write_rows(int64_t length, const FourierStrip strip, const float* buffer) {
  for_each_vector(2 * length, [&](int64_t at, auto count) FOVEAL_INLINE {
    Floats square[lanes];
    FOVEAL_UNROLL
    for (int64_t i = 0; i < lanes; i += 2) {
      const int64_t place = (at + lesser(i, count - 2)) * lanes;
      const float* element = buffer + place;
      Complexes value = {load(element + part_offset(strip, 0)),
                         load(element + part_offset(strip, 1))};
      if (strip.factors != nullptr) {
        value = value * element_at(strip.factors + place);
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
  if (strip.x_layout.is_rows) {
    read_rows(plan, strip, buffer);
  } else if (strip.lines == lanes) {
    read_columns(plan, strip, Whole{}, buffer);
  } else {
    read_columns(plan, strip, strip.lines, buffer);
  }
  if (plan.size == plan.length) {
    run_passes(plan.passes, plan.pass_count, buffer, plan.length, nullptr);
  } else {
    convolve_with_chirp(plan, buffer);
  }
  (strip.out_layout.is_rows ? write_rows : write_columns)(plan.length, strip, buffer);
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
