// Each of these needs the one before it.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <cstdlib>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/codecs.hpp"
#include "io/jpeg_means.hpp"

namespace foveal::io {
namespace {

struct JpegErrors : jpeg_error_mgr {
  // The file ended without its end marker.
  bool ran_out = false;
};

[[noreturn]] void refuse_truncated() { invalid("the JPEG is truncated"); }

// libjpeg's error handler must not return, and its frames can be unwound.
[[noreturn]] void throw_jpeg_error(j_common_ptr jpeg) {
  if (static_cast<JpegErrors*>(jpeg->err)->ran_out) refuse_truncated();
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  invalid("the JPEG is damaged or of an unusual kind: {}", message.data());
}

// libjpeg only warns where data is missing, and fills the rest with grey.
void refuse_lost_data(j_common_ptr jpeg, int level) {
  if (level >= 0) return;
  const int code = jpeg->err->msg_code;
  if (code == JWRN_JPEG_EOF) static_cast<JpegErrors*>(jpeg->err)->ran_out = true;
  if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) {
    throw_jpeg_error(jpeg);
  }
}

// A file that is cut between two scans gives no warning, nor does one with arithmetic coding.
bool has_all_scans(const jpeg_decompress_struct& jpeg) {
  for (int c = 0; c < jpeg.num_components; ++c) {
    if (jpeg.comp_info[c].quant_table == nullptr) return false;
    if (jpeg.progressive_mode &&
        std::count(jpeg.coef_bits[c], jpeg.coef_bits[c] + DCTSIZE2, 0) < DCTSIZE2) {
      return false;
    }
  }
  return !jpeg.arith_code;
}

void refuse_endless_scans(j_common_ptr jpeg) {
  if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number > max_jpeg_scans) {
    unsupported("a JPEG may have at most {} scans", max_jpeg_scans);
  }
}

template <class State>
struct Codec : State {
  Codec() : State{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = throw_jpeg_error;
    errors.emit_message = refuse_lost_data;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

  JpegErrors errors{};
};

}  // namespace

Decoded decode_jpeg(std::string_view content, const ReadImage& options) {
  const ImageMode mode = options.mode;
  const int64_t least_side = options.least_side;
  Codec<jpeg_decompress_struct> jpeg;
  jpeg_create_decompress(&jpeg);
  jpeg_progress_mgr progress{refuse_endless_scans};
  jpeg.progress = &progress;
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(content.data()), content.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&jpeg, TRUE);
  const bool cmyk = jpeg.out_color_space == JCS_CMYK;
  const bool gray = !cmyk && (mode == ImageMode::gray ||
                              (mode == ImageMode::unchanged && jpeg.num_components == 1));
  if (!cmyk) jpeg.out_color_space = gray ? JCS_GRAYSCALE : JCS_RGB;

  expect_image_fits(jpeg.image_height, jpeg.image_width);
  while (least_side > 0 && jpeg.scale_denom < DCTSIZE &&
         std::min(jpeg.image_height, jpeg.image_width) / (2 * jpeg.scale_denom) >= least_side) {
    jpeg.scale_denom *= 2;
  }
  jpeg_calc_output_dimensions(&jpeg);
  Decoded decoded{allocate_image(jpeg.output_height, jpeg.output_width, cmyk ? 4 : gray ? 1 : 3)};
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (!data.starts_with("Exif")) continue;
    decoded.orientation = exif_orientation(data);
    break;
  }
  if (jpeg.scale_denom == DCTSIZE && decode_block_means(jpeg, decoded.pixels)) return decoded;
  jpeg_start_decompress(&jpeg);
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row =
        decoded.pixels.data<uint8_t>() + jpeg.output_scanline * decoded.pixels.strides()[0];
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  if (jpeg.errors.ran_out && !has_all_scans(jpeg)) refuse_truncated();
  // JPEG files hold CMYK inverted, as Adobe first wrote it.
  if (cmyk) decoded.pixels = rgb_from_inverted_cmyk(decoded.pixels);
  return decoded;
}

std::string encode_jpeg(const Tensor& image, std::optional<int> quality) {
  if (std::max(image.shape()[0], image.shape()[1]) > JPEG_MAX_DIMENSION) {
    unsupported("a JPEG's sides are at most {}, got {}", JPEG_MAX_DIMENSION, image.info());
  }
  const Tensor pixels = convert_pixels(
      image, {image.shape()[2] < 3 ? ImageMode::gray : ImageMode::rgb, DataType::u8});
  unsigned char* data = nullptr;
  unsigned long size = 0;
  Codec<jpeg_compress_struct> jpeg;
  jpeg_create_compress(&jpeg);
  jpeg_mem_dest(&jpeg, &data, &size);
  jpeg.image_height = image.shape()[0];
  jpeg.image_width = image.shape()[1];
  jpeg.input_components = static_cast<int>(pixels.shape()[2]);
  jpeg.in_color_space = jpeg.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality.value_or(95), TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  while (jpeg.next_scanline < jpeg.image_height) {
    auto* row = reinterpret_cast<JSAMPROW>(pixels.raw_data()) +
                jpeg.next_scanline * pixels.shape()[1] * pixels.shape()[2];
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(data, std::free);
  return {data, data + size};
}

}  // namespace foveal::io
