#include "harness/environment.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace foveal::test {

std::filesystem::path source_path(const std::string& name) {
  return std::filesystem::path(FOVEAL_SOURCE_DIR) / name;
}

std::filesystem::path data_path(const std::string& name) {
  const char* folder = std::getenv("FOVEAL_TEST_DATA");
  return (folder != nullptr ? folder : source_path("../shared/data")) / name;
}

bool has_opencl() { return list_devices().size() > 2; }

bool skips_are_failures() { return std::getenv("FOVEAL_NO_SKIPS") != nullptr; }

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "foveal-test-XXXXXX";
  path_ = mkdtemp(pattern.data());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(const std::string& name,
                                             std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

testing::AssertionResult fails_with(ErrorKind kind, std::string_view words,
                                    FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() == kind &&
        std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "the error was of kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "there was no error";
}

}  // namespace foveal::test
