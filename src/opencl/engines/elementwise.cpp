#include "opencl/engines/elementwise.hpp"

namespace foveal::opencl {

void transform(Recorder& recorder, const Unary& function, const Array& x, const Array& out) {
  const Walk walk({out, x});
  recorder.launch({"elementwise", "unary", elementwise_defines(x, out)}, walk.items, walk, out, x,
                  function);
}

void combine(Recorder& recorder, const Binary& function, const Array& a, const Array& b,
             const Array& out) {
  const Walk walk({out, a, b});
  recorder.launch({"elementwise", "binary", elementwise_defines(a, out)}, walk.items, walk, out, a,
                  b, function.kind, function.activation);
}

std::string elementwise_defines(const Array& x, const Array& out) {
  return number_define(x) + one_type_define({x.type, out.type});
}

}  // namespace foveal::opencl
