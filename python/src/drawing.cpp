// Drawing on images.

#include "function.hpp"

namespace foveal::python {

void bind_drawing(nb::module_& /*module*/) {}

}  // namespace foveal::python
