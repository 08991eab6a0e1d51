#include "foveal/ops/random.hpp"

#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

void record_random_numbers(Recorder& recorder, const RandomNumbers& op) {
  const Array seed = recorder.input(0);
  const int64_t count = op.shape.product();
  recorder.launch({"random", "random_numbers"}, (count + 3) / 4,
                  reshaped_result(recorder, recorder.output(), {count}),
                  reshaped(recorder, seed, {seed.elements()}), static_cast<uint32_t>(op.stream),
                  op.distribution == Distribution::normal, op.offset, op.scale);
}

}  // namespace

Implementations random_implementations() {
  return {recorded<RandomNumbers, record_random_numbers>("philox")};
}

}  // namespace foveal::opencl
