#pragma once

#include "core/kernel.hpp"
#include "tables/parameters.hpp"

namespace foveal {

// For any function of foveal/vision/pixels.hpp but Lookup.
PixelMap pixel_map_of(const Request& request);

}  // namespace foveal
