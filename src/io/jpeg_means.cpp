#include "io/jpeg_means.hpp"

// Each of these needs the one before it.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
// clang-format on

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

namespace foveal::io {

namespace {

constexpr int lookahead = 12;
constexpr int max_code_bits = 16;
// As an advance through the coefficients.
constexpr int end_of_block = 128;
// Zeros after the data: more than the largest block takes, and a read beyond it.
constexpr size_t data_slack = 512;

// One or more codes, with the bits that follow each. No bits stand for no code.
struct Skip {
  uint8_t bits = 0;
  // Through the coefficients. For a mean it is the size of the difference.
  uint8_t advance = 0;
};

class HuffmanTable {
 public:
  HuffmanTable(const JHUFF_TBL& table, bool is_mean) : one_(1 << max_code_bits) {
    std::vector<uint8_t> lengths(one_.size(), max_code_bits);
    size_t next = 0;
    for (int length = 1, index = 0; length <= max_code_bits; ++length) {
      const size_t span = one_.size() >> length;
      for (int i = 0; i < table.bits[length] && index < 256 && next + span <= one_.size(); ++i) {
        const int symbol = table.huffval[index++];
        const int size = symbol % 16;
        const int advance = is_mean                       ? size
                            : size == 0 && symbol != 0xF0 ? end_of_block
                                                          : symbol / 16 + 1;
        if (!is_mean || symbol < 16) {
          std::fill_n(&one_[next], span, Skip{uint8_t(length + size), uint8_t(advance)});
          std::fill_n(&lengths[next], span, length);
        }
        next += span;
      }
    }
    for (uint32_t prefix = 0; prefix < several_.size(); ++prefix) {
      several_[prefix] = all_within(prefix, lengths, is_mean);
    }
  }

  // `bits` begins with its highest.
  Skip one(uint64_t bits) const { return one_[bits >> (64 - max_code_bits)]; }
  Skip several(uint64_t bits) const { return several_[bits >> (64 - lookahead)]; }

 private:
  // The codes that a prefix holds whole, or only its first.
  Skip all_within(uint32_t prefix, const std::vector<uint8_t>& lengths, bool stops) const {
    Skip all;
    while (all.bits < lookahead && all.advance < DCTSIZE2) {
      const auto index = static_cast<uint16_t>(prefix << (max_code_bits - lookahead + all.bits));
      if (all.bits + lengths[index] > lookahead) break;
      all = {uint8_t(all.bits + one_[index].bits), uint8_t(all.advance + one_[index].advance)};
      if (stops) break;
    }
    return all;
  }

  std::vector<Skip> one_;
  std::array<Skip, 1 << lookahead> several_{};
};

// A scan's data without its stuffed zeros and markers.
struct Scan {
  std::string data;
  // Where each restart interval ends.
  std::vector<size_t> ends;

  explicit Scan(std::string_view rest) {
    data.reserve(rest.size() + data_slack);
    for (size_t at = 0; (at = rest.find('\xff')) < rest.size() - 1 && !rest.empty();) {
      const auto marker = static_cast<uint8_t>(rest[at + 1]);
      data += rest.substr(0, at + (marker == 0 ? 1 : 0));
      rest.remove_prefix(at + 2);
      if (marker == 0) continue;
      ends.push_back(data.size());
      if (marker != JPEG_RST0 + (ends.size() - 1) % 8) break;
    }
    data.append(data_slack, 0);
  }

  // At least 57 of them.
  uint64_t bits_at(size_t position) const {
    uint64_t word = 0;
    std::memcpy(&word, data.data() + position / 8, sizeof word);
    return __builtin_bswap64(word) << position % 8;
  }
};

struct Component {
  const HuffmanTable* means;
  const HuffmanTable* details;
  int across;
  int down;
  int64_t step;
  int64_t width;
  std::vector<uint8_t> plane;
  int64_t last_mean = 0;

  // Moves `position` past a block. False if it meets no code.
  bool read_block(const Scan& scan, size_t& position, uint8_t& pixel) {
    uint64_t bits = scan.bits_at(position);
    const Skip usual = means->several(bits);
    const auto [length, size] = usual.bits != 0 ? usual : means->one(bits);
    const auto difference = static_cast<int64_t>(bits >> 1 >> (63 - length)) & ((1 << size) - 1);
    last_mean += difference < (1 << size) / 2 ? difference - (1 << size) + 1 : difference;
    pixel = static_cast<uint8_t>(std::clamp<int64_t>(((last_mean * step + 4) >> 3) + 128, 0, 255));
    size_t at = position + length;
    for (int k = 1; k < DCTSIZE2;) {
      bits = scan.bits_at(at);
      // A full block has no end code, so the last steps before that go singly.
      const auto take = [&] {
        Skip skip = details->several(bits);
        if (skip.bits == 0 || k + skip.advance % end_of_block >= DCTSIZE2) [[unlikely]] {
          skip = details->one(bits);
        }
        k += skip.advance;
        at += skip.bits;
        bits <<= skip.bits;
        return skip.bits;
      };
      const int taken = take();
      if (taken == 0) return false;
      if (k < DCTSIZE2 && taken <= 57 - max_code_bits) take();
    }
    position = at;
    return length > 0;
  }
};

bool is_plain_baseline(const jpeg_decompress_struct& jpeg) {
  const auto is_usable = [&](const jpeg_component_info* part) {
    const auto has = [](const auto& tables, int index) {
      return index >= 0 && index < std::ssize(tables) && tables[index] != nullptr;
    };
    return has(jpeg.dc_huff_tbl_ptrs, part->dc_tbl_no) &&
           has(jpeg.ac_huff_tbl_ptrs, part->ac_tbl_no) &&
           has(jpeg.quant_tbl_ptrs, part->quant_tbl_no);
  };
  const std::span parts(jpeg.cur_comp_info, jpeg.comps_in_scan);
  return !jpeg.progressive_mode && !jpeg.arith_code && jpeg.data_precision == 8 &&
         jpeg.Se == DCTSIZE2 - 1 && jpeg.comps_in_scan == jpeg.num_components &&
         (jpeg.jpeg_color_space == JCS_YCbCr ||
          (jpeg.jpeg_color_space == JCS_GRAYSCALE &&
           jpeg.max_h_samp_factor * jpeg.max_v_samp_factor == 1)) &&
         std::all_of(parts.begin(), parts.end(), is_usable) &&
         std::adjacent_find(parts.begin(), parts.end(), std::greater_equal()) == parts.end();
}

// JFIF's weights, in 16 bits. A chroma sample serves all the pixels that it covers.
void write_pixels(const std::vector<Component>& parts, int across, int down, const Tensor& pixels) {
  auto* out = pixels.data<uint8_t>();
  const int64_t width = pixels.shape()[1];
  std::vector<std::array<int32_t, 3>> columns(width);
  for (int64_t x = 0; x < width; ++x) {
    for (size_t c = 0; c < parts.size(); ++c) columns[x][c] = int32_t(x * parts[c].across / across);
  }
  const bool is_gray = pixels.shape()[2] == 1;
  for (int64_t y = 0; y < pixels.shape()[0]; ++y) {
    std::array<const uint8_t*, 3> rows{};
    for (size_t c = 0; c < parts.size(); ++c) {
      rows[c] = &parts[c].plane[y * parts[c].down / down * parts[c].width];
    }
    for (const auto& [luma, blue, red] : columns) {
      const auto put = [&, base = rows[0][luma]](int tint) {
        *out++ = static_cast<uint8_t>(std::clamp(base + ((tint + (1 << 15)) >> 16), 0, 255));
      };
      if (is_gray) {
        put(0);
        continue;
      }
      const int u = rows[1] != nullptr ? rows[1][blue] - 128 : 0;
      const int v = rows[2] != nullptr ? rows[2][red] - 128 : 0;
      put(91881 * v);
      put(-22554 * u - 46802 * v);
      put(116130 * u);
    }
  }
}

}  // namespace

bool decode_block_means(const jpeg_decompress_struct& jpeg, const Tensor& pixels) {
  if (!is_plain_baseline(jpeg)) return false;
  const int64_t columns = (pixels.shape()[1] + jpeg.max_h_samp_factor - 1) / jpeg.max_h_samp_factor;
  const int64_t rows = (pixels.shape()[0] + jpeg.max_v_samp_factor - 1) / jpeg.max_v_samp_factor;
  std::map<const JHUFF_TBL*, HuffmanTable> tables;
  const auto table = [&](const JHUFF_TBL* given, bool is_mean) {
    return &tables.try_emplace(given, *given, is_mean).first->second;
  };
  std::vector<Component> parts;
  for (const jpeg_component_info& part : std::span(jpeg.comp_info, jpeg.num_components)) {
    const int64_t width = columns * part.h_samp_factor;
    parts.push_back({table(jpeg.dc_huff_tbl_ptrs[part.dc_tbl_no], true),
                     table(jpeg.ac_huff_tbl_ptrs[part.ac_tbl_no], false), part.h_samp_factor,
                     part.v_samp_factor, jpeg.quant_tbl_ptrs[part.quant_tbl_no]->quantval[0], width,
                     std::vector<uint8_t>(width * rows * part.v_samp_factor)});
  }
  const Scan scan(
      {reinterpret_cast<const char*>(jpeg.src->next_input_byte), jpeg.src->bytes_in_buffer});
  const int64_t interval = jpeg.restart_interval > 0 ? jpeg.restart_interval : rows * columns;
  if (std::ssize(scan.ends) != (rows * columns + interval - 1) / interval) return false;
  for (int64_t unit = 0, index = 0; unit < rows * columns; ++index) {
    size_t position = index == 0 ? 0 : 8 * scan.ends[index - 1];
    for (Component& part : parts) part.last_mean = 0;
    for (const int64_t end = std::min(unit + interval, rows * columns); unit < end; ++unit) {
      const auto [row, column] = std::div(unit, columns);
      for (Component& part : parts) {
        uint8_t* line = &part.plane[row * part.down * part.width + column * part.across];
        for (int y = 0; y < part.down; ++y, line += part.width) {
          for (int x = 0; x < part.across; ++x) {
            if (!part.read_block(scan, position, line[x]) || position > 8 * scan.ends[index]) {
              return false;
            }
          }
        }
      }
    }
  }
  write_pixels(parts, jpeg.max_h_samp_factor, jpeg.max_v_samp_factor, pixels);
  return true;
}

}  // namespace foveal::io
