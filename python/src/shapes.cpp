// Contours and what is measured of them.

#include "function.hpp"

namespace foveal::python {

void bind_shapes(nb::module_& /*module*/) {}

}  // namespace foveal::python
