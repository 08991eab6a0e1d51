// The quantizer.

#include "function.hpp"

namespace foveal::python {

void bind_quantizer(nb::module_& /*module*/) {}

}  // namespace foveal::python
