// Sets text in lines.

#include <bit>
#include <cmath>

#include "core/errors.hpp"
#include "drawing/brush.hpp"
#include "drawing/face.hpp"

namespace foveal::vision {

namespace {

using drawing::Face;

// A byte that begins no valid character is U+FFFD.
char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  text.remove_prefix(1);
  const int length = std::countl_one(lead);
  if (length == 0) return lead;
  constexpr char32_t replacement = 0xfffd;
  if (length == 1 || length > 4) return replacement;
  char32_t character = lead & 0x7f >> length;
  for (int i = 1; i < length; ++i) {
    if (text.empty() || (text[0] & 0xc0) != 0x80) return replacement;
    character = character << 6 | (text[0] & 0x3f);
    text.remove_prefix(1);
  }
  constexpr std::array<char32_t, 3> least = {0x80, 0x800, 0x10000};
  return character < least[length - 2] || character > 0x10ffff ? replacement : character;
}

// Calls `place` with each glyph, and its pen's offset from the origin.
template <class Place>
TextExtent lay_out(Face& face, std::string_view text, double size, const Place& place) {
  expect(size >= 1 && size <= 2048, "size", "1 to 2048 pixels", size);
  const auto whole = [](double length) { return static_cast<int64_t>(std::ceil(length)); };
  double pen = 0;
  double width = 0;
  int64_t baseline = 0;
  uint32_t previous = 0;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (character == '\n' || character == '\r') {
      if (character == '\r' && text.starts_with('\n')) text.remove_prefix(1);
      baseline += whole(face.line_spacing() * size);
      pen = previous = 0;
      continue;
    }
    constexpr int spaces_per_tab = 4;
    const Face::Glyph glyph = face.glyph(character == '\t' ? ' ' : character);
    if (previous != 0) pen += face.kerning(previous, glyph.index) * size;
    place(glyph.index, pen, baseline);
    pen += glyph.advance * size * (character == '\t' ? spaces_per_tab : 1);
    width = std::max(width, pen);
    previous = glyph.index;
  }
  return {whole(width), whole(face.ascent() * size), baseline + whole(face.descent() * size)};
}

void stamp(const drawing::Brush& brush, const Face::Bitmap& bitmap, int64_t left, int64_t top) {
  const int64_t x = std::max<int64_t>(left, 0);
  const int64_t y = std::max<int64_t>(top, 0);
  const Size2D visible{std::min(top + bitmap.size.height, brush.height()) - y,
                       std::min(left + bitmap.size.width, brush.width()) - x};
  if (visible.height <= 0 || visible.width <= 0) return;
  brush.stamp(y, x, visible, &bitmap.coverage[(y - top) * bitmap.size.width + x - left],
              bitmap.size.width);
}

}  // namespace

void draw_text(const Tensor& image, std::string_view text, PixelPoint origin, const Color& color,
               const TextStyle& style) {
  drawing::expect_in_reach("origin", origin);
  const drawing::Brush brush(image, color);
  Face& face = Face::of(style.font);
  const double reach = face.reach() * style.size + 2;
  const auto is_near = [&](int64_t place, int64_t size) {
    return static_cast<double>(std::max(-place, place - size)) < reach;
  };
  const int64_t first_baseline = std::llrint(origin.y);
  lay_out(face, text, style.size, [&](uint32_t glyph, double pen, int64_t baseline) {
    const int64_t steps = std::llrint((origin.x + pen) * drawing::subpixel_steps);
    const int subpixel = static_cast<int>(steps & (drawing::subpixel_steps - 1));
    const int64_t x = (steps - subpixel) / drawing::subpixel_steps;
    const int64_t y = first_baseline + baseline;
    if (!is_near(x, brush.width()) || !is_near(y, brush.height())) return;
    const Face::Bitmap& bitmap = face.bitmap(glyph, style.size, subpixel);
    stamp(brush, bitmap, x + bitmap.left, y - bitmap.top);
  });
}

TextExtent measure_text(std::string_view text, const TextStyle& style) {
  return lay_out(Face::of(style.font), text, style.size, [](uint32_t, double, int64_t) {});
}

}  // namespace foveal::vision
