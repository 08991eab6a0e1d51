#pragma once

// A font as FreeType has opened it, with the glyphs that it has drawn so far.

#include <ft2build.h>
#include FT_FREETYPE_H

#include <unordered_map>

#include "foveal/drawing.hpp"

namespace foveal::drawing {

// A glyph begins at one of so many places within a pixel, which keeps the spacing even.
inline constexpr int subpixel_steps = 4;

// Lengths are in ems.
class Face {
 public:
  struct Glyph {
    uint32_t index;
    double advance;
  };

  struct Bitmap {
    // From the pen to its first column, and up to its first row.
    int64_t left;
    int64_t top;
    Size2D size;
    std::vector<uint8_t> coverage;
  };

  // The calling thread's own, since a face serves one thread at a time. It lasts until the next
  // call.
  static Face& of(const vision::Font& font);

  explicit Face(const vision::Font& font);

  double ascent() const { return face_->ascender * em_per_unit_; }
  double descent() const { return -face_->descender * em_per_unit_; }
  double line_spacing() const { return face_->height * em_per_unit_; }
  // No glyph lies farther from the pen.
  double reach() const;

  Glyph glyph(char32_t character);
  double kerning(uint32_t left, uint32_t right) const;
  // It lasts until the next call. `size` is the em in pixels.
  const Bitmap& bitmap(uint32_t index, double size, int subpixel);

 private:
  Bitmap render(uint32_t index, FT_F26Dot6 size, int subpixel);

  vision::Font font_;
  std::unique_ptr<FT_LibraryRec_, decltype(&FT_Done_FreeType)> library_{nullptr, FT_Done_FreeType};
  // The library owns it.
  FT_Face face_ = nullptr;
  double em_per_unit_ = 0;
  FT_F26Dot6 current_size_ = 0;
  std::unordered_map<char32_t, Glyph> glyphs_;
  std::unordered_map<uint64_t, Bitmap> bitmaps_;
  size_t bitmap_bytes_ = 0;
};

}  // namespace foveal::drawing
