#include "font.hpp"

#include <array>
#include <cctype>

namespace foveal::cli {

namespace {

constexpr std::string_view font_letters = "?ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%.,-_/'() ";

// Each letter ends at a bar.
// clang-format off
constexpr std::array<std::string_view, letter_height> dot_rows = {
    "## | ## |### | ###|### |####|####| ###|#  #|###|   #|#  #|#  |#   #|#  #| ## |### | ## |### | ###|###|#  #|#   #|#   #|#   #|# #|####|"
    "###| # |## |## |# #|###| ##|###|###|###|##  #| |  |   |   |  #|#| #|# |  |",
    "  #|#  #|#  #|#   |#  #|#   |#   |#   |#  #| # |   #|# # |#  |## ##|## #|#  #|#  #|#  #|#  #|#   | # |#  #|#   #|#   #| # # |# #|   #|"
    "# #|## |  #|  #|# #|#  |#  |  #|# #|# #|## # | |  |   |   |  #|#|# | #|  |",
    " # |####|### |#   |#  #|### |### |# ##|####| # |   #|##  |#  |# # #|# ##|#  #|### |#  #|### | ## | # |#  #| # # |# # #|  #  | # | ## |"
    "# #| # | # | # |###|## |###| # |###|###|  #  | |  |###|   | # | |# | #|  |",
    "   |#  #|#  #|#   |#  #|#   |#   |#  #|#  #| # |#  #|# # |#  |#   #|#  #|#  #|#   |# # |# # |   #| # |#  #| # # |## ##| # # | # |#   |"
    "# #| # |#  |  #|  #|  #|# #| # |# #|  #| # ##| | #|   |   |#  | |# | #|  |",
    " # |#  #|### | ###|### |####|#   | ###|#  #|###| ## |#  #|###|#   #|#  #| ## |#   | # #|#  #|### | # | ## |  #  |#   #|#   #| # |####|"
    "###|###|###|## |  #|## |###| # |###|## |#  ##|#|# |   |###|#  | | #|# |  |"};
// clang-format on

}  // namespace

std::vector<uint8_t> columns_of(std::string_view text) {
  std::vector<uint8_t> columns = {0};
  for (const unsigned char byte : text) {
    // The rest of a character in UTF-8.
    if ((byte & 0xC0) == 0x80) continue;
    const size_t number = font_letters.find(static_cast<char>(std::toupper(byte)));
    size_t place = 0;
    for (size_t i = 0; number != std::string_view::npos && i < number; ++i) {
      place = dot_rows[0].find('|', place) + 1;
    }
    for (; dot_rows[0][place] != '|'; ++place) {
      uint8_t& column = columns.emplace_back();
      for (size_t y = 0; y < dot_rows.size(); ++y) column |= dot_rows[y][place] == '#' ? 1 << y : 0;
    }
    columns.push_back(0);
  }
  return columns;
}

}  // namespace foveal::cli
