#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace foveal::opencl {

// The fastest settings for each piece of work that was tuned on one device. The file has a heading
// with its version, and then a line for each: the work, a tab, and its settings.
class TuningFile {
 public:
  // What is missing, damaged or of another version is not read.
  explicit TuningFile(std::filesystem::path path);

  std::optional<std::string> find(const std::string& work) const;
  // Keeps what other processes have added meanwhile. Throws if it cannot write.
  void save(const std::string& work, const std::string& settings);

 private:
  // False if there is a file, but not one of this version.
  bool read();

  std::filesystem::path path_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> entries_;
};

}  // namespace foveal::opencl
