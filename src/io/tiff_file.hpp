#pragma once

#include <tiffio.h>
#include <string>
#include <string_view>

namespace foveal::io {

// libtiff on memory. Its messages become errors, and none is printed.
class TiffFile {
 public:
  // For reading the first picture.
  explicit TiffFile(std::string_view content);
  // For writing.
  TiffFile();
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() { TIFFCleanup(tiff_); }

  TIFF* get() const { return tiff_; }

  // A tag's value, TIFF's default for it, or else `absent`. T must be the tag's own type.
  template <class T>
  T field(uint32_t tag, T absent = 0) const {
    TIFFGetFieldDefaulted(tiff_, tag, &absent);
    return absent;
  }

  // Throws if a call has failed, or if a codec has made up for lost data.
  void check(bool succeeded) const;
  // Ends the writing.
  std::string finish();

 private:
  void open(const char* mode);

  std::string_view content_;
  std::string written_;
  uint64_t position_ = 0;
  std::string complaint_;
  TIFF* tiff_ = nullptr;
};

}  // namespace foveal::io
