#include "cpu/kernels/complex.hpp"

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {

namespace {

void multiply(const float* a, const float* b, float* out, int64_t pairs) {
  for_each_vector(2 * pairs, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats x = load(a + i, count);
    const Floats y = load(b + i, count);
    const Floats crossed = hn::Reverse2(floats, x) * hn::DupOdd(y);
    store(hn::MulAdd(x, hn::DupEven(y), hn::OddEven(crossed, hn::Neg(crossed))), out + i, count);
  });
}

constexpr ComplexKernels table = {multiply};

}  // namespace

template <Isa isa>
const ComplexKernels& ComplexKernels::compiled() {
  return table;
}
template const ComplexKernels& ComplexKernels::compiled<this_isa>();

}  // namespace foveal::cpu
