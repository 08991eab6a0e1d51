#include "cpu/engines/fourier_lines.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/memory.hpp"
#include "cpu/kernels/complex.hpp"
#include "ops/fourier.hpp"

namespace foveal::cpu {

namespace {

// Such a strip takes half a megabyte on AVX-512.
constexpr int64_t max_cached_strip = 4096;
// A strip costs as much for one row as for many, which a longer row cannot afford.
constexpr int64_t max_unfolded = 255;
constexpr int64_t max_unfolded_among_many = 512;
// Below this, unpacking a real row costs more than the half that it saves.
constexpr int64_t min_packed_length = 128;
constexpr int64_t line_floats = cache_line / sizeof(float);

// e^(∓2πik / count), as the product of two entries of short tables.
class RootsOfUnity {
 public:
  RootsOfUnity(int64_t count, bool inverse)
      : shift_(static_cast<int>(std::bit_width(static_cast<uint64_t>(count)) / 2)) {
    const double turn = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(count);
    const auto root = [&](int64_t k) {
      return Root{std::cos(turn * static_cast<double>(k)), std::sin(turn * static_cast<double>(k))};
    };
    for (int64_t k = 0; k < int64_t{1} << shift_; ++k) fine_.push_back(root(k));
    for (int64_t k = 0; k < count; k += int64_t{1} << shift_) coarse_.push_back(root(k));
  }

  // For k below the count. The imaginary part goes `part_step` after the real.
  void write(int64_t k, float* to, int64_t part_step = 1) const {
    const Root& a = coarse_[k >> shift_];
    const Root& b = fine_[k & (std::ssize(fine_) - 1)];
    to[0] = static_cast<float>(a.re * b.re - a.im * b.im);
    to[part_step] = static_cast<float>(a.re * b.im + a.im * b.re);
  }

 private:
  struct Root {
    double re;
    double im;
  };

  int shift_;
  std::vector<Root> fine_;
  std::vector<Root> coarse_;
};

// Calls `visit` with each pass's radix. Returns what is left of the length. The even ones come
// last, which leaves a real line's middle frequency exactly real.
template <class Visit>
int64_t for_each_radix(int64_t length, const Visit& visit) {
  int twos = std::countr_zero(static_cast<uint64_t>(length));
  length >>= twos;
  for (int64_t radix = 3; radix <= max_fourier_radix && length > 1; radix += 2) {
    for (; length % radix == 0; length /= radix) visit(radix);
  }
  while (twos > 0) {
    const auto taken = static_cast<int>(ceil_div(twos, ceil_div(twos, 4)));
    visit(int64_t{1} << taken);
    twos -= taken;
  }
  return length;
}

bool has_small_factors(int64_t length) {
  return for_each_radix(length, [](int64_t /*radix*/) {}) == 1;
}

// Rough times in nanoseconds: to start a strip, and for one of its elements.
constexpr double strip_overhead = 20;
constexpr double column_move_cost = 0.6;
constexpr double row_move_cost = 1.5;

double passes_cost(int64_t size) {
  double element = 0;
  for_each_radix(size, [&](int64_t radix) {
    element += radix <= 8 || radix == 16 ? 0.5 + 0.06 * static_cast<double>(radix)
                                         : 0.3 * static_cast<double>(radix);
  });
  // Longer strips leave the first-level cache.
  return static_cast<double>(size) * element * (size > 256 ? 1.3 : 1);
}

double strip_cost(int64_t length, double moves) {
  return strip_overhead + static_cast<double>(length) * moves + passes_cost(length);
}

// A size for the convolution that transforms `length` numbers: of the first few multiples of
// `unit` that will do, the cheapest.
template <class Cost>
int64_t convolution_size(int64_t length, int64_t unit, const Cost& cost_of) {
  constexpr int candidates = 6;
  int64_t best = 0;
  int64_t size = 2 * length - 2;
  for (int i = 0; i < candidates; ++i) {
    size = ops::smooth_length(size / unit + 1) * unit;
    if (best == 0 || cost_of(size) < cost_of(best)) best = size;
  }
  return best;
}

// Bluestein's algorithm multiplies by the chirp, convolves with the filter, and multiplies again.
struct Chirp {
  Chirp(int64_t length, int64_t size, bool inverse, float scale)
      : values(2 * length), filter(2 * size) {
    const RootsOfUnity roots(2 * length, inverse);
    const float factor = scale / static_cast<float>(size);
    for (int64_t k = 0; k < length; ++k) {
      roots.write(k * k % (2 * length), &values[2 * k]);
      for (const int64_t place : {k, (size - k) % size}) {
        filter[2 * place] = values[2 * k] * factor;
        filter[2 * place + 1] = -values[2 * k + 1] * factor;
      }
    }
  }

  std::vector<float> values;
  std::vector<float> filter;
};

// A row as a matrix of `height` rows. A height of 1 is the row as it is, in a strip of others.
struct RowMatrix {
  int64_t height;
  double cost;
};

RowMatrix best_matrix(int64_t length, int64_t lanes, bool are_many = false) {
  RowMatrix best{1, length <= (are_many ? max_unfolded_among_many : max_unfolded)
                        ? strip_cost(length, 2 * row_move_cost) / static_cast<double>(lanes)
                        : HUGE_VAL};
  const auto consider = [&](int64_t height, int64_t width) {
    const double cost =
        static_cast<double>(ceil_div(width, lanes)) *
            strip_cost(height, column_move_cost + row_move_cost) +
        static_cast<double>(ceil_div(height, lanes)) * strip_cost(width, 2 * column_move_cost);
    if (cost < best.cost) best = {height, cost};
  };
  // From the squarest on, and only those near it, whose strips are the shortest.
  int64_t squarest = 0;
  for (auto side = static_cast<int64_t>(std::sqrt(length)); side > 1 && 3 * side > squarest;
       --side) {
    if (length % side != 0) continue;
    squarest = std::max(squarest, side);
    consider(side, length / side);
    consider(length / side, side);
  }
  return best;
}

Upcoming upcoming(const float* first, int64_t floats, int64_t lanes) {
  return {first, 2 * lanes, first == nullptr ? 0 : floats >> std::countr_zero(2 * uint64_t(lanes))};
}

class ShortRows final : public RowTransform {
 public:
  ShortRows(Isa isa, const Form& form)
      : form_(form), lanes_(lanes_of(isa)), strip_(isa, form.length, form.inverse) {}

  Needs needs() const override { return {lanes_, 0, strip_.scratch_floats(), strip_.cost()}; }

  void run(const Rows& rows, const FourierScratch& scratch) const override {
    strip_.run(
        {.lines = rows.count,
         .x = rows.x,
         .x_layout = {true, form_.length * (form_.is_real ? 1 : 2)},
         .is_real = form_.is_real,
         .out = rows.out,
         .out_layout = {true, rows.out_stride},
         .scale = form_.scale,
         .upcoming = upcoming(rows.next, lanes_ * form_.length * (form_.is_real ? 1 : 2), lanes_)},
        scratch.strips);
  }

 private:
  Form form_;
  int64_t lanes_;
  StripTransform strip_;
};

class FourStepRows final : public RowTransform {
 public:
  FourStepRows(Isa isa, const Form& form, int64_t height)
      : form_(form),
        lanes_(lanes_of(isa)),
        first_(isa, height, form.inverse),
        second_(isa, form.length / height, form.inverse),
        // An odd number of cache lines, so that a column spreads over the cache's sets.
        pitch_((ceil_div(2 * height, line_floats) | 1) * line_floats) {
    const int64_t width = second_.length();
    factors_ = allocate(2 * round_up(width, lanes_) * height * int64_t{sizeof(float)});
    const RootsOfUnity roots(form.length, form.inverse);
    auto* next = reinterpret_cast<float*>(factors_.get());
    for (int64_t first = 0; first < width; first += lanes_) {
      for (int64_t k = 0; k < height; ++k, next += 2 * lanes_) {
        for (int64_t lane = 0; lane < lanes_; ++lane) {
          roots.write(std::min(first + lane, width - 1) * k, next + lane, lanes_);
        }
      }
    }
  }

  Needs needs() const override {
    return {1, pitch_ * second_.length(),
            std::max(first_.scratch_floats(), second_.scratch_floats()),
            2 * first_.cost() * static_cast<double>(ceil_div(second_.length(), lanes_))};
  }

  void run(const Rows& rows, const FourierScratch& scratch) const override {
    const int64_t height = first_.length();
    const int64_t width = second_.length();
    const int64_t parts = form_.is_real ? 1 : 2;
    sweep(first_, width, scratch, [&](int64_t column) {
      return FourierStrip{
          .x = rows.x + column * parts,
          .x_layout = {false, width * parts},
          .is_real = form_.is_real,
          .out = scratch.rows + column * pitch_,
          .out_layout = {true, pitch_},
          .factors = reinterpret_cast<const float*>(factors_.get()) + 2 * column * height,
          .upcoming = upcoming(rows.out + 2 * column * height,
                               2 * std::min(lanes_, width - column) * height, lanes_)};
    });
    sweep(second_, height, scratch, [&](int64_t column) {
      return FourierStrip{
          .x = scratch.rows + 2 * column,
          .x_layout = {false, pitch_},
          .out = rows.out + 2 * column,
          .out_layout = {false, 2 * height},
          .scale = form_.scale,
          .upcoming = upcoming(rows.next == nullptr ? nullptr : rows.next + parts * column * width,
                               parts * std::min(lanes_, height - column) * width, lanes_)};
    });
  }

 private:
  template <class StripAt>
  void sweep(const StripTransform& transform, int64_t columns, const FourierScratch& scratch,
             const StripAt& strip_at) const {
    const auto work = [&](Window strips, int worker) {
      for (int64_t column = strips.begin * lanes_; column < strips.end * lanes_; column += lanes_) {
        FourierStrip strip = strip_at(column);
        strip.lines = std::min(lanes_, columns - column);
        transform.run(strip, scratch.strips + worker * scratch.strip_floats);
      }
    };
    const int64_t strips = ceil_div(columns, lanes_);
    if (scratch.executor == nullptr) return work({0, strips}, 0);
    parallel_for(*scratch.executor, strips, transform.cost(), work);
  }

  Form form_;
  int64_t lanes_;
  StripTransform first_;
  StripTransform second_;
  int64_t pitch_;
  std::shared_ptr<std::byte> factors_;
};

class PackedRealRows final : public RowTransform {
 public:
  PackedRealRows(Isa isa, const Form& form)
      : unpack_(kernels_for<FourierKernels>(isa).unpack_real),
        half_(form.length / 2),
        halves_(make(isa, {.length = half_, .scale = form.scale, .are_many = form.are_many})),
        twiddles_(2 * (half_ / 2 + 1)) {
    const RootsOfUnity roots(form.length, false);
    for (int64_t k = 0; k <= half_ / 2; ++k) roots.write(k, &twiddles_[2 * k]);
  }

  Needs needs() const override { return halves_->needs(); }

  void run(const Rows& rows, const FourierScratch& scratch) const override {
    halves_->run(rows, scratch);
    for (int64_t row = 0; row < rows.count; ++row) {
      unpack_(rows.out + row * rows.out_stride, half_, twiddles_.data());
    }
  }

 private:
  decltype(FourierKernels::unpack_real) unpack_;
  int64_t half_;
  std::unique_ptr<const RowTransform> halves_;
  std::vector<float> twiddles_;
};

class BluesteinRows final : public RowTransform {
 public:
  BluesteinRows(Isa isa, const Form& form)
      : form_(form),
        multiply_(kernels_for<ComplexKernels>(isa).multiply),
        size_(
            convolution_size(form.length, 2 * lanes_of(isa),
                             [&](int64_t size) { return best_matrix(size, lanes_of(isa)).cost; })),
        forward_(make(isa, {.length = size_})),
        backward_(make(isa, {.length = size_, .inverse = true})),
        inner_(forward_->needs()) {
    // The chirp, the filter, and the rows that transform it.
    expect_room(6 * size_ * int64_t{sizeof(float)});
    Chirp chirp(form.length, size_, form.inverse, form.scale);
    chirp_ = std::move(chirp.values);
    response_ = std::move(chirp.filter);
    std::vector<float> rows(inner_.row_floats);
    std::vector<float> strip(inner_.strip_floats);
    forward_->run({1, response_.data(), response_.data(), 2 * size_},
                  {rows.data(), strip.data(), inner_.strip_floats});
  }

  Needs needs() const override {
    return {inner_.rows, signal_floats() + inner_.row_floats, inner_.strip_floats, 3 * inner_.cost};
  }

  void run(const Rows& rows, const FourierScratch& scratch) const override {
    const int64_t length = form_.length;
    const Rows signals{rows.count, scratch.rows, scratch.rows, 2 * size_};
    FourierScratch rest = scratch;
    rest.rows += signal_floats();
    for (int64_t row = 0; row < rows.count; ++row) {
      float* signal = signals.out + row * signals.out_stride;
      if (form_.is_real) {
        for (int64_t k = 0; k < length; ++k) {
          const float x = rows.x[row * length + k];
          signal[2 * k] = x * chirp_[2 * k];
          signal[2 * k + 1] = x * chirp_[2 * k + 1];
        }
      } else {
        multiply_(rows.x + 2 * row * length, chirp_.data(), signal, length);
      }
      std::fill(signal + 2 * length, signal + 2 * size_, 0.f);
    }
    forward_->run(signals, rest);
    for (int64_t row = 0; row < rows.count; ++row) {
      float* signal = signals.out + row * signals.out_stride;
      multiply_(signal, response_.data(), signal, size_);
    }
    backward_->run(signals, rest);
    for (int64_t row = 0; row < rows.count; ++row) {
      multiply_(signals.out + row * signals.out_stride, chirp_.data(),
                rows.out + row * rows.out_stride, length);
    }
  }

 private:
  int64_t signal_floats() const { return round_up(2 * size_ * inner_.rows, line_floats); }

  Form form_;
  decltype(ComplexKernels::multiply) multiply_;
  int64_t size_;
  std::unique_ptr<const RowTransform> forward_;
  std::unique_ptr<const RowTransform> backward_;
  Needs inner_;
  std::vector<float> chirp_;
  std::vector<float> response_;
};

}  // namespace

StripTransform::StripTransform(Isa isa, int64_t length, bool inverse)
    : kernels_(kernels_for<FourierKernels>(isa)),
      lanes_(lanes_of(isa)),
      size_(has_small_factors(length) ? length : convolution_size(length, 8, passes_cost)),
      places_(size_) {
  plan_passes();
  if (size_ != length) plan_convolution(length);
  inverse_ = inverse;
  if (inverse) std::reverse(places_.begin() + 1, places_.end());
}

void StripTransform::plan_passes() {
  int64_t span = 1;
  int64_t entries = 0;
  for_each_radix(size_, [&](int64_t radix) {
    passes_.push_back({radix, span});
    entries += span * (radix - 1) + radix;
    span *= radix;
  });
  tables_.resize(2 * entries);
  const RootsOfUnity roots(size_, false);
  float* next = tables_.data();
  const auto append = [&](int64_t k) { roots.write(k, std::exchange(next, next + 2)); };
  for (FourierPass& pass : passes_) {
    pass.roots = next;
    for (int64_t r = 0; r < pass.radix; ++r) append(r * (size_ / pass.radix));
    pass.twiddles = next;
    const int64_t unit = size_ / (pass.radix * pass.span);
    for (int64_t j = 0; j < pass.span; ++j) {
      for (int64_t r = 1; r < pass.radix; ++r) append(j * r * unit);
    }
    // Its part r is made of the inputs r, r + radix, and so on.
    for (int64_t j = pass.span - 1; j >= 0; --j) {
      for (int64_t r = pass.radix - 1; r >= 0; --r) {
        places_[j * pass.radix + r] = static_cast<int32_t>(places_[j] + r * pass.span);
      }
    }
  }
}

void StripTransform::plan_convolution(int64_t length) {
  Chirp chirp(length, size_, false, 1);
  float* filter = chirp.filter.data();
  std::vector<float> scratch(scratch_floats());
  run({.lines = 1, .x = filter, .x_layout = {true}, .out = filter, .out_layout = {true}},
      scratch.data());
  response_.resize(2 * size_);
  for (int64_t k = 0; k < size_; ++k) {
    std::copy_n(filter + 2 * k, 2, &response_[2 * int64_t{places_[k]}]);
  }
  chirp_ = std::move(chirp.values);
  places_.resize(length);
  std::iota(places_.begin(), places_.end(), 0);
}

bool StripTransform::suits(int64_t length) {
  return (has_small_factors(length) ? length : 2 * length) <= max_cached_strip;
}

double StripTransform::cost() const {
  return strip_cost(size_, 2 * column_move_cost) * (size_ == length() ? 1 : 2);
}

void StripTransform::run(const FourierStrip& strip, float* scratch) const {
  kernels_.transform({length(), size_, passes_.data(), std::ssize(passes_), inverse_,
                      places_.data(), chirp_.data(), response_.data()},
                     strip, scratch);
}

std::unique_ptr<const RowTransform> RowTransform::make(Isa isa, const Form& form) {
  if (form.is_real && !form.inverse && form.length % 2 == 0 && form.length >= min_packed_length) {
    return std::make_unique<PackedRealRows>(isa, form);
  }
  if (!has_small_factors(form.length)) {
    if (2 * form.length <= max_unfolded || (form.are_many && StripTransform::suits(form.length))) {
      return std::make_unique<ShortRows>(isa, form);
    }
    return std::make_unique<BluesteinRows>(isa, form);
  }
  const int64_t height = best_matrix(form.length, lanes_of(isa), form.are_many).height;
  if (height == 1) return std::make_unique<ShortRows>(isa, form);
  return std::make_unique<FourStepRows>(isa, form, height);
}

}  // namespace foveal::cpu
