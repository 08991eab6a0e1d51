#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>

#include "core/errors.hpp"
#include "io/codecs.hpp"

namespace foveal::io {

namespace {

[[noreturn]] void refuse_damaged_webp() { invalid("the WebP is damaged"); }

int orientation_of(const WebPDemuxer* container) {
  WebPChunkIterator exif;
  if (WebPDemuxGetChunk(container, "EXIF", 1, &exif) == 0) return 1;
  return exif_orientation({reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
}

int append_webp_bytes(const uint8_t* bytes, size_t count, const WebPPicture* picture) {
  static_cast<std::string*>(picture->custom_ptr)->append(bytes, bytes + count);
  return 1;
}

}  // namespace

// Of an animation it takes the first frame, which may be smaller than its transparent canvas.
Decoded decode_webp(std::string_view content, const ReadImage& /*options*/) {
  const WebPData data{reinterpret_cast<const uint8_t*>(content.data()), content.size()};
  WebPDemuxState state{};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> container(
      WebPDemuxPartial(&data, &state), WebPDemuxDelete);
  if (state == WEBP_DEMUX_PARSE_ERROR) refuse_damaged_webp();
  if (state != WEBP_DEMUX_DONE) invalid("the WebP is truncated");
  WebPIterator frame;
  if (WebPDemuxGetFrame(container.get(), 1, &frame) == 0) refuse_damaged_webp();

  const int64_t height = WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_HEIGHT);
  const int64_t width = WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_WIDTH);
  const bool fills_canvas = frame.height == height && frame.width == width;
  const bool has_alpha = frame.has_alpha != 0 || !fills_canvas;
  const int64_t channels = has_alpha ? 4 : 3;
  const Tensor pixels = allocate_image(height, width, channels);
  if (!fills_canvas) std::fill_n(pixels.data<uint8_t>(), pixels.elements(), 0);
  // The container has checked that the frame lies within the canvas.
  const int64_t start = (frame.y_offset * width + frame.x_offset) * channels;
  const auto decode = has_alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  if (decode(frame.fragment.bytes, frame.fragment.size, pixels.data<uint8_t>() + start,
             pixels.elements() - start, static_cast<int>(width * channels)) == nullptr) {
    refuse_damaged_webp();
  }
  return {pixels, orientation_of(container.get())};
}

std::string encode_webp(const Tensor& image, std::optional<int> quality) {
  const Shape& shape = image.shape();
  if (std::max(shape[0], shape[1]) > WEBP_MAX_DIMENSION) {
    unsupported("a WebP's sides are at most {}, got {}", WEBP_MAX_DIMENSION, image.info());
  }
  const bool has_alpha = shape[2] % 2 == 0;
  const Tensor pixels =
      convert_pixels(image, {has_alpha ? ImageMode::rgba : ImageMode::rgb, DataType::u8});

  WebPConfig config;
  WebPPicture picture;
  if (WebPConfigInit(&config) == 0 || WebPPictureInit(&picture) == 0) {
    unsupported("libwebp is not the version that Foveal was built with");
  }
  const std::unique_ptr<WebPPicture, decltype(&WebPPictureFree)> owner(&picture, WebPPictureFree);
  if (quality) {
    config.quality = static_cast<float>(*quality);
  } else {
    // Without `exact`, it would change the colours of what is transparent.
    config.lossless = config.exact = picture.use_argb = 1;
  }
  std::string content;
  picture.height = static_cast<int>(shape[0]);
  picture.width = static_cast<int>(shape[1]);
  picture.writer = append_webp_bytes;
  picture.custom_ptr = &content;
  const auto import = has_alpha ? WebPPictureImportRGBA : WebPPictureImportRGB;
  if (import(&picture, pixels.data<const uint8_t>(), picture.width * (has_alpha ? 4 : 3)) == 0 ||
      WebPEncode(&config, &picture) == 0) {
    unsupported("libwebp could not encode {}: its error {}", image.info(),
                static_cast<int>(picture.error_code));
  }
  return content;
}

}  // namespace foveal::io
