#include <fstream>
#include <map>
#include <regex>
#include <set>

#include "harness/environment.hpp"

namespace foveal::test {

namespace {

// What each folder may include, besides itself and the public headers.
const std::map<std::string, std::vector<std::string>> lower_layers = {
    {"include/foveal", {}},
    {"src/core", {}},
    {"src/ops", {"core"}},
    {"src/reference", {"core", "ops"}},
    {"src/tables", {"core", "ops"}},
    {"src/cpu/kernels", {"tables"}},
    {"src/cpu", {"core", "ops", "tables"}},
    {"src/opencl", {"core", "ops", "tables"}},
    {"src/runtime", {"core", "ops", "reference", "cpu", "opencl"}},
    {"src/graph", {"core", "ops", "runtime"}},
    {"src/import", {"core", "ops", "graph"}},
    {"src/geometry", {"core", "ops"}},
    {"src/shapes", {"core", "ops", "cpu"}},
    {"src/quantize", {"core", "ops", "runtime", "graph", "import"}},
    {"src/c", {"core"}},
    {"src/io", {"core"}},
    {"src/drawing", {"core"}},
    {"cli", {}},
    {"examples", {}},
};

const std::set<std::string> source_extensions = {".c", ".h", ".cpp", ".hpp"};

std::vector<std::string> includes_of(const std::filesystem::path& file) {
  std::vector<std::string> paths;
  std::ifstream text(file);
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("#include \"")) paths.push_back(line.substr(10, line.rfind('"') - 10));
  }
  return paths;
}

TEST(Layers, IncludesPointDownwards) {
  int checked = 0;
  for (const auto& [folder, lower] : lower_layers) {
    std::vector<std::string> allowed = lower;
    allowed.emplace_back("foveal");
    if (folder.starts_with("src/")) allowed.push_back(folder.substr(4));
    for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path(folder))) {
      if (!source_extensions.contains(entry.path().extension())) continue;
      for (const std::string& path : includes_of(entry.path())) {
        const bool listed =
            std::any_of(allowed.begin(), allowed.end(),
                        [&](const std::string& layer) { return path.starts_with(layer + "/"); });
        EXPECT_TRUE(listed || path.find('/') == std::string::npos)
            << entry.path() << " includes " << path;
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 100);
}

// See core/fork.hpp. OpenCL cannot be used after a fork anyway.
TEST(Layers, NoLockCanStayHeldInTheChildOfAFork) {
  const std::regex lock(R"(^ +static (const|auto)\b[^(]*[={]|std::\w*mutex\b|call_once)");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("src"))) {
    const std::string name = entry.path().lexically_relative(source_path("src"));
    if (!entry.is_regular_file() || name.starts_with("opencl") || name == "core/fork.hpp") continue;
    std::ifstream text(entry.path());
    for (std::string line; std::getline(text, line);) {
      const bool may_match =
          line.find("static ") != std::string::npos || line.find("std::") != std::string::npos;
      EXPECT_FALSE(may_match && std::regex_search(line, lock)) << name << ": " << line;
    }
  }
}

}  // namespace

}  // namespace foveal::test
