// Matrices and points.

#include "function.hpp"

namespace foveal::python {

void bind_geometry(nb::module_& /*module*/) {}

}  // namespace foveal::python
