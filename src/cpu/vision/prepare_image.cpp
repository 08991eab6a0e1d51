#include "foveal/ops/prepare_image.hpp"

#include "cpu/vision/resampler.hpp"
#include "cpu/vision/yuv.hpp"

namespace foveal::cpu {

namespace {

// Only the rows that the resize reads are converted, into planes of R, G and B. Each plane is then
// resampled straight into its place, normalised on the way.
class PrepareImageKernel final : public RowKernel {
 public:
  explicit PrepareImageKernel(Request& request)
      : RowKernel(request, 0),
        op_(request.options<PrepareImage>()),
        format_(ops::traits_of(op_.format)),
        picture_(ops::expect_picture(op_.format, request.inputs)),
        place_(place_image(op_, picture_)),
        channels_(op_.channels == ChannelOrder::gray ? 1 : 3),
        plane_bytes_(round_up(picture_.width, cache_line)),
        resampler_(*this, {place_.source.size.height, place_.source.size.width, 1}, DataType::u8,
                   {place_.target.size}, op_.antialias),
        rgb_(*this, {picture_.height, 3 * plane_bytes_, 1}, DataType::u8,
             {resampler_.taps_down(), 1}, vision::Border::replicate),
        lines_(*this, op_.size.width, 3, DataType::f32) {
    if (format_.is_yuv()) {
      yuv_.emplace(*this, op_.format, picture_, ops::is_stacked(op_.format, request.inputs));
      weights_ = yuv_->weights(op_.standard, op_.range, false);
    }
    for (int64_t c = 0; c < channels_; ++c) {
      bars_.insert(bars_.end(), op_.size.width, (op_.bar_value - op_.mean[c]) / op_.deviation[c]);
    }
    set_work(op_.size.height, 4 * resampler_.row_cost());
  }

  static bool accepts(const Request& request) { return request.inputs[0].type == DataType::u8; }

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
    auto* out = band.context.output<float>();
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      for (int64_t c = 0; c < channels_; ++c) {
        make_row(band, y, c,
                 interleaved ? static_cast<float*>(lines_.lines(band)[c])
                             : out + (c * op_.size.height + y) * op_.size.width);
      }
      if (interleaved) {
        lines_.merge(lines_.lines(band), out + y * op_.size.width * 3, op_.size.width);
      }
    }
  }

 private:
  void convert(const Band& band, int64_t y, uint8_t* line) const {
    std::array<uint8_t*, 3> planes = {line, line + plane_bytes_, line + 2 * plane_bytes_};
    if (yuv_) return yuv_->to_rgb(band, y, weights_, planes.data(), 1);
    if (format_.blue_first) std::swap(planes[0], planes[2]);
    const Planes::Pointers targets = {planes[0], planes[1], planes[2]};
    channel_moves(isa(), DataType::u8, format_.channels)
        .split(band.inputs[0](y), targets.data(), picture_.width);
  }

  void resample(const Band& band, int64_t y, int64_t plane, const FloatFinish& finish,
                void* out) const {
    const auto make = [&](int64_t row, void* line) {
      convert(band, row, static_cast<uint8_t*>(line));
    };
    const int64_t offset =
        (op_.format == vision::ColorFormat::gray ? 0 : plane * plane_bytes_) + place_.source.left;
    const auto source = [&](int64_t row) -> const void* {
      return static_cast<const uint8_t*>(rgb_.line(band, place_.source.top + row, make)) + offset;
    };
    resampler_.apply(band, source, y, finish, out);
  }

  void make_row(const Band& band, int64_t y, int64_t channel, float* out) const {
    const FloatFinish normalize{.factor = 1 / op_.deviation[channel],
                                .offset = -op_.mean[channel] / op_.deviation[channel]};
    const float* bar = bars_.data() + channel * op_.size.width;
    const auto [top, left, size] = place_.target;
    if (y < top || y >= top + size.height) return void(std::copy_n(bar, op_.size.width, out));
    std::copy_n(bar, left, out);
    std::copy_n(bar, op_.size.width - left - size.width, out + left + size.width);
    if (channels_ == 3) {
      return resample(band, y - top, op_.channels == ChannelOrder::bgr ? 2 - channel : channel,
                      normalize, out + left);
    }
    constexpr std::array luma = {0.299f, 0.587f, 0.114f};
    const Planes::Pointers planes = lines_.lines(band);
    for (int64_t plane = 0; plane < 3; ++plane) resample(band, y - top, plane, {}, planes[plane]);
    kernels_for<LinearKernels>(isa()).sum_floats({planes.data(), luma.data(), 3}, DataType::f32,
                                                 normalize, out + left, size.width);
  }

  PrepareImage op_;
  const ops::FormatTraits& format_;
  Size2D picture_;
  ImagePlacement place_;
  int64_t channels_;
  int64_t plane_bytes_;
  Resampler resampler_;
  LineWindow rgb_;
  Planes lines_;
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
