#include <cstring>

#include "core/elements.hpp"
#include "cpu/kernels/vision/color_models.hpp"
#include "cpu/vision/yuv.hpp"

namespace foveal::cpu {

namespace {

// From grey, RGB or RGBA to 3 or 4 channels, with red and blue swapped or not.
Recoloring recoloring(DataType type, int64_t from, int64_t to, bool swaps) {
  const int64_t element = size_of(type);
  const uint64_t opaque = encode_real({type, {}}, ops::opaque_of(type));
  Recoloring how{from, to};
  for (int64_t i = 0; i < 4 * to; ++i) {
    const int64_t byte = i % element;
    const int64_t channel = i / element % to;
    const int64_t source = from == 1 ? 0 : swaps && channel % 2 == 0 ? 2 - channel : channel;
    const bool is_new = channel == 3 && from < 4;
    how.order[i] = is_new ? 0x80 : (i / element / to * from + source) * element + byte;
    how.constants[i] = is_new ? opaque >> 8 * byte : 0;
  }
  return how;
}

// What the kernels of ConvertColor share.
class ColorKernel : public RowKernel {
 public:
  Window needs(size_t input, Window rows) const override {
    const Window wider{rows.begin,
                       std::min(rows.end + (to.chroma.height == 2 ? 1 : 0), size.height)};
    return source ? source->rows_of_plane(input, wider) : wider;
  }

 protected:
  explicit ColorKernel(Request& request)
      : RowKernel(request, 0.05),
        op(request.options<vision::ConvertColor>()),
        from(ops::traits_of(op.from)),
        to(ops::traits_of(op.to)),
        type(request.inputs[0].type),
        size(ops::expect_picture(op.from, request.inputs, ops::color_types)),
        kernels(kernels_for<ColorKernels>(request)),
        weights(op.standard, op.range, from.blue_first),
        recoloring_(recoloring(type, from.channels,
                               std::max<int64_t>(to.is_yuv() ? 0 : to.channels, 3),
                               from.blue_first != to.blue_first)) {
    if (from.is_yuv()) {
      source.emplace(*this, op.from, size, ops::is_stacked(op.from, request.inputs));
    }
    set_work(size.height, 0.1 * static_cast<double>(size.width));
  }

  // To the target's channels, or on the way to YUV to three.
  void recolor(const void* pixels, void* out, int64_t count) const {
    kernels_for<ChannelKernels>(isa()).recolor(recoloring_, pixels, out, count * size_of(type));
  }

  void to_gray(const void* pixels, int64_t channels, void* out, int64_t count) const {
    if (type == DataType::u8) {
      return kernels.weigh(weights.gray, static_cast<const uint8_t*>(pixels), channels,
                           static_cast<uint8_t*>(out), count);
    }
    kernels.weigh_floats({weights.luma[0], weights.luma[1], weights.luma[2]}, type, pixels,
                         channels, out, count);
  }

  vision::ConvertColor op;
  const ops::FormatTraits& from;
  const ops::FormatTraits& to;
  DataType type;
  Size2D size;
  const ColorKernels& kernels;
  RgbWeights weights;
  std::optional<YuvPicture> source;

 private:
  Recoloring recoloring_;
};

// Among RGB formats and grey.
class RgbColorKernel final : public ColorKernel {
 public:
  explicit RgbColorKernel(Request& request) : ColorKernel(request) {}

  void compute(const Band& band) const override {
    for_each_run(band, band.rows.size(), [&](int64_t y, int64_t rows) {
      const void* pixels = band.inputs[0](y);
      void* out = band.outputs[0].at(y);
      const int64_t count = rows * size.width;
      if (op.from == op.to) {
        std::memcpy(out, pixels, count * from.channels * size_of(type));
      } else if (to.channels > 1) {
        recolor(pixels, out, count);
      } else {
        to_gray(pixels, from.channels, out, count);
      }
    });
  }
};

// What works on a line for each of red, green and blue.
class PlanarColorKernel : public ColorKernel {
 protected:
  explicit PlanarColorKernel(Request& request)
      : ColorKernel(request),
        models(kernels_for<ColorModelKernels>(request)),
        planes(*this, size.width, std::max<int64_t>(to.channels, 3), type) {}

  // For a band, with the alpha filled in.
  Planes::Pointers opaque_lines(const Band& band) const {
    const Planes::Pointers lines = planes.lines(band);
    if (to.channels == 4) {
      visit_number(type, [&]<class T>(T) {
        std::fill_n(static_cast<T*>(lines[3]), size.width, from_double<T>(ops::opaque_of(type)));
      });
    }
    return lines;
  }

  static Planes::Pointers reversed_if(bool reverses, Planes::Pointers lines) {
    if (reverses) std::swap(lines[0], lines[2]);
    return lines;
  }

  const ColorModelKernels& models;
  Planes planes;
};

class ColorSpaceKernel final : public PlanarColorKernel {
 public:
  explicit ColorSpaceKernel(Request& request)
      : PlanarColorKernel(request), map_(color_space_map(op, type)) {
    set_work(size.height, static_cast<double>(size.width));
  }

  void compute(const Band& band) const override {
    const Planes::Pointers lines = opaque_lines(band);
    const auto split = channel_moves(isa(), type, from.channels).split;
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      for (int64_t x = 0; x < size.width; x += piece) {
        const int64_t count = std::min(piece, size.width - x);
        const std::byte* pixels = band.inputs[0].at(y) + x * from.channels * size_of(type);
        std::byte* out = band.outputs[0].at(y) + x * to.channels * size_of(type);
        split(pixels, reversed_if(from.blue_first, lines).data(), count);
        models.change_space(map_, type, lines.data(), count,
                            {pixels + count * from.channels * size_of(type), out});
        planes.merge(reversed_if(to.blue_first, lines), out, count);
      }
    }
  }

 private:
  // In pixels. So many stay in the first-level cache, with the next as they are fetched.
  static constexpr int64_t piece = 512;

  ColorSpaceMap map_;
};

class DemosaicKernel final : public PlanarColorKernel {
 public:
  explicit DemosaicKernel(Request& request)
      : PlanarColorKernel(request), rgb_(*this, 1, size.width, 3, type) {}

  Window needs(size_t /*input*/, Window rows) const override {
    return {inner(rows.begin) - 1, inner(rows.end - 1) + 2};
  }

  void compute(const Band& band) const override {
    const Planes::Pointers lines = opaque_lines(band);
    const Rows& mosaic = band.inputs[0];
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const int64_t row = inner(y);
      const bool is_blue_row = (row + from.red.height) % 2 == 1;
      models.demosaic(type, {mosaic(row - 1), mosaic(row), mosaic(row + 1)},
                      is_blue_row == (from.red.width == 0), lines.data(), size.width);
      void* out = band.outputs[0].at(y);
      planes.merge(reversed_if(is_blue_row != to.blue_first, lines),
                   to.channels == 1 ? rgb_.at(band) : out, size.width);
      if (to.channels == 1) to_gray(rgb_.at(band), 3, out, size.width);
    }
  }

 private:
  // The outermost rows repeat those beside them.
  int64_t inner(int64_t y) const { return std::clamp<int64_t>(y, 1, size.height - 2); }

  Lines rgb_;
};

class FromYuvKernel final : public ColorKernel {
 public:
  explicit FromYuvKernel(Request& request)
      : ColorKernel(request), to_rgb_(source->weights(op.standard, op.range, to.blue_first)) {}

  static bool accepts(const Request& request) {
    return ops::traits_of(request.options<vision::ConvertColor>().from).is_yuv();
  }

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      auto* out = band.outputs[0].at<uint8_t>(y);
      if (to.channels == 1) {
        std::copy_n(source->read_luma(band, y), size.width, out);
      } else {
        source->to_rgb(band, y, to_rgb_, &out, to.channels);
      }
    }
  }

 private:
  YuvWeights to_rgb_;
};

// Chroma goes by way of the full width, unless both formats halve it alike.
class ToYuvKernel final : public ColorKernel {
 public:
  explicit ToYuvKernel(Request& request)
      : ColorKernel(request),
        target_(*this, op.to, size, true),
        lines_(*this, 6, size.width, 3, DataType::u8) {}

  static bool accepts(const Request& request) {
    return ops::traits_of(request.options<vision::ConvertColor>().to).is_yuv();
  }

  void compute(const Band& band) const override {
    const bool alike =
        from.chroma.height == to.chroma.height && from.chroma.width == to.chroma.width;
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      if (alike) {
        target_.write(band, y, source->read(band, y));
        continue;
      }
      YuvPicture::Components row =
          y % to.chroma.height == 0 ? chroma(band, y) : YuvPicture::Components{};
      uint8_t* luma = to.planes > 1 ? band.outputs[0].at<uint8_t>(y) : line(band, 0);
      row[0] = source ? source->read_luma(band, y) : from_rgb(band, y, 0, luma);
      target_.write(band, y, row);
    }
  }

 private:
  uint8_t* line(const Band& band, int index) const { return lines_.at<uint8_t>(band, index); }
  const ChannelMoves& single() const { return channel_moves(isa(), DataType::u8, 1); }

  int64_t rgb_channels() const { return std::max<int64_t>(from.channels, 3); }

  const uint8_t* rgb_row(const Band& band, int64_t y) const {
    if (from.channels > 1) return band.inputs[0].at<const uint8_t>(y);
    recolor(band.inputs[0](y), line(band, 5), size.width);
    return line(band, 5);
  }

  const uint8_t* from_rgb(const Band& band, int64_t y, int component, uint8_t* out) const {
    kernels.weigh(weights.yuv[component], rgb_row(band, y), rgb_channels(), out, size.width);
    return out;
  }

  const uint8_t* full_width(const Band& band, int64_t y, int component, uint8_t* out) const {
    if (!source) return from_rgb(band, y, component, out);
    const uint8_t* own = source->read(band, y)[component];
    if (from.chroma.width == 1) return own;
    single().zip(own, own, out, size.width / 2);
    return out;
  }

  const uint8_t* chroma(const Band& band, int64_t y, int component) const {
    uint8_t* out = line(band, component);
    if (to.chroma.width == 1) return full_width(band, y, component, out);
    const bool two_rows = to.chroma.height == 2;
    const uint8_t* upper = full_width(band, y, component, line(band, 3));
    kernels.halve(upper, two_rows ? full_width(band, y + 1, component, line(band, 4)) : upper, out,
                  size.width / 2);
    return out;
  }

  YuvPicture::Components chroma(const Band& band, int64_t y) const {
    if (source || to.chroma.height == 1 || op.average_chroma) {
      return {nullptr, chroma(band, y, 1), chroma(band, y, 2)};
    }
    kernels.weigh_even(&weights.yuv[1], rgb_row(band, y), rgb_channels(), line(band, 1),
                       line(band, 2), size.width / 2);
    return {nullptr, line(band, 1), line(band, 2)};
  }

  YuvPicture target_;
  Lines lines_;
};

class ExtractYuvKernel final : public RowKernel {
 public:
  explicit ExtractYuvKernel(Request& request)
      : RowKernel(request, 0.03),
        width_(request.outputs[0].shape[1]),
        source_(*this, request.options<vision::ExtractYuv>().format, {rows(), width_},
                ops::is_stacked(request.options<vision::ExtractYuv>().format, request.inputs)) {}

  void compute(const Band& band) const override {
    const int64_t step = source_.chroma().height;
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const YuvPicture::Components row = source_.read(band, y);
      std::copy_n(row[0], width_, band.outputs[0].at<uint8_t>(y));
      for (int i = 1; i < 3 && y % step == 0; ++i) {
        std::copy_n(row[i], source_.chroma_width(), band.outputs[i].at<uint8_t>(y / step));
      }
    }
  }

 private:
  int64_t width_;
  YuvPicture source_;
};

class CombineYuvKernel final : public RowKernel {
 public:
  explicit CombineYuvKernel(Request& request)
      : RowKernel(request, 0.03),
        target_(*this, request.options<vision::CombineYuv>().format,
                {request.inputs[0].shape[0], request.inputs[0].shape[1]}, true) {
    work_by_input_rows(request, 0.03);
  }

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const int64_t row = y / target_.chroma().height;
      target_.write(band, y,
                    {band.inputs[0].at<uint8_t>(y), band.inputs[1].at<uint8_t>(row),
                     band.inputs[2].at<uint8_t>(row)});
    }
  }

 private:
  YuvPicture target_;
};

class ExtractChannelsKernel final : public RowKernel {
 public:
  explicit ExtractChannelsKernel(Request& request)
      : RowKernel(request, 0.05),
        image_(request.inputs[0]),
        moves_(channel_moves(isa(), request.inputs[0].type, image_.channels)),
        channels_(request.options<vision::ExtractChannels>().channels) {
    if (channels_.empty()) channels_ = identity_order(static_cast<int>(image_.channels));
  }

  void compute(const Band& band) const override {
    for_each_run(band, band.rows.size(), [&](int64_t y, int64_t count) {
      Planes::Pointers planes{};
      for (int i = 0; i < channels_.size(); ++i) planes[channels_[i]] = band.outputs[i].at(y);
      moves_.split(band.inputs[0](y), planes.data(), count * image_.width);
    });
  }

 private:
  ImageShape image_;
  const ChannelMoves& moves_;
  Dims channels_;
};

class CombineChannelsKernel final : public RowKernel {
 public:
  explicit CombineChannelsKernel(Request& request)
      : RowKernel(request, 0.03),
        image_(request.outputs[0]),
        moves_(channel_moves(isa(), request.inputs[0].type, image_.channels)) {}

  void compute(const Band& band) const override {
    for_each_run(band, band.rows.size(), [&](int64_t y, int64_t count) {
      Planes::Pointers planes{};
      for (int64_t i = 0; i < image_.channels; ++i) planes[i] = band.inputs[i].at(y);
      moves_.merge(planes.data(), band.outputs[0].at(y), count * image_.width);
    });
  }

 private:
  ImageShape image_;
  const ChannelMoves& moves_;
};

}  // namespace

Implementations color_implementations() {
  return {implement<vision::ConvertColor, ColorSpaceKernel>("planes", ops::changes_color_space),
          implement<vision::ConvertColor, DemosaicKernel>("demosaic", ops::reads_mosaic),
          implement<vision::ConvertColor, ToYuvKernel>("to yuv", ToYuvKernel::accepts),
          implement<vision::ConvertColor, FromYuvKernel>("from yuv", FromYuvKernel::accepts),
          implement<vision::ConvertColor, RgbColorKernel>("rgb"),
          implement<vision::ExtractYuv, ExtractYuvKernel>("simd"),
          implement<vision::CombineYuv, CombineYuvKernel>("simd"),
          implement<vision::ExtractChannels, ExtractChannelsKernel>("simd"),
          implement<vision::CombineChannels, CombineChannelsKernel>("simd")};
}

}  // namespace foveal::cpu
