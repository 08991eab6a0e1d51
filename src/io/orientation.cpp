#include <libexif/exif-data.h>

#include "foveal/ops/movement.hpp"
#include "io/codecs.hpp"

namespace foveal::io {

namespace {

Tensor mirrored(const Tensor& image, int axis) {
  Strides strides = image.strides();
  std::byte* last =
      image.raw_data() + (image.shape()[axis] - 1) * strides[axis] * size_of(image.type());
  strides[axis] = -strides[axis];
  return Tensor::view(image.info().with_strides(strides), last, image.owner());
}

}  // namespace

int exif_orientation(std::string_view exif) {
  std::string block("Exif\0\0", 6);
  block += exif.substr(exif.starts_with("Exif") ? std::min(block.size(), exif.size()) : 0);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()),
      exif_data_unref);
  const ExifEntry* entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  return entry != nullptr && entry->size >= 2
             ? exif_get_short(entry->data, exif_data_get_byte_order(data.get()))
             : 1;
}

Tensor upright(const Decoded& decoded) {
  const int orientation = decoded.orientation;
  if (orientation < 2 || orientation > 8) return decoded.pixels;
  Tensor image = orientation >= 5 ? decoded.pixels.permuted({1, 0, 2}) : decoded.pixels;
  // Both halves of the list go: as it is, mirrored across, mirrored both ways, mirrored down.
  const int turn = (orientation - 1) % 4;
  if (turn == 1 || turn == 2) image = mirrored(image, 1);
  if (turn == 2 || turn == 3) image = mirrored(image, 0);
  // The operator moves whole pixels, in tiles.
  return transpose(image, {{0, 1, 2}});
}

}  // namespace foveal::io
