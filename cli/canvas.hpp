#pragma once

#include <array>

#include "foveal/foveal.hpp"

namespace foveal::cli {

using Colour = std::array<uint8_t, 3>;

// Distinct, bright colours, over and over.
Colour colour_number(int64_t index);

// Draws smooth strokes, which are as thick as the picture's size calls for.
class Canvas {
 public:
  struct Point {
    double x;
    double y;
  };

  // Draws on an RGB copy of a grey or RGB picture.
  explicit Canvas(const Tensor& picture);

  const Tensor& picture() const { return picture_; }
  void line(Point from, Point to, Colour colour) const;
  void box(Point from, Point to, Colour colour) const;
  void arrow(Point from, Point to, Colour colour) const;
  // Dark text on a patch of colour, above a point where there is room.
  void caption(Point corner, std::string_view text, Colour colour) const;
  void ring(Point centre, Colour colour) const;

 private:
  // Paints within a stroke's width of a shape, whose extent is `from` to `to`.
  void stroke(Point from, Point to, Colour colour, FunctionRef<double(Point)> distance) const;

  Tensor picture_;
  double width_;
};

// Refuses an output that would overwrite an input.
void expect_other_file(const std::string& input, const std::string& output);

}  // namespace foveal::cli
