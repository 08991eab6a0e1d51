#include "output.hpp"

namespace foveal::cli {

std::string printable(std::string_view text) {
  std::string safe;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = [&](size_t at) {
      return at < text.size() ? static_cast<uint8_t>(text[at]) : 0;
    };
    // Terminals obey U+0080 to U+009F too.
    const auto begins_control = [&](size_t at) {
      return byte(at) == 0xc2 && byte(at + 1) >> 5 == 4;
    };
    const bool is_control =
        byte(i) < 0x20 || byte(i) == 0x7f || begins_control(i) || begins_control(i - 1);
    safe += is_control ? fmt::format("\\x{:02x}", byte(i)) : std::string(1, text[i]);
  }
  return safe;
}

std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void print_json(const Json& json) { fmt::print("{}", json_text(json)); }

Json to_json(const Shape& shape) {
  Json sizes = Json::array();
  for (const int64_t size : shape) sizes.push_back(size == any_size ? Json() : Json(size));
  return sizes;
}

void print_error(std::string_view message) {
  fmt::print(stderr, "foveal: {}\n", printable(message));
}

void print_table(std::string_view alignment, const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], printable(row[i]).size());
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string gap(widths[i] - cell.size(), ' ');
      line += (alignment[i] == 'r' ? gap + cell : cell + gap) + "  ";
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace foveal::cli
