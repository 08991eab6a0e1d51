#pragma once

#include <map>

#include "commands.hpp"
#include "foveal/io.hpp"

namespace foveal::cli {

// Where the picture that is made from each input goes: a file, a folder or stdout. All is checked
// before any work is done. None may replace a picture that is read, or another that is made.
class PictureOutput {
 public:
  // Where a folder is allowed, each name in it ends in `suffix`. If the picture takes stdout,
  // whatever the command prints goes to stderr.
  PictureOutput(const Arguments& arguments, const std::vector<std::filesystem::path>& inputs,
                std::optional<std::string_view> suffix = {});

  bool is_wanted() const { return !targets_.empty(); }
  // Threads may call it at once.
  void write(const std::filesystem::path& input, const Tensor& picture) const;

 private:
  struct Target {
    std::filesystem::path path;
    io::WriteImage options;
  };

  void name_in_folder(const Arguments& arguments, const std::vector<std::filesystem::path>& inputs,
                      std::string_view suffix);
  void take_stdout();

  std::map<std::filesystem::path, Target> targets_;
  std::unique_ptr<FILE, int (*)(FILE*)> stream_{nullptr, std::fclose};
};

}  // namespace foveal::cli
