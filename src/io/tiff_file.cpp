#include "io/tiff_file.hpp"

#include <fcntl.h>
#include <array>
#include <cstdio>
#include <memory>

#include "core/errors.hpp"

namespace foveal::io {

namespace {

constexpr int tiff_message_handled = 1;

int keep_tiff_error(TIFF* /*tiff*/, void* kept, const char* /*module*/, const char* format,
                    va_list values) {
  if (std::string& complaint = *static_cast<std::string*>(kept); complaint.empty()) {
    std::array<char, 200> text{};
    std::vsnprintf(text.data(), text.size(), format, values);
    complaint = text.data();
  }
  return tiff_message_handled;
}

// Most warnings are about tags. The JPEG and fax codecs only warn where pixels are lost.
int keep_tiff_loss(TIFF* tiff, void* kept, const char* module, const char* format, va_list values) {
  std::string warning;
  keep_tiff_error(tiff, &warning, module, format, values);
  std::string& complaint = *static_cast<std::string*>(kept);
  for (const char* sign : {"Premature", "premature", "bad Huffman", "Line length mismatch"}) {
    if (complaint.empty() && warning.find(sign) != std::string::npos) complaint = warning;
  }
  return tiff_message_handled;
}

}  // namespace

TiffFile::TiffFile(std::string_view content) : content_(content) { open("r"); }

TiffFile::TiffFile() { open("w"); }

void TiffFile::open(const char* mode) {
  const auto read = [](thandle_t self, void* destination, tmsize_t count) -> tmsize_t {
    TiffFile& file = *static_cast<TiffFile*>(self);
    if (file.position_ >= file.content_.size()) return 0;
    const size_t copied =
        file.content_.copy(static_cast<char*>(destination), count, file.position_);
    file.position_ += copied;
    return static_cast<tmsize_t>(copied);
  };
  const auto write = [](thandle_t self, void* source, tmsize_t count) {
    TiffFile& file = *static_cast<TiffFile*>(self);
    file.written_.resize(std::max(file.written_.size(), file.position_ + count));
    std::copy_n(static_cast<const char*>(source), count, file.written_.data() + file.position_);
    file.position_ += count;
    file.content_ = file.written_;
    return count;
  };
  const auto seek = [](thandle_t self, toff_t offset, int whence) -> toff_t {
    TiffFile& file = *static_cast<TiffFile*>(self);
    if (whence != SEEK_CUR) file.position_ = whence == SEEK_END ? file.content_.size() : 0;
    return file.position_ += offset;
  };
  const auto close = [](thandle_t /*self*/) { return 0; };
  const auto size = [](thandle_t self) -> toff_t {
    return static_cast<TiffFile*>(self)->content_.size();
  };
  const auto map = [](thandle_t self, void** start, toff_t* bytes) {
    const std::string_view content = static_cast<TiffFile*>(self)->content_;
    *start = const_cast<char*>(content.data());
    *bytes = content.size();
    return 1;
  };
  const auto unmap = [](thandle_t /*self*/, void* /*start*/, toff_t /*bytes*/) {};

  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_tiff_error, &complaint_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_tiff_loss, &complaint_);
  tiff_ = TIFFClientOpenExt("TIFF", mode, this, read, write, seek, close, size, map, unmap,
                            options.get());
  if (tiff_ == nullptr) invalid("the TIFF is truncated or damaged: {}", complaint_);
  // It has passed over the tags that it complained of.
  complaint_.clear();
}

void TiffFile::check(bool succeeded) const {
  if (succeeded && complaint_.empty()) return;
  if (TIFFGetMode(tiff_) != O_RDONLY) unsupported("libtiff could not write it: {}", complaint_);
  invalid("the TIFF is damaged or of an unusual kind: {}",
          complaint_.empty() ? "its pixels cannot be decoded" : complaint_);
}

std::string TiffFile::finish() {
  check(TIFFFlush(tiff_) != 0);
  content_ = {};
  return std::move(written_);
}

}  // namespace foveal::io
