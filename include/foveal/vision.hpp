#pragma once

// Classic vision, in the namespace foveal::vision. docs/vision.md is its manual.

#include "foveal/vision/camera.hpp"
#include "foveal/vision/color.hpp"
#include "foveal/vision/contours.hpp"
#include "foveal/vision/corners.hpp"
#include "foveal/vision/descriptors.hpp"
#include "foveal/vision/features.hpp"
#include "foveal/vision/filters.hpp"
#include "foveal/vision/flow.hpp"
#include "foveal/vision/geometry.hpp"
#include "foveal/vision/hog.hpp"
#include "foveal/vision/masks.hpp"
#include "foveal/vision/matrices.hpp"
#include "foveal/vision/pixels.hpp"
#include "foveal/vision/pyramids.hpp"
#include "foveal/vision/statistics.hpp"
#include "foveal/vision/templates.hpp"
#include "foveal/vision/thresholds.hpp"
