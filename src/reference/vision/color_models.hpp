#pragma once

#include "ops/vision/color.hpp"
#include "reference/vision/picture.hpp"

namespace foveal::reference {

// ConvertColor with HSV, Lab or a mosaic on one side.
void convert_color_model(const ops::FormatTraits& from, const ops::FormatTraits& to,
                         const Call& call);

}  // namespace foveal::reference
