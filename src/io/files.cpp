#include "core/atomic_file.hpp"
#include "foveal/io.hpp"

namespace foveal::io {

void write_file(const std::filesystem::path& path, std::string_view content) {
  write_atomically(path, content);
}

}  // namespace foveal::io
