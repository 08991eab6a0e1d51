#pragma once

#include "opencl/recorder.hpp"

namespace foveal::opencl {

Implementations elementwise_implementations();
Implementations fourier_implementations();
Implementations greedy_implementations();
Implementations indexing_implementations();
Implementations movement_implementations();
Implementations normalization_implementations();
Implementations pad_implementations();
Implementations prior_box_implementations();
Implementations product_implementations();
Implementations quantized_implementations();
Implementations recurrent_implementations();
Implementations reduction_implementations();
Implementations region_implementations();
Implementations resize_implementations();
Implementations selection_implementations();
Implementations sliding_implementations();
Implementations softmax_implementations();

// Those of vision/.
Implementations color_implementations();
Implementations feature_implementations();
Implementations filter_implementations();
Implementations pixel_implementations();
Implementations statistics_implementations();
Implementations flow_implementations();
Implementations hog_implementations();
Implementations warp_implementations();

}  // namespace foveal::opencl
