// Lists of the elements that pass a test, in row order.
#pragma once

#include "opencl/recorder.hpp"

namespace foveal::opencl {

// The indices of the elements that are not 0, as far as they fit in `rows`, and their number.
void list_nonzero(Recorder& recorder, const Array& x, const Array& rows, const Array& count);

// Key points for the pixels whose u8 marks are at least `least`, as far as they fit, and their
// number. The others are zeros. The points may also be rows of a KeyPoint's first words, and then
// the others are not written.
void list_points(Recorder& recorder, const Array& marks, int64_t least, const Array& strengths,
                 const Array& points, const Array& count);

}  // namespace foveal::opencl
