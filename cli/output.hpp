#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "foveal/foveal.hpp"

namespace foveal::cli {

using Json = nlohmann::ordered_json;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorKind::invalid, fmt::format(format, std::forward<Args>(args)...));
}

// With control characters spelled out, so that a name from a file cannot drive the terminal.
std::string printable(std::string_view text);

std::string json_text(const Json& json);
void print_json(const Json& json);
Json to_json(const Shape& shape);
void print_error(std::string_view message);

// Columns are as wide as their cells. `alignment` has an 'l' or an 'r' for each.
void print_table(std::string_view alignment, const std::vector<std::vector<std::string>>& rows);

}  // namespace foveal::cli
