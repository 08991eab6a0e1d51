#include "core/mapped_file.hpp"
#include "foveal/io.hpp"

namespace foveal::io {

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  return in_context(path.string(), [&] {
    const MappedFile file(path);
    std::string_view text = file.content();
    if (text.find('\0') != std::string_view::npos) {
      invalid("this is not UTF-8 text: if it is UTF-16, save it as UTF-8");
    }
    if (constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
        text.starts_with(byte_order_mark)) {
      text.remove_prefix(byte_order_mark.size());
    }
    std::vector<std::string> labels;
    while (!text.empty()) {
      std::string_view line = text.substr(0, text.find_first_of("\r\n"));
      text.remove_prefix(line.size());
      text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
      line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
      labels.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
    }
    while (!labels.empty() && labels.back().empty()) labels.pop_back();
    if (labels.empty()) invalid("the file holds no labels");
    return labels;
  });
}

}  // namespace foveal::io
