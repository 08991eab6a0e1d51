#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace foveal::opencl {

// Compiled programs on disk, one file each. A file holds its whole key and a checksum, so one that
// is damaged or foreign is only a miss. Nothing here throws.
class BinaryCache {
 public:
  // An empty path keeps nothing.
  explicit BinaryCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  bool is_enabled() const { return !folder_.empty(); }
  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;

  std::filesystem::path folder_;
};

// FNV-1a, in hexadecimal. Unlike std::hash, it is the same in every build.
std::string digest(std::string_view text);

}  // namespace foveal::opencl
