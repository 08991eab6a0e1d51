
#include "ops/prepare_image.hpp"
#include "cpu/engines/converter.hpp"
#include "cpu/vision/resampler.hpp"
#include "cpu/vision/yuv.hpp"

namespace foveal::cpu {

namespace {

// Each row is resampled with all its channels, and then split into planes and normalised. Of YUV,
// only the rows that the resize reads are converted.
class PrepareImageKernel final : public RowKernel {
 public:
  explicit PrepareImageKernel(Request& request)
      : RowKernel(request, 0),
        op_(ops::in_floats(request.options<PrepareImage>())),
        format_(ops::traits_of(op_.format)),
        type_(request.inputs[0].type),
        picture_(ops::expect_picture(op_.format, request.inputs, ops::color_types)),
        place_(place_image(op_, picture_)),
        depth_(format_.is_yuv() ? 3 : format_.channels),
        channels_(op_.channels == ChannelOrder::gray ? 1 : 3),
        resampler_(*this, {place_.source.size.height, place_.source.size.width, depth_}, type_,
                   {place_.target.size}, op_.antialias),
        rgb_(*this, {picture_.height, format_.is_yuv() ? picture_.width : 0, 3}, DataType::u8,
             {resampler_.taps_down(), 1}, vision::Border::replicate),
        resampled_(*this, 1, op_.size.width, depth_, DataType::f32),
        planes_(*this, op_.size.width, depth_, DataType::f32),
        lines_(*this, op_.size.width, 3, DataType::f32),
        unrounded_(*this, 1, op_.size.width, 3, DataType::f32) {
    if (request.outputs[0].type != DataType::f32) {
      to_bytes_.emplace(isa(), Encoding(), request.outputs[0], Rounding::nearest);
    }
    if (format_.is_yuv()) {
      yuv_.emplace(*this, op_.format, picture_, ops::is_stacked(op_.format, request.inputs));
      weights_ = yuv_->weights(op_.standard, op_.range, false);
    }
    for (int64_t c = 0; c < channels_; ++c) {
      bars_.insert(bars_.end(), op_.size.width, (op_.bar_value - op_.mean[c]) / op_.deviation[c]);
    }
    set_work(op_.size.height, 1.5 * resampler_.row_cost());
  }

  static bool accepts(const Request& request) {
    const auto& op = request.options<PrepareImage>();
    return ops::traits_of(op.format).model == ops::ColorModel::plain &&
           ops::color_types.has(request.inputs[0].type) && !request.inputs[0].is_quantized();
  }

  Window needs(size_t input, Window rows) const override {
    const auto in_target = [&](int64_t y) {
      return std::clamp<int64_t>(y - place_.target.top, 0, place_.target.size.height - 1);
    };
    const Window read = resampler_.needs({in_target(rows.begin), in_target(rows.end - 1) + 1});
    const Window whole{place_.source.top + read.begin, place_.source.top + read.end};
    return yuv_ ? yuv_->rows_of_plane(input, whole) : whole;
  }

  void compute(const Band& band) const override {
    rgb_.forget(band);
    const bool interleaved = op_.layout == Layout::nhwc && channels_ > 1;
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const int64_t row = y - place_.target.top;
      const Planes::Pointers planes =
          row >= 0 && row < place_.target.size.height ? resample(band, row) : Planes::Pointers{};
      const int64_t width = op_.size.width;
      for (int64_t c = 0; c < channels_; ++c) {
        const auto make = [&](float* out) { make_row(planes, c, out); };
        interleaved ? make(static_cast<float*>(lines_.lines(band)[c]))
                    : write(band, (c * op_.size.height + y) * width, width, make);
      }
      if (interleaved) {
        write(band, 3 * y * width, 3 * width,
              [&](float* out) { lines_.merge(lines_.lines(band), out, width); });
      }
    }
  }

 private:
  // `make` gives the floats for so many elements of the result.
  void write(const Band& band, int64_t first, int64_t count, FunctionRef<void(float*)> make) const {
    if (!to_bytes_) return make(band.context.output<float>() + first);
    auto* values = unrounded_.at<float>(band);
    make(values);
    for (int64_t i = 0; i < count; i += Converter::max_count) {
      (*to_bytes_)(values + i, band.context.output() + first + i,
                   std::min(Converter::max_count, count - i));
    }
  }

  // As lines of R, G and B.
  Planes::Pointers resample(const Band& band, int64_t y) const {
    const auto convert = [&](int64_t row, void* line) {
      auto* pixels = static_cast<uint8_t*>(line);
      yuv_->to_rgb(band, row, weights_, &pixels, 3);
    };
    const auto source = [&](int64_t row) -> const void* {
      row += place_.source.top;
      const void* pixels = yuv_ ? rgb_.line(band, row, convert) : band.inputs[0](row);
      return static_cast<const std::byte*>(pixels) + place_.source.left * depth_ * size_of(type_);
    };
    // In the units of bytes.
    const float unit = type_ == DataType::u16 ? float{UINT8_MAX} / UINT16_MAX : 1;
    resampler_.apply(band, source, y, {.factor = unit}, resampled_.at(band));
    Planes::Pointers planes = planes_.split(band, resampled_.at(band), place_.target.size.width);
    if (depth_ == 1) planes.fill(planes[0]);
    if (format_.blue_first) std::swap(planes[0], planes[2]);
    return planes;
  }

  // Without planes, all of it is a bar.
  void make_row(const Planes::Pointers& planes, int64_t channel, float* out) const {
    const FloatFinish normalize{.factor = 1 / op_.deviation[channel],
                                .offset = -op_.mean[channel] / op_.deviation[channel]};
    const float* bar = bars_.data() + channel * op_.size.width;
    const auto [top, left, size] = place_.target;
    if (planes[0] == nullptr) return void(std::copy_n(bar, op_.size.width, out));
    std::copy_n(bar, left, out);
    std::copy_n(bar, op_.size.width - left - size.width, out + left + size.width);
    static constexpr std::array luma = {0.299f, 0.587f, 0.114f};
    static constexpr float one = 1;
    const int64_t plane = op_.channels == ChannelOrder::bgr ? 2 - channel : channel;
    kernels_for<LinearKernels>(isa()).sum_floats(
        channels_ == 3 ? WeightedRows<float>{&planes[plane], &one, 1}
                       : WeightedRows<float>{planes.data(), luma.data(), 3},
        DataType::f32, normalize, out + left, size.width);
  }

  PrepareImage op_;
  const ops::FormatTraits& format_;
  DataType type_;
  Size2D picture_;
  ImagePlacement place_;
  // The channels that are resampled, and those of the result.
  int64_t depth_;
  int64_t channels_;
  Resampler resampler_;
  LineWindow rgb_;
  Lines resampled_;
  Planes planes_;
  Planes lines_;
  Lines unrounded_;
  std::optional<Converter> to_bytes_;
  // A row for each channel.
  std::vector<float> bars_;
  std::optional<YuvPicture> yuv_;
  YuvWeights weights_{};
};

}  // namespace

Implementations prepare_image_implementations() {
  return {implement<PrepareImage, PrepareImageKernel>("fused", PrepareImageKernel::accepts)};
}

}  // namespace foveal::cpu
