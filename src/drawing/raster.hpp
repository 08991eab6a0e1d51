#pragma once

// Finds the pixels of lines, circles and polygons. Each takes time only for the part in the image.
// Without antialiasing, coordinates must be whole numbers.

#include <span>

#include "drawing/brush.hpp"

namespace foveal::drawing {

using Path = std::vector<vision::PixelPoint>;

void stroke_path(Brush& brush, std::span<const vision::PixelPoint> path, bool closed,
                 vision::Stroke stroke);
// With their outlines, by the even-odd rule.
void fill_paths(Brush& brush, std::span<const Path> paths, bool antialias);
void fill_box(Brush& brush, vision::PixelPoint corner, vision::PixelPoint opposite);
// Or fills it.
void stroke_circle(Brush& brush, vision::PixelPoint center, double radius, vision::Stroke stroke);

}  // namespace foveal::drawing
