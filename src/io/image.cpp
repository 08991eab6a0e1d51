#include <libexif/exif-data.h>
#include <cctype>

#include "core/limits.hpp"
#include "core/mapped_file.hpp"
#include "core/wrong_files.hpp"
#include "foveal/io.hpp"
#include "foveal/ops/movement.hpp"
#include "io/codecs.hpp"

namespace foveal::io {

namespace {

// EXIF's number from 1 to 8, where 1 is upright.
int orientation_of(const std::string& tiff) {
  const std::string block = std::string("Exif\0\0", 6) + tiff;
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()),
      exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  return entry != nullptr && entry->size >= 2
             ? exif_get_short(entry->data, exif_data_get_byte_order(exif.get()))
             : 1;
}

Tensor mirrored(const Tensor& image, int axis) {
  Strides strides = image.strides();
  std::byte* last =
      image.raw_data() + (image.shape()[axis] - 1) * strides[axis] * size_of(image.type());
  strides[axis] = -strides[axis];
  return Tensor::view(image.info().with_strides(strides), last, image.owner());
}

[[noreturn]] void refuse_other_format(std::string_view content) {
  struct Signature {
    std::string_view name;
    size_t offset;
    std::string_view bytes;
  };
  constexpr std::array<Signature, 12> known = {{{"GIF", 0, "GIF8"},
                                                {"BMP", 0, "BM"},
                                                {"TIFF", 0, "II*"},
                                                {"TIFF", 0, {"MM\0*", 4}},
                                                {"WebP", 8, "WEBP"},
                                                {"HEIC", 4, "ftyphei"},
                                                {"HEIC", 4, "ftypmif1"},
                                                {"AVIF", 4, "ftypavi"},
                                                {"JPEG 2000", 4, "jP  "},
                                                {"JPEG XL", 0, "\xff\x0a"},
                                                {"PBM", 0, "P4"},
                                                {"PBM", 0, "P1"}}};
  for (const auto& [name, offset, bytes] : known) {
    if (content.size() > offset && content.substr(offset).starts_with(bytes)) {
      unsupported("this image is in the {} format, which is not read: convert it to JPEG or PNG",
                  name);
    }
  }
  unsupported("this is not a JPEG, PNG, PPM or PGM image");
}

Tensor upright(const Decoded& decoded) {
  const int orientation = decoded.exif.empty() ? 1 : orientation_of(decoded.exif);
  if (orientation < 2 || orientation > 8) return decoded.pixels;
  Tensor image = orientation >= 5 ? decoded.pixels.permuted({1, 0, 2}) : decoded.pixels;
  // Both halves of the list go: as it is, mirrored across, mirrored both ways, mirrored down.
  const int turn = (orientation - 1) % 4;
  if (turn == 1 || turn == 2) image = mirrored(image, 1);
  if (turn == 2 || turn == 3) image = mirrored(image, 0);
  // The operator moves whole pixels, in tiles.
  return transpose(image, {{0, 1, 2}});
}

Decoded decode(std::string_view content, const ReadImage& options) {
  refuse_failed_download(content);
  if (content.empty()) invalid("the file is empty");
  if (content.starts_with("\xff\xd8")) {
    return decode_jpeg(content, options.mode, options.least_side);
  }
  if (content.starts_with("\x89PNG")) return decode_png(content, options.mode);
  if (content.size() > 2 && content[0] == 'P' &&
      std::string_view("2356").find(content[1]) != std::string_view::npos) {
    return decode_pnm(content, options.mode);
  }
  refuse_other_format(content);
}

std::string encode(const Tensor& image, std::string extension) {
  Shape shape = image.shape();
  if (shape.size() == 2) shape.push_back(1);
  const bool fits = (image.type() == DataType::u8 || image.type() == DataType::u16) &&
                    shape.size() == 3 && shape[2] <= 4;
  expect(fits && image.elements() > 0 && shape[0] * shape[1] <= max_pixels, "image",
         "u8 or u16 [height, width, 1 to 4], with 1 to 2^29 pixels", image.info());
  const Tensor dense = image.to_host().contiguous().reshaped(shape);
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (extension == ".png") return encode_png(dense);
  if (extension == ".jpg" || extension == ".jpeg" || extension == ".jfif") {
    return encode_jpeg(
        convert_pixels(dense, {shape[2] < 3 ? ImageMode::gray : ImageMode::rgb, DataType::u8}));
  }
  unsupported("expected a name that ends in .png or .jpg");
}

}  // namespace

void expect_image_fits(int64_t height, int64_t width) {
  if (height * width > max_pixels) {
    unsupported("the image has {} x {} pixels, and the limit is 2^29", width, height);
  }
}

Tensor allocate_image(int64_t height, int64_t width, int64_t channels, DataType type) {
  expect_image_fits(height, width);
  return Tensor({type, {height, width, channels}});
}

Tensor read_image(const std::filesystem::path& path, const ReadImage& options) {
  expect(options.type == DataType::none || options.type == DataType::u8 ||
             options.type == DataType::u16,
         "type", "u8 or u16", options.type);
  expect(options.least_side >= 0, "least_side", "0 or more", options.least_side);
  return in_context(path.string(), [&] {
    Decoded decoded = decode(MappedFile(path).content(), options);
    decoded.pixels = convert_pixels(decoded.pixels, options);
    const Tensor image = upright(decoded);
    return image.shape()[2] == 1 ? image.reshaped(image.shape().slice(0, 2)) : image;
  });
}

void write_image(const std::filesystem::path& path, const Tensor& image) {
  write_file(path,
             in_context(path.string(), [&] { return encode(image, path.extension().string()); }));
}

}  // namespace foveal::io
