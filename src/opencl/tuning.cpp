#include "opencl/tuning.hpp"

#include "core/atomic_file.hpp"

namespace foveal::opencl {

namespace {

constexpr std::string_view tuning_heading = "foveal-tuning 1";

// Editors add byte-order marks, carriage returns and spaces.
std::string trimmed(std::string line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  line.erase(line.find_last_not_of(" \t\r") + 1);
  return line;
}

}  // namespace

TuningFile::TuningFile(std::filesystem::path path) : path_(std::move(path)) { read(); }

bool TuningFile::read() {
  std::ifstream file(path_);
  std::string line;
  if (!std::getline(file, line)) return true;
  if (trimmed(line) != tuning_heading) return false;
  while (std::getline(file, line)) {
    const size_t tab = line.find('\t');
    if (tab != std::string::npos) entries_[line.substr(0, tab)] = trimmed(line.substr(tab + 1));
  }
  return true;
}

std::optional<std::string> TuningFile::find(const std::string& work) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(work);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

void TuningFile::save(const std::string& work, const std::string& settings) {
  const std::scoped_lock lock(mutex_);
  if (!read()) {
    invalid("{}: it does not begin with \"{}\", so it is left as it is. Move it away to tune",
            path_.string(), tuning_heading);
  }
  entries_[work] = settings;
  if (path_.empty()) return;
  std::string text = fmt::format("{}\n", tuning_heading);
  for (const auto& entry : entries_) text += fmt::format("{}\t{}\n", entry.first, entry.second);
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  write_atomically(path_, text);
}

}  // namespace foveal::opencl
