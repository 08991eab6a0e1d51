#include "ops/fourier.hpp"

#include <kissfft/kissfft.hh>
#include <numbers>

#include "core/nest.hpp"
#include "core/strides.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/complex.hpp"
#include "foveal/ops/fourier.hpp"

namespace foveal::cpu {

namespace {

using Complex = std::complex<float>;

// KISS FFT is quick and allocates nothing for the factors 2, 3 and 5. Any other length becomes a
// convolution with a chirp, at such a length (Bluestein's method).
class FftKernel final : public Kernel {
 public:
  explicit FftKernel(Request& request)
      : op_(request.options<Fft>()),
        multiply_(kernels_for<ComplexKernels>(request).multiply),
        axis_(resolve_axis(op_.axis, request.inputs[0].rank())),
        length_(request.inputs[0].shape[axis_]),
        size_(ops::smooth_length(length_) == length_ ? length_
                                                     : ops::smooth_length(2 * length_ - 1)),
        plan_(size_, false),
        lines_(reserve<Complex>(2 * size_, workers_of(request))) {
    want_f32(request.inputs[0]);
    want_f32(request.outputs[0]);
    x_ = request.inputs[0];
    out_ = request.outputs[0];
    Shape others = x_.shape;
    others[axis_] = others.end()[-1] = 1;
    others_ = Nest(others, {x_.strides, out_.strides});
    if (size_ == length_) return;
    std::vector<Complex> filter(size_);
    for (int64_t i = 0; i < length_; ++i) {
      const double angle = std::numbers::pi * static_cast<double>(i * i % (2 * length_)) /
                           static_cast<double>(length_);
      chirp_.emplace_back(std::polar(1.0, -angle));
      filter[i] = filter[(size_ - i) % size_] =
          std::conj(chirp_.back()) / static_cast<float>(size_);
    }
    response_.resize(size_);
    plan_.transform(filter.data(), response_.data());
  }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, others_.iterations(),
                 static_cast<double>(size_) * (size_ == length_ ? 8 : 16),
                 [&](Window lines, int worker) {
                   for (int64_t line = lines.begin; line < lines.end; ++line) {
                     const Nest::Offsets at = others_.offsets(line);
                     transform(context.input<float>(0) + at[0], context.output<float>() + at[1],
                               lines_.in(context, worker));
                   }
                 });
  }

 private:
  void multiply(const Complex* a, const Complex* b, Complex* out, int64_t count) const {
    multiply_(reinterpret_cast<const float*>(a), reinterpret_cast<const float*>(b),
              reinterpret_cast<float*>(out), count);
  }

  // The inverse is the conjugate of the conjugate's transform.
  void transform(const float* x, float* out, Complex* line) const {
    Complex* result = line + size_;
    const float sign = op_.inverse ? -1 : 1;
    for (int64_t i = 0; i < length_; ++i) {
      const float* parts = x + i * x_.strides[axis_];
      line[i] = {parts[0], x_.shape.back() == 1 ? 0 : sign * parts[x_.strides.back()]};
    }
    if (size_ != length_) {
      multiply(line, chirp_.data(), line, length_);
      std::fill(line + length_, line + size_, Complex());
      plan_.transform(line, result);
      multiply(result, response_.data(), line, size_);
      plan_.transform(line, result);
      // A second forward transform is the inverse, back to front.
      std::reverse(result + 1, result + size_);
      multiply(result, chirp_.data(), result, length_);
    } else if (size_ == 1) {
      *result = *line;
    } else {
      plan_.transform(line, result);
    }
    const float scale = op_.inverse ? 1 / static_cast<float>(length_) : 1;
    for (int64_t i = 0; i < length_; ++i) {
      out[i * out_.strides[axis_]] = scale * result[i].real();
      out[i * out_.strides[axis_] + out_.strides.back()] = sign * scale * result[i].imag();
    }
  }

  Fft op_;
  decltype(ComplexKernels::multiply) multiply_;
  int axis_;
  int64_t length_;
  int64_t size_;
  kissfft<float> plan_;
  Scratch<Complex> lines_;
  TensorInfo x_;
  TensorInfo out_;
  Nest others_;
  std::vector<Complex> chirp_;
  std::vector<Complex> response_;
};

class ComplexMultiplyKernel final : public Kernel {
 public:
  explicit ComplexMultiplyKernel(Request& request)
      : multiply_(kernels_for<ComplexKernels>(request).multiply) {
    for (Argument* argument : {&request.inputs[0], &request.inputs[1], &request.outputs[0]}) {
      want_f32(*argument);
      want_dense(*argument);
    }
    const TensorInfo& out = request.outputs[0];
    runs_ = Nest(out.shape, {out.strides, broadcast_strides(request.inputs[0], out.shape),
                             broadcast_strides(request.inputs[1], out.shape)});
    size_ = runs_.take_innermost().size;
  }

  void run(const RunContext& context) const override {
    constexpr int64_t piece = 8192;
    const int64_t pieces = ceil_div(size_, piece);
    parallel_for(
        context.executor, runs_.iterations() * pieces,
        10 + 0.1 * static_cast<double>(std::min(size_, piece)), [&](Window items, int /*worker*/) {
          for (int64_t item = items.begin; item < items.end; ++item) {
            const Nest::Offsets at = runs_.offsets(item / pieces);
            const int64_t first = item % pieces * piece;
            multiply_(context.input<float>(0) + at[1] + first,
                      context.input<float>(1) + at[2] + first,
                      context.output<float>() + at[0] + first, std::min(piece, size_ - first) / 2);
          }
        });
  }

 private:
  decltype(ComplexKernels::multiply) multiply_;
  Nest runs_;
  int64_t size_ = 0;
};

}  // namespace

Implementations fourier_implementations() {
  return {implement<Fft, FftKernel>("kissfft"),
          implement<ComplexMultiply, ComplexMultiplyKernel>("simd")};
}

}  // namespace foveal::cpu
