#include "opencl/engines/elementwise.hpp"

#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

void record_unary(Recorder& recorder, const Unary& op) {
  transform(recorder, op, recorder.input(0), recorder.output());
}

void record_binary(Recorder& recorder, const Binary& op) {
  const Array a = recorder.input(0);
  combine(recorder, op, a, recorder.input(1), recorder.output());
}

void record_select(Recorder& recorder, const Select& /*op*/) {
  const std::array arrays = {recorder.output(), recorder.input(0), recorder.input(1),
                             recorder.input(2)};
  const Walk walk({arrays[0], arrays[1], arrays[2], arrays[3]}, 1);
  recorder.launch({"copy", "choose"}, walk.items, walk, arrays[0], arrays[1], arrays[2], arrays[3]);
}

void record_cast(Recorder& recorder, const Cast& /*op*/) {
  copy(recorder, recorder.input(0), recorder.output(), true);
}

void record_bit_cast(Recorder& recorder, const BitCast& /*op*/) {
  copy(recorder, recorder.input(0).words(), recorder.output().words());
}

}  // namespace

Implementations elementwise_implementations() {
  return {recorded<Unary, record_unary>("elementwise", has_precision),
          recorded<Binary, record_binary>("elementwise", has_precision),
          recorded<Select, record_select>("elementwise"),
          recorded<Cast, record_cast>("elementwise", has_precision),
          recorded<BitCast, record_bit_cast>("copy")};
}

}  // namespace foveal::opencl
