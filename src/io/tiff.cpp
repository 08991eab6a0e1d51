// libtiff's RGBA interface has only 8 bits, and multiplies colours by their alpha. So the usual
// kinds are read sample by sample, and it serves for the others, such as YCbCr and Lab.

#include <zlib.h>
#include <cstring>
#include <limits>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/codecs.hpp"
#include "io/tiff_file.hpp"

namespace foveal::io {

namespace {

enum class TiffAlpha { none, straight, premultiplied };

// What the tags say of the pixels.
struct TiffLayout {
  int64_t height;
  int64_t width;
  int64_t bits;
  // Of a pixel, with any extra ones.
  int64_t samples;
  bool planar;
  uint16_t photometric;
  TiffAlpha alpha = TiffAlpha::none;

  // 0 for the kinds that are left to the RGBA interface.
  int64_t colours() const {
    switch (photometric) {
      case PHOTOMETRIC_MINISWHITE:
      case PHOTOMETRIC_MINISBLACK:
      case PHOTOMETRIC_PALETTE: return 1;
      case PHOTOMETRIC_RGB: return 3;
      case PHOTOMETRIC_SEPARATED: return 4;
      default: return 0;
    }
  }
  int64_t channels() const { return colours() + (alpha == TiffAlpha::none ? 0 : 1); }
  uint32_t greatest_sample() const { return (1U << bits) - 1; }
};

TiffLayout layout_of(const TiffFile& file) {
  const int64_t samples = file.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  TiffLayout layout{
      .height = file.field<uint32_t>(TIFFTAG_IMAGELENGTH),
      .width = file.field<uint32_t>(TIFFTAG_IMAGEWIDTH),
      .bits = file.field<uint16_t>(TIFFTAG_BITSPERSAMPLE),
      .samples = samples,
      .planar = file.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
      .photometric = file.field<uint16_t>(TIFFTAG_PHOTOMETRIC,
                                          samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB)};
  expect_image_fits(layout.height, layout.width);
  // Extra samples are decoded too, though they are not kept.
  if (layout.height * layout.width * samples > 4 * max_pixels) {
    unsupported("the TIFF has {} samples for each of {} x {} pixels, and the limit is 2^31 in all",
                samples, layout.width, layout.height);
  }
  const auto format = file.field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (layout.bits > 16 || (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID)) {
    unsupported("the TIFF has {} samples of {} bits, and only unsigned ones of up to 16 are read",
                format == SAMPLEFORMAT_IEEEFP ? "float"
                : format == SAMPLEFORMAT_UINT ? "unsigned"
                                              : "signed",
                layout.bits);
  }
  const auto compression = file.field<uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0) {
    unsupported("the TIFF has compression {}, which libtiff does not read", compression);
  }
  if (layout.photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG &&
      !layout.planar) {
    file.check(TIFFSetField(file.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) != 0);
    layout.photometric = PHOTOMETRIC_RGB;
  }
  if (layout.height * layout.width * layout.bits == 0 || samples < layout.colours()) {
    invalid("the TIFF is damaged: its pixels lack samples");
  }

  uint16_t extras = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(file.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  const uint16_t kind = extras > 0 ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
  // OpenCV writes RGBA without naming the fourth sample.
  const bool is_rgba = layout.photometric == PHOTOMETRIC_RGB && samples == 4;
  if (samples > layout.colours() && (kind != EXTRASAMPLE_UNSPECIFIED || is_rgba)) {
    layout.alpha = kind == EXTRASAMPLE_ASSOCALPHA ? TiffAlpha::premultiplied : TiffAlpha::straight;
  }
  return layout;
}

// A strip or a tile.
Size2D block_size(const TiffFile& file, const TiffLayout& layout) {
  if (TIFFIsTiled(file.get()) == 0) {
    return {std::clamp<int64_t>(file.field<uint32_t>(TIFFTAG_ROWSPERSTRIP), 1, layout.height),
            layout.width};
  }
  const Size2D tile{file.field<uint32_t>(TIFFTAG_TILELENGTH),
                    file.field<uint32_t>(TIFFTAG_TILEWIDTH)};
  // A small file could otherwise ask for any amount of memory.
  constexpr int64_t max_overhang = 4096;
  if (tile.height > layout.height + max_overhang || tile.width > layout.width + max_overhang) {
    invalid("the TIFF is damaged: its tiles are far larger than its picture");
  }
  expect_image_fits(tile.height, tile.width);
  return tile;
}

// libtiff stops inflating once it has enough bytes, before the checksum, and so takes noise for
// pixels.
void expect_sound_deflate(std::string_view block, uint64_t expected_bytes) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(block.data())),
                  .avail_in = static_cast<uInt>(block.size())};
  std::array<Bytef, 1 << 16> discarded;
  int status = inflateInit(&stream);
  while (status == Z_OK && stream.total_out <= 2 * expected_bytes) {
    stream.next_out = discarded.data();
    stream.avail_out = std::min<uint64_t>(discarded.size(), 2 * expected_bytes + 1024);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status == Z_DATA_ERROR) invalid("the TIFF is damaged: its pixels fail their checksum");
}

void expect_all_blocks(const TiffFile& file, std::string_view content) {
  TIFF* tiff = file.get();
  const size_t file_bytes = content.size();
  const auto compression = file.field<uint16_t>(TIFFTAG_COMPRESSION);
  const bool is_deflated =
      (compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE) &&
      file.field<uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
  const uint64_t block_bytes =
      TIFFIsTiled(tiff) != 0 ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
  const uint32_t count =
      TIFFIsTiled(tiff) != 0 ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (uint32_t i = 0; i < count; ++i) {
    const uint64_t bytes = TIFFGetStrileByteCount(tiff, i);
    if (bytes == 0) invalid("the TIFF is damaged: a part of its picture is missing");
    if (bytes > file_bytes || TIFFGetStrileOffset(tiff, i) > file_bytes - bytes) {
      invalid("the TIFF is truncated");
    }
    if (is_deflated) {
      expect_sound_deflate(content.substr(TIFFGetStrileOffset(tiff, i), bytes), block_bytes);
    }
  }
}

// libtiff has put samples of 16 bits in the machine's order. Others lie with their top bit first.
uint32_t sample_at(const uint8_t* row, int64_t index, int64_t bits) {
  if (bits == 8) return row[index];
  if (bits == 16) return reinterpret_cast<const uint16_t*>(row)[index];
  const int64_t end = (index + 1) * bits;
  uint32_t window = 0;
  for (int64_t byte = index * bits / 8; byte * 8 < end; ++byte) window = window << 8 | row[byte];
  return window >> (-end & 7) & ((1U << bits) - 1);
}

// `out` is at the first channel that the row holds.
template <class Sample>
void unpack_row(const TiffLayout& layout, const uint8_t* row, int64_t pixels, Sample* out) {
  const int64_t channels = layout.channels();
  const int64_t stored = layout.planar ? 1 : layout.samples;
  const int64_t bits = layout.bits;
  if (stored == channels && bits == std::numeric_limits<Sample>::digits) {
    std::memcpy(out, row, pixels * channels * sizeof(Sample));
    return;
  }
  for (int64_t c = 0; c < std::min(stored, channels); ++c) {
    for (int64_t x = 0; x < pixels; ++x) {
      out[x * channels + c] = static_cast<Sample>(sample_at(row, x * stored + c, bits));
    }
  }
}

// The colours and the alpha, with the values that the file has.
template <class Sample>
Tensor read_samples(const TiffFile& file, const TiffLayout& layout, Size2D block) {
  TIFF* tiff = file.get();
  const int64_t channels = layout.channels();
  Tensor samples = allocate_image(layout.height, layout.width, channels, data_type_of<Sample>);
  const int64_t row_bytes =
      (block.width * (layout.planar ? 1 : layout.samples) * layout.bits + 7) / 8;
  // Some codecs leave a part of it unwritten.
  const Tensor buffer = Tensor::zeros({DataType::u8, {block.height, row_bytes}});
  auto* const bytes = buffer.data<uint8_t>();
  for (int64_t plane = 0; plane < (layout.planar ? channels : 1); ++plane) {
    for (int64_t top = 0; top < layout.height; top += block.height) {
      const int64_t rows = std::min(block.height, layout.height - top);
      for (int64_t left = 0; left < layout.width; left += block.width) {
        const tmsize_t decoded =
            TIFFIsTiled(tiff) != 0
                ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), bytes,
                                      buffer.elements())
                : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), bytes,
                                       buffer.elements());
        file.check(decoded >= rows * row_bytes);
        for (int64_t y = 0; y < rows; ++y) {
          unpack_row(layout, bytes + y * row_bytes, std::min(block.width, layout.width - left),
                     samples.data<Sample>() + ((top + y) * layout.width + left) * channels + plane);
        }
      }
    }
  }
  return samples;
}

template <class Sample>
Tensor look_up_palette(const TiffFile& file, const TiffLayout& layout, const Tensor& indices) {
  const uint16_t* red = nullptr;
  const uint16_t* green = nullptr;
  const uint16_t* blue = nullptr;
  file.check(TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 0);
  const std::array maps = {red, green, blue};
  const uint32_t last = layout.greatest_sample();
  // Its entries should have 16 bits, but some programs store 8.
  const bool is_deep = std::ranges::any_of(maps, [&](const uint16_t* map) {
    return *std::max_element(map, map + last + 1) > UINT8_MAX;
  });
  const int64_t channels = layout.channels();
  Tensor pixels = allocate_image(layout.height, layout.width, channels + 2);
  auto* out = pixels.data<uint8_t>();
  for (const Sample *index = indices.data<const Sample>(), *end = index + indices.elements();
       index != end; index += channels) {
    for (const uint16_t* map : maps) *out++ = map[*index] >> (is_deep ? 8 : 0);
    if (channels == 2) *out++ = index[1] * UINT8_MAX / last;
  }
  return pixels;
}

// Makes the colours count light, whatever their alpha, with `white` as the greatest value.
template <class Sample>
void normalise_samples(const TiffLayout& layout, const Tensor& samples, uint32_t white) {
  const uint32_t greatest = layout.greatest_sample();
  const bool counts_ink =
      layout.photometric == PHOTOMETRIC_MINISWHITE || layout.photometric == PHOTOMETRIC_SEPARATED;
  const bool premultiplied = layout.alpha == TiffAlpha::premultiplied;
  if (!counts_ink && !premultiplied && greatest == white) return;
  const auto rescaled = [&](uint32_t sample, uint32_t full) {
    return full == white ? sample : std::min((sample * white + full / 2) / full, white);
  };
  const int64_t colours = layout.colours();
  const int64_t channels = layout.channels();
  for (Sample *pixel = samples.data<Sample>(), *end = pixel + samples.elements(); pixel != end;
       pixel += channels) {
    const uint32_t full = premultiplied ? std::max<uint32_t>(pixel[colours], 1) : greatest;
    for (int64_t c = 0; c < colours; ++c) {
      const uint32_t value = rescaled(pixel[c], full);
      pixel[c] = static_cast<Sample>(counts_ink ? white - value : value);
    }
    if (channels > colours) {
      pixel[colours] = static_cast<Sample>(rescaled(pixel[colours], greatest));
    }
  }
}

template <class Sample>
Tensor read_tiff_pixels(const TiffFile& file, const TiffLayout& layout, Size2D block,
                        ImageMode mode) {
  Tensor samples = read_samples<Sample>(file, layout, block);
  if (layout.photometric == PHOTOMETRIC_PALETTE) {
    return look_up_palette<Sample>(file, layout, samples);
  }
  const bool is_cmyk = layout.photometric == PHOTOMETRIC_SEPARATED;
  // A sensor's counts of 10, 12 or 14 bits, as for PGM.
  const bool keeps_counts = mode == ImageMode::unchanged && layout.bits > 8 && !is_cmyk;
  normalise_samples<Sample>(
      layout, samples,
      keeps_counts ? layout.greatest_sample() : std::numeric_limits<Sample>::max());
  return is_cmyk ? rgb_from_inverted_cmyk(samples) : samples;
}

Tensor read_through_rgba(const TiffFile& file, const TiffLayout& layout, int orientation) {
  const Tensor rgba = allocate_image(layout.height, layout.width, 4);
  // Asked for the file's own orientation, it leaves the rows as they are stored.
  file.check(TIFFReadRGBAImageOriented(file.get(), layout.width, layout.height,
                                       reinterpret_cast<uint32_t*>(rgba.raw_data()), orientation,
                                       1) != 0);
  return convert_pixels(rgba, {ImageMode::rgb});
}

}  // namespace

Decoded decode_tiff(std::string_view content, const ReadImage& options) {
  const TiffFile file(content);
  const TiffLayout layout = layout_of(file);
  const Size2D block = block_size(file, layout);
  expect_all_blocks(file, content);
  const int orientation = file.field<uint16_t>(TIFFTAG_ORIENTATION);
  return {layout.colours() == 0 ? read_through_rgba(file, layout, orientation)
          : layout.bits > 8     ? read_tiff_pixels<uint16_t>(file, layout, block, options.mode)
                                : read_tiff_pixels<uint8_t>(file, layout, block, options.mode),
          orientation};
}

// LZW on differences, as from OpenCV, which every reader of TIFF knows.
std::string encode_tiff(const Tensor& image) {
  const Shape& shape = image.shape();
  const int64_t row_bytes = image.info().bytes() / shape[0];
  constexpr int64_t strip_bytes = 1 << 16;
  const int64_t strip_rows = std::clamp<int64_t>(strip_bytes / row_bytes, 1, shape[0]);
  TiffFile file;
  const auto set = [&](uint32_t tag, int64_t value) {
    file.check(TIFFSetField(file.get(), tag, static_cast<int>(value)) != 0);
  };
  set(TIFFTAG_IMAGELENGTH, shape[0]);
  set(TIFFTAG_IMAGEWIDTH, shape[1]);
  set(TIFFTAG_SAMPLESPERPIXEL, shape[2]);
  set(TIFFTAG_BITSPERSAMPLE, 8 * size_of(image.type()));
  set(TIFFTAG_PHOTOMETRIC, shape[2] < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_ROWSPERSTRIP, strip_rows);
  set(TIFFTAG_COMPRESSION, COMPRESSION_LZW);
  set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  if (const uint16_t alpha = EXTRASAMPLE_UNASSALPHA; shape[2] % 2 == 0) {
    file.check(TIFFSetField(file.get(), TIFFTAG_EXTRASAMPLES, 1, &alpha) != 0);
  }
  for (int64_t top = 0; top < shape[0]; top += strip_rows) {
    // libtiff may change what it is given.
    const Tensor strip = image.sliced(0, top, std::min(top + strip_rows, shape[0])).clone();
    file.check(TIFFWriteEncodedStrip(file.get(), top / strip_rows, strip.raw_data(),
                                     strip.info().bytes()) >= 0);
  }
  return file.finish();
}

}  // namespace foveal::io
