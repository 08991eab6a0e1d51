#include "opencl/binary_cache.hpp"

#include "core/atomic_file.hpp"
#include "core/mapped_file.hpp"

namespace foveal::opencl {

namespace {

std::string heading(std::string_view key) {
  return fmt::format("foveal-program 1\n{}\n{}\n", key.size(), key);
}

}  // namespace

std::string digest(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

std::filesystem::path BinaryCache::path_of(std::string_view key) const {
  return folder_ / (digest(key) + ".program");
}

std::optional<std::string> BinaryCache::find(std::string_view key) const {
  if (!is_enabled()) return std::nullopt;
  try {
    const MappedFile file(path_of(key));
    std::string_view rest = file.content();
    const std::string expected = heading(key);
    const size_t checksum_size = digest("").size();
    if (!rest.starts_with(expected) || rest.size() <= expected.size() + checksum_size) {
      return std::nullopt;
    }
    rest.remove_prefix(expected.size());
    const std::string_view binary = rest.substr(checksum_size);
    return rest.starts_with(digest(binary)) ? std::optional(std::string(binary)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void BinaryCache::store(std::string_view key, std::string_view binary) const {
  std::error_code ignored;
  std::filesystem::create_directories(folder_, ignored);
  try {
    write_atomically(path_of(key), heading(key) + digest(binary) + std::string(binary));
  } catch (const Error&) {
    // The next process builds the program again.
  }
}

}  // namespace foveal::opencl
