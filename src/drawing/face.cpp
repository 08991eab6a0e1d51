#include "drawing/face.hpp"

#include FT_ADVANCES_H

#include <cmath>
#include <list>

#include "core/mapped_file.hpp"
#include "core/wrong_files.hpp"

// See cmake/Io.cmake.
extern "C" const char foveal_font_begin[];
extern "C" const char foveal_font_end[];

namespace foveal::drawing {

namespace {

// What a thread keeps.
constexpr size_t max_open_faces = 8;
constexpr size_t max_bitmap_bytes = size_t{4} << 20;

// FreeType's 26.6 format.
constexpr int units_per_pixel = 64;

void expect_sound_font(FT_Error error) {
  if (error == FT_Err_Unknown_File_Format) invalid("this is not a TrueType or OpenType font");
  if (error != 0) invalid("the font is damaged: FreeType's error {}", error);
}

}  // namespace

Face& Face::of(const vision::Font& font) {
  // The most recent comes first.
  thread_local std::list<Face> faces;
  const auto found = std::ranges::find(faces, font.content(),
                                       [](const Face& face) { return face.font_.content(); });
  if (found != faces.end()) {
    faces.splice(faces.begin(), faces, found);
  } else {
    faces.emplace_front(font);
    if (faces.size() > max_open_faces) faces.pop_back();
  }
  return faces.front();
}

Face::Face(const vision::Font& font) : font_(font) {
  FT_Library library = nullptr;
  if (FT_Init_FreeType(&library) != 0) throw std::bad_alloc();
  library_.reset(library);
  const auto built_in_bytes =
      reinterpret_cast<uintptr_t>(foveal_font_end) - reinterpret_cast<uintptr_t>(foveal_font_begin);
  const std::string_view content = font.content()
                                       ? std::string_view(*font.content())
                                       : std::string_view(foveal_font_begin, built_in_bytes);
  expect_sound_font(FT_New_Memory_Face(library, reinterpret_cast<const FT_Byte*>(content.data()),
                                       std::ssize(content), 0, &face_));
  if (!FT_IS_SCALABLE(face_) || face_->units_per_EM == 0) unsupported("the font has no outlines");
  em_per_unit_ = 1.0 / face_->units_per_EM;
}

double Face::reach() const {
  const FT_BBox& box = face_->bbox;
  return static_cast<double>(std::max({-box.xMin, box.xMax, -box.yMin, box.yMax})) * em_per_unit_;
}

Face::Glyph Face::glyph(char32_t character) {
  if (const auto known = glyphs_.find(character); known != glyphs_.end()) return known->second;
  const uint32_t index = FT_Get_Char_Index(face_, character);
  FT_Fixed advance = 0;
  expect_sound_font(FT_Get_Advance(face_, index, FT_LOAD_NO_SCALE, &advance));
  return glyphs_[character] = {index, static_cast<double>(advance) * em_per_unit_};
}

double Face::kerning(uint32_t left, uint32_t right) const {
  FT_Vector shift{};
  FT_Get_Kerning(face_, left, right, FT_KERNING_UNSCALED, &shift);
  return static_cast<double>(shift.x) * em_per_unit_;
}

const Face::Bitmap& Face::bitmap(uint32_t index, double size, int subpixel) {
  const FT_F26Dot6 fixed_size = std::lrint(size * units_per_pixel);
  const uint64_t key = static_cast<uint64_t>(fixed_size * subpixel_steps + subpixel) << 32 | index;
  if (const auto known = bitmaps_.find(key); known != bitmaps_.end()) return known->second;
  if (bitmap_bytes_ > max_bitmap_bytes) {
    bitmaps_.clear();
    bitmap_bytes_ = 0;
  }
  const Bitmap& made = bitmaps_[key] = render(index, fixed_size, subpixel);
  bitmap_bytes_ += sizeof made + made.coverage.size();
  return made;
}

Face::Bitmap Face::render(uint32_t index, FT_F26Dot6 size, int subpixel) {
  // At 72 to the inch, a point is a pixel.
  if (size != current_size_) expect_sound_font(FT_Set_Char_Size(face_, 0, size, 72, 72));
  current_size_ = size;
  FT_Vector shift{subpixel * units_per_pixel / subpixel_steps, 0};
  FT_Set_Transform(face_, nullptr, &shift);
  // Light hinting fits heights to whole pixels, and leaves widths alone.
  expect_sound_font(
      FT_Load_Glyph(face_, index, FT_LOAD_RENDER | FT_LOAD_NO_BITMAP | FT_LOAD_TARGET_LIGHT));
  const FT_Bitmap& drawn = face_->glyph->bitmap;
  Bitmap bitmap{face_->glyph->bitmap_left, face_->glyph->bitmap_top, {drawn.rows, drawn.width}, {}};
  for (int64_t y = 0; y < bitmap.size.height && drawn.width > 0; ++y) {
    const uint8_t* row = drawn.buffer + y * drawn.pitch;
    bitmap.coverage.insert(bitmap.coverage.end(), row, row + drawn.width);
  }
  return bitmap;
}

}  // namespace foveal::drawing

foveal::vision::Font::Font(const std::filesystem::path& path) {
  in_context(path.string(), [&] {
    content_ = std::make_shared<const std::string>(MappedFile(path).content());
    refuse_failed_download(*content_);
    drawing::Face::of(*this);
  });
}
