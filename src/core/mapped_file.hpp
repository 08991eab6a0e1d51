#pragma once

// All inline, because the separate io library uses it too.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <string_view>
#include <system_error>

#include "core/errors.hpp"

namespace foveal {

// A file's content, read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path) {
    std::error_code error;
    size_ = std::filesystem::file_size(path, error);
    if (error) fail(ErrorKind::io, "cannot read the file: {}", error.message());
    if (size_ == 0) return;
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    data_ =
        descriptor < 0 ? MAP_FAILED : mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    error.assign(errno, std::generic_category());
    if (descriptor >= 0) close(descriptor);
    if (data_ == MAP_FAILED) fail(ErrorKind::io, "cannot read the file: {}", error.message());
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() {
    if (size_ > 0) munmap(data_, size_);
  }

  std::string_view content() const { return {static_cast<const char*>(data_), size_}; }

  // Stops the pages read so far from counting as this process's memory. They can still be read.
  void release_pages() const { madvise(data_, size_, MADV_DONTNEED); }

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace foveal
