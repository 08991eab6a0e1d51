#include "overlay.hpp"

#include <cmath>

#include "pictures.hpp"

namespace foveal::cli {

namespace {

using vision::PixelPoint;

constexpr int ink_black = 0;

Tensor rgb_copy(const Tensor& picture) {
  using vision::ColorFormat;
  return vision::convert_color(
      picture.type() == DataType::u8 ? picture : vision::convert_depth(picture, to_bytes),
      {picture.rank() == 2 ? ColorFormat::gray : ColorFormat::rgb, ColorFormat::rgb});
}

double longer_side(const Tensor& picture) {
  return static_cast<double>(std::max(picture.shape()[0], picture.shape()[1]));
}

vision::Stroke reaching(int pixels, bool antialias = true) {
  return {std::clamp(2 * pixels, 1, 1000), antialias};
}

// Calls `draw` for the dark edge, and then for the colour within it.
template <class Draw>
void with_dark_edge(int reach, const vision::Color& colour, const Draw& draw) {
  draw(ink_black, reach + 1 + reach / 3);
  draw(colour, reach);
}

bool overlap(const Overlay::Box& a, const Overlay::Box& b) {
  return a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom;
}

double padding_for(const vision::TextStyle& text) { return std::round(text.size / 4); }

}  // namespace

vision::Color colour_number(int64_t index) {
  // Steps of the golden angle spread any number of hues evenly. All are light enough for black
  // text.
  const double hue = 6 * std::fmod(0.618034 * std::abs(static_cast<double>(index)) + 0.72, 1.0);
  const auto channel = [&](double centre) {
    const double distance = std::abs(std::remainder(hue - centre, 6));
    return std::lerp(centre == 2 ? 100.0 : 40.0, 255.0, std::clamp(2 - distance, 0.0, 1.0));
  };
  return {channel(0), channel(2), channel(4)};
}

Overlay::Overlay(const Tensor& picture)
    : picture_(rgb_copy(picture)),
      reach_(static_cast<int>(std::clamp(longer_side(picture) / 700 + 0.25, 0.0, 100.0))),
      text_{std::clamp(std::round(longer_side(picture) / 50), 13.0, 500.0)} {}

void Overlay::box(const Box& box, const vision::Color& colour) const {
  with_dark_edge(std::max(reach_, 1), colour, [&](const vision::Color& ink, int reach) {
    vision::draw_rectangle(picture_, {box.left, box.top}, {box.right, box.bottom}, ink,
                           reaching(reach, false));
  });
}

void Overlay::region(const Tensor& mask, const vision::Color& colour, double opacity) const {
  vision::draw_mask(picture_, mask, colour, opacity);
  // The border lies within the region, so that a neighbour's does not cover it.
  const auto draw_border = [&](const vision::Color& ink, int64_t width) {
    const vision::RankFilter erode{vision::RankKind::minimum, {2 * width + 1, 2 * width + 1}};
    vision::draw_mask(picture_, binary(mask, compute(erode, {mask})[0], {BinaryKind::not_equal}),
                      ink, 1);
  };
  const int64_t edge = 1 + reach_ / 3;
  draw_border(colour, edge + reach_ + 1);
  draw_border(ink_black, edge);
}

void Overlay::dot(PixelPoint centre, const vision::Color& colour) const {
  with_dark_edge(reach_ + 1, colour, [&](const vision::Color& ink, int radius) {
    vision::draw_circle(picture_, centre, radius, ink, {vision::filled, true});
  });
}

void Overlay::rings(const std::vector<PixelPoint>& centres, const vision::Color& colour) const {
  with_dark_edge(reach_, colour, [&](const vision::Color& ink, int reach) {
    for (const PixelPoint centre : centres) {
      vision::draw_circle(picture_, centre, 4 * (reach_ + 1), ink, reaching(reach));
    }
  });
}

void Overlay::arrows(const std::vector<Arrow>& arrows, const vision::Color& colour) const {
  const double width = reach_ + 1;
  with_dark_edge(reach_, colour, [&](const vision::Color& ink, int reach) {
    for (const auto& [from, to] : arrows) {
      // A solid head of one size, unless the arrow is too short for it.
      const double length = std::hypot(to.x - from.x, to.y - from.y);
      const double share = 5 * width / std::max(length, 8 * width);
      const double x = (from.x - to.x) * share;
      const double y = (from.y - to.y) * share;
      constexpr double spread = 0.45;
      const Tensor head =
          Tensor::from<double>({to.x, to.y, to.x + x - spread * y, to.y + y + spread * x,
                                to.x + x + spread * y, to.y + y - spread * x},
                               {3, 2});
      vision::draw_line(picture_, from, {to.x + x, to.y + y}, ink, reaching(reach));
      vision::draw_polygon(picture_, head, ink, {vision::filled, true});
      if (reach > reach_) vision::draw_polygon(picture_, head, ink, reaching(reach - reach_));
    }
  });
}

Overlay::Box Overlay::patch_for(std::string_view text) const {
  const vision::TextExtent extent = vision::measure_text(text, text_);
  return {0, 0, static_cast<double>(extent.width) + 2 * padding_for(text_),
          static_cast<double>(extent.ascent + extent.descent + 1)};
}

bool Overlay::try_caption(const Box& patch, PixelPoint place, std::string_view text,
                          const vision::Color& colour) {
  const auto inside = [&](double start, double length, int axis) {
    return std::max(
        std::min(std::round(start), static_cast<double>(picture_.shape()[axis]) - 1 - length), 0.0);
  };
  const double left = inside(place.x, patch.right, 1);
  const double top = inside(place.y, patch.bottom, 0);
  const Box moved{left, top, left + patch.right, top + patch.bottom};
  if (std::ranges::any_of(captions_, [&](const Box& other) { return overlap(moved, other); })) {
    return false;
  }
  captions_.push_back(moved);
  vision::draw_rectangle(picture_, {left, top}, {moved.right, moved.bottom}, colour,
                         {vision::filled});
  vision::draw_rectangle(picture_, {left, top}, {moved.right, moved.bottom}, ink_black);
  const auto ascent = static_cast<double>(vision::measure_text({}, text_).ascent);
  vision::draw_text(picture_, text, {left + padding_for(text_), top + ascent + 1}, ink_black,
                    text_);
  return true;
}

void Overlay::caption(const Box& box, std::string_view text, const vision::Color& colour) {
  const Box patch = patch_for(text);
  const double edge = std::max(reach_, 1) + 1;
  // Above the box is best, then within it, and then below.
  const double within = std::max(box.top - patch.bottom, 0.0) + patch.bottom + 1;
  for (const double top :
       {box.top - patch.bottom, within, box.bottom - patch.bottom - 1, box.bottom}) {
    for (const double left : {box.left - edge, box.right + edge - patch.right}) {
      if (try_caption(patch, {left, top}, text, colour)) return;
    }
  }
}

void Overlay::legend(std::string_view text, const vision::Color& colour) {
  const double margin = padding_for(text_);
  try_caption(patch_for(text),
              {margin, captions_.empty() ? margin : captions_.back().bottom + margin}, text,
              colour);
}

}  // namespace foveal::cli
