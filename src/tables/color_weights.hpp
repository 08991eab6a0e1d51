#pragma once

#include <array>

#include "foveal/vision/color.hpp"
#include "tables/parameters.hpp"

namespace foveal {

// What turns R, G and B into grey, Y, U and V.
struct RgbWeights {
  ChannelWeights gray;
  std::array<ChannelWeights, 3> yuv;
  std::array<float, 3> luma;

  RgbWeights(vision::ColorStandard standard, vision::ColorRange range, bool blue_first);
};

// The other way, with U as the first chroma value.
YuvWeights yuv_weights(vision::ColorStandard standard, vision::ColorRange range);

ColorSpaceMap color_space_map(const vision::ConvertColor& op, DataType type);

}  // namespace foveal
