#include "ops/fourier.hpp"

#include <numbers>

#include "foveal/ops/fourier.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

// A pass costs each output as many products as its radix.
constexpr int64_t usual_radix = 8;
constexpr int64_t max_radix = 127;

// The last is what is left, however large.
std::vector<int64_t> radices_of(int64_t length) {
  std::vector<int64_t> radices;
  for (int64_t radix = usual_radix; radix > 1; --radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  for (int64_t radix = usual_radix + 1; radix <= max_radix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  if (length > 1 || radices.empty()) radices.push_back(length);
  return radices;
}

// As lines: e^(2πi × turns(k)), for each k.
Array phasors(Recorder& recorder, int64_t count, FunctionRef<double(int64_t)> turns) {
  std::vector<float> parts;
  for (int64_t k = 0; k < count; ++k) {
    const double angle = 2 * std::numbers::pi * turns(k);
    parts.insert(parts.end(),
                 {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
  }
  return recorder.constant(Tensor::view(parts.data(), {1, count, 1, 2}));
}

void multiply_complex(Recorder& recorder, const Array& a, const Array& b, const Array& out) {
  const auto real = [](const Array& array) { return array.picked(array.rank() - 1, 0); };
  const Walk walk({real(out), real(a), real(b)}, 1);
  recorder.launch({"fourier", "complex_multiply"}, walk.items, walk, out, a, b, out.strides.back(),
                  a.strides.back(), b.strides.back(), a.shape.back() == 1);
}

// Of lines [outer, length, inner, parts]. `sign` is that of the exponent.
void stockham(Recorder& recorder, const Array& given, const Array& out, double sign,
              double factor) {
  Array x = given;
  const int64_t length = x.shape[1];
  const Array roots = phasors(recorder, length, [&](int64_t k) {
    return sign * static_cast<double>(k) / static_cast<double>(length);
  });
  std::array<Array, 2> spare;
  int64_t done = 1;
  for (const int64_t radix : radices_of(length)) {
    const bool last = done * radix == length;
    if (!last && !spare[0].present()) spare[0] = recorder.temporary({DataType::f32, out.shape});
    const Array result = last ? out : spare[0];
    recorder.launch({"fourier", "fourier_pass"}, out.elements() / 2, x, result, Plain{roots},
                    static_cast<int32_t>(radix), done, static_cast<float>(last ? factor : 1));
    x = result;
    std::swap(spare[0], spare[1]);
    done *= radix;
  }
}

// Bluestein's algorithm: any transform is a convolution with a chirp, which may be of a better
// length.
void bluestein(Recorder& recorder, const Array& x, const Array& out, double sign, double factor) {
  const int64_t length = x.shape[1];
  const int64_t padded = ops::smooth_length(2 * length - 1);
  const auto turns = [&](int64_t k) {
    return sign * static_cast<double>(k * k % (2 * length)) / static_cast<double>(2 * length);
  };
  const Array chirp = phasors(recorder, length, turns);
  // The middle of the filter reaches no output that is kept.
  const Array filter =
      phasors(recorder, padded, [&](int64_t k) { return -turns(std::min(k, padded - k)); });
  const Array spectrum = recorder.temporary(filter);
  stockham(recorder, filter, spectrum, -1, factor / static_cast<double>(padded));

  const TensorInfo form(DataType::f32, {x.shape[0], padded, x.shape[2], 2});
  const Array signal = recorder.temporary(form);
  const Array transformed = recorder.temporary(form);
  fill(recorder, signal.sliced(1, length, padded));
  multiply_complex(recorder, x, chirp, signal.sliced(1, 0, length));
  stockham(recorder, signal, transformed, -1, 1);
  multiply_complex(recorder, transformed, spectrum, transformed);
  stockham(recorder, transformed, signal, 1, 1);
  multiply_complex(recorder, signal.sliced(1, 0, length), chirp, out);
}

void record_fft(Recorder& recorder, const Fft& op) {
  const Array x = recorder.input(0);
  const int axis = resolve_axis(op.axis, x.rank());
  const int64_t length = x.shape[axis];
  const auto lines = [&](int64_t parts) {
    return Shape{x.shape.slice(0, axis).product(), length,
                 x.shape.slice(axis + 1, x.rank() - 1).product(), parts};
  };
  (radices_of(length).back() > max_radix ? bluestein : stockham)(
      recorder, reshaped(recorder, x, lines(x.shape.back())),
      reshaped_result(recorder, recorder.output(), lines(2)), op.inverse ? 1 : -1,
      op.inverse ? 1 / static_cast<double>(length) : 1);
}

void record_complex_multiply(Recorder& recorder, const ComplexMultiply& /*op*/) {
  const Array a = recorder.input(0);
  multiply_complex(recorder, a, recorder.input(1), recorder.output());
}

}  // namespace

Implementations fourier_implementations() {
  return {recorded<Fft, record_fft>("stockham"),
          recorded<ComplexMultiply, record_complex_multiply>("elementwise")};
}

}  // namespace foveal::opencl
