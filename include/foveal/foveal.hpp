#pragma once

// The whole library, except for file formats, which are in foveal/io.hpp.

#include "foveal/graph.hpp"
#include "foveal/model.hpp"
#include "foveal/operator.hpp"
#include "foveal/ops/convolution.hpp"
#include "foveal/ops/detection.hpp"
#include "foveal/ops/elementwise.hpp"
#include "foveal/ops/keypoints.hpp"
#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/normalization.hpp"
#include "foveal/ops/pad.hpp"
#include "foveal/ops/pooling.hpp"
#include "foveal/ops/prepare_image.hpp"
#include "foveal/ops/prior_box.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "foveal/ops/reduction.hpp"
#include "foveal/ops/resize.hpp"
#include "foveal/ops/roi_align.hpp"
#include "foveal/ops/softmax.hpp"
#include "foveal/vision.hpp"
