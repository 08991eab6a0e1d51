#include "foveal/ops/fourier.hpp"

#include <complex>
#include <numbers>

#include "reference/families.hpp"

namespace foveal::reference {

namespace {

std::complex<double> complex_at(const Array& x, Dims index) {
  index.end()[-1] = 0;
  const double real = x[index];
  index.end()[-1] = 1;
  return {real, x.shape.back() == 1 ? 0 : x[index]};
}

double part_of(std::complex<double> value, const Dims& index) {
  return index.back() == 0 ? value.real() : value.imag();
}

void run_fft(const Fft& op, const Call& call) {
  const Array x = call.read(0);
  const int axis = resolve_axis(op.axis, x.shape.size());
  const int64_t length = x.shape[axis];
  const double turn = (op.inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  call.write_each([&](const Dims& index) {
    std::complex<double> sum;
    Dims at = index;
    for (at[axis] = 0; at[axis] < length; ++at[axis]) {
      sum += complex_at(x, at) *
             std::polar(1.0, turn * static_cast<double>(at[axis] * index[axis] % length));
    }
    return part_of(sum, index) / (op.inverse ? static_cast<double>(length) : 1);
  });
}

void run_complex_multiply(const ComplexMultiply& /*op*/, const Call& call) {
  const Array a = call.read(0);
  const Array b = call.read(1);
  call.write_each([&](const Dims& index) {
    return part_of(complex_at(a, index) * complex_at(b, index), index);
  });
}

}  // namespace

Implementations fourier_references() {
  return {meaning<Fft, run_fft>(), meaning<ComplexMultiply, run_complex_multiply>()};
}

}  // namespace foveal::reference
