#pragma once

#include "foveal/drawing.hpp"
#include "foveal/foveal.hpp"

namespace foveal::cli {

// Bright colours, of which neighbours differ most.
vision::Color colour_number(int64_t index);

// Marks results on a picture, in sizes that suit it. Each mark is bright with a dark edge, so that
// it shows on any background.
class Overlay {
 public:
  struct Box {
    double left;
    double top;
    double right;
    double bottom;
  };
  struct Arrow {
    vision::PixelPoint from;
    vision::PixelPoint to;
  };

  // Draws on an RGB copy of a grey or RGB picture.
  explicit Overlay(const Tensor& picture);

  const Tensor& picture() const { return picture_; }
  // The length from which an arrow shows its direction well.
  double clear_length() const { return text_.size; }

  void box(const Box& box, const vision::Color& colour) const;
  // Where a u8 mask is not 0.
  void region(const Tensor& mask, const vision::Color& colour, double opacity) const;
  void dot(vision::PixelPoint centre, const vision::Color& colour) const;
  void rings(const std::vector<vision::PixelPoint>& centres, const vision::Color& colour) const;
  void arrows(const std::vector<Arrow>& arrows, const vision::Color& colour) const;

  // Text on a patch of colour, at a corner of the box that no other caption has taken. If there is
  // none, it is left out.
  void caption(const Box& box, std::string_view text, const vision::Color& colour);
  // The same, in the first free place down the picture's left edge.
  void legend(std::string_view text, const vision::Color& colour);

 private:
  // At the origin.
  Box patch_for(std::string_view text) const;
  // Moves the patch to this place, or as near as lies in the picture. Returns whether that was
  // free.
  bool try_caption(const Box& patch, vision::PixelPoint place, std::string_view text,
                   const vision::Color& colour);

  Tensor picture_;
  // How far a mark's bright part reaches from its middle, in pixels.
  int reach_;
  vision::TextStyle text_;
  std::vector<Box> captions_;
};

}  // namespace foveal::cli
