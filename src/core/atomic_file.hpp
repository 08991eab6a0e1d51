#pragma once

#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>

#include "core/errors.hpp"

namespace foveal {

// Readers see the old content or the new, whole. Inline, since two libraries use it.
inline void write_atomically(const std::filesystem::path& path, std::string_view content) {
  namespace fs = std::filesystem;
  static std::atomic<unsigned> next_number = 0;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  // Renaming would replace a device, a pipe or a link instead of writing to it.
  const bool special = fs::exists(status) && !fs::is_regular_file(status);
  const fs::path target = fs::is_regular_file(status) ? fs::canonical(path, error) : path;
  const fs::path written =
      special ? path : target.parent_path() / fmt::format(".foveal-{}-{}", getpid(), next_number++);

  std::ofstream file(written, std::ios::binary);
  if (file && fs::is_regular_file(status)) fs::permissions(written, status.permissions(), error);
  file.write(content.data(), std::ssize(content));
  file.close();
  error.assign(file ? 0 : errno, std::generic_category());
  if (!error && !special) fs::rename(written, target, error);
  if (!error) return;
  if (std::error_code ignored; !special) fs::remove(written, ignored);
  fail(ErrorKind::io, "{}: cannot write the file: {}", path.string(), error.message());
}

}  // namespace foveal
