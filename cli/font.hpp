#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace foveal::cli {

inline constexpr int64_t letter_height = 5;

// Text in small capitals, as columns of dots with the top in the lowest bit. A character that the
// font lacks becomes a question mark.
std::vector<uint8_t> columns_of(std::string_view text);

}  // namespace foveal::cli
