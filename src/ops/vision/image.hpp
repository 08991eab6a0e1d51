#pragma once

// What the vision operators' definitions share.

#include "foveal/vision.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

struct ImageShape {
  int64_t height;
  int64_t width;
  int64_t channels;

  ImageShape(int64_t rows, int64_t columns, int64_t depth)
      : height(rows), width(columns), channels(depth) {}
  explicit ImageShape(const TensorInfo& image)
      : height(image.shape[0]),
        width(image.shape[1]),
        channels(image.rank() == 3 ? image.shape[2] : 1) {}
  int64_t row_size() const { return width * channels; }
};

// A set of element types.
class Types {
 public:
  constexpr Types(std::initializer_list<DataType> types) {
    for (const DataType type : types) bits_ |= 1U << static_cast<int>(type);
  }
  bool has(DataType type) const {
    return static_cast<unsigned>(type) < 32 && (bits_ >> static_cast<int>(type) & 1) != 0;
  }
  std::string names() const;

 private:
  uint32_t bits_ = 0;
};

inline constexpr Types only_u8 = {DataType::u8};
inline constexpr Types u8_or_f32 = {DataType::u8, DataType::f32};
inline constexpr Types color_types = {DataType::u8, DataType::u16, DataType::f32};
inline constexpr Types pixel_types = {DataType::u8, DataType::u16, DataType::i16, DataType::f32};
inline constexpr Types result_types = {DataType::u8, DataType::u16, DataType::i16, DataType::i32,
                                       DataType::f32};

inline constexpr Types mask_types = {DataType::u8, DataType::boolean};
// For operators that only move pixels.
inline constexpr Types any_pixel_type = {
    DataType::f32, DataType::f16, DataType::bf16,   DataType::f64, DataType::i8,
    DataType::u8,  DataType::i16, DataType::u16,    DataType::i32, DataType::u32,
    DataType::i64, DataType::u64, DataType::boolean};

inline constexpr int64_t max_window_side = 2047;

ImageShape expect_image(const TensorInfo& image, Types types, std::string_view argument = "image");
ImageShape expect_one_channel(const TensorInfo& image, Types types,
                              std::string_view argument = "image");
// Its pixels can be counted in 32 bits.
ImageShape expect_mask(const TensorInfo& mask);
void expect_type(DataType type, Types types, std::string_view argument);
void expect_sides(Size2D size, int64_t low, int64_t high, std::string_view argument);
void expect_image_size(Size2D size, std::string_view argument = "size");
void expect_between(double value, double low, double high, std::string_view argument);
void expect_finite(double value, std::string_view argument);
void expect_border(vision::Border border, double value = 0);

// With the channels of `image`.
TensorInfo image_like(const TensorInfo& image, DataType type, Size2D size);
// The outputs of an operator that finds key points.
Outputs keypoint_outputs(int64_t capacity);

// The usual answers to Definition::banding.
inline Banding reads_and_writes_rows(const Op& /*op*/, Inputs /*inputs*/) { return {true, true}; }
inline Banding reads_rows(const Op& /*op*/, Inputs /*inputs*/) { return {true, false}; }
inline Banding writes_rows(const Op& /*op*/, Inputs /*inputs*/) { return {false, true}; }

template <OpOptions Options, Outputs (*Infer)(const Options&, Inputs)>
Definition image_op(const std::vector<std::string_view>& inputs,
                    Banding (*banding)(const Op&, Inputs) = reads_and_writes_rows,
                    const std::vector<size_t>& in_place = {}) {
  return {.options = described<Options>,
          .inputs = inputs,
          .infer = typed<Infer>,
          .in_place = in_place,
          .banding = banding};
}

}  // namespace foveal::ops

template <>
struct fmt::formatter<foveal::Size2D> : foveal::ToStringFormatter {
  auto format(foveal::Size2D size, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "({}, {})", size.height, size.width);
  }
};
