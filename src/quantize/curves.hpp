#pragma once

// A curve such as SiLU is fastest as a table of bytes. But a table serves all channels, so they
// cannot be equalized on either side of it. Where that costs too much, the curve stays in float.

#include "quantize/statistics.hpp"

namespace foveal::quantizer {

// The outputs of those curves.
Names find_noisy_curves(const Workbench& bench, const Survey& survey, const Placement& placement,
                        const Statistics& statistics);

}  // namespace foveal::quantizer
