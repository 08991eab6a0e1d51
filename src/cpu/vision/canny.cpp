#include <cmath>
#include <cstring>

#include "cpu/kernels/vision/features.hpp"
#include "cpu/vision/separable.hpp"
#include "tables/features.hpp"

namespace foveal::cpu {

namespace {

// Hysteresis on a bit per pixel, so that one step grows the edges in 64 pixels. Each row has a word
// of zeros at either end.
class EdgeBits {
 public:
  EdgeBits(Kernel& owner, const ImageShape& image)
      : pitch_(ceil_div(image.width, 64) + 2),
        weak_(owner.reserve<uint64_t>(image.height * pitch_)),
        strong_(owner.reserve<uint64_t>(image.height * pitch_)),
        queued_(owner.reserve<bool>(image.height * pitch_)),
        stack_(owner.reserve<int64_t>(image.height * pitch_)) {}

  uint64_t* weak(const RunContext& context, int64_t y) const {
    return weak_.in(context) + y * pitch_ + 1;
  }
  uint64_t* strong(const RunContext& context, int64_t y) const {
    return strong_.in(context) + y * pitch_ + 1;
  }

  // Call it once a row's bits are written. From then on, a pixel is weak or strong but not both.
  void adopt(const RunContext& context, int64_t y) const {
    uint64_t* candidates = weak(context, y);
    const uint64_t* edges = strong(context, y);
    for (int64_t i = 0; i < pitch_ - 2; ++i) candidates[i] &= ~edges[i];
    candidates[-1] = candidates[pitch_ - 2] = 0;
    std::fill_n(queued_.in(context) + y * pitch_, pitch_, false);
  }

  // Grows the edges of the rows `seeds` as far as they go within `rows`, and touches no other.
  void grow(const RunContext& context, Window seeds, Window rows) const {
    uint64_t* weak = weak_.in(context);
    uint64_t* strong = strong_.in(context);
    bool* queued = queued_.in(context);
    const int64_t pitch = pitch_;
    const Window words{rows.begin * pitch, rows.end * pitch};
    int64_t* const bottom = stack_.in(context) + words.begin;
    int64_t* top = bottom;
    const auto promote = [&](int64_t i, uint64_t neighbours) {
      if (i < words.begin || i >= words.end || (neighbours & weak[i]) == 0) return;
      strong[i] |= neighbours & weak[i];
      weak[i] &= ~neighbours;
      if (!std::exchange(queued[i], true)) *top++ = i;
    };
    const auto spread = [&](int64_t i) {
      uint64_t edges = strong[i];
      for (uint64_t more = 0; (more = (edges << 1 | edges >> 1) & weak[i]) != 0; weak[i] &= ~more) {
        edges |= more;
      }
      strong[i] = edges;
      promote(i - pitch, edges | edges << 1 | edges >> 1);
      promote(i + pitch, edges | edges << 1 | edges >> 1);
      for (const int64_t row : {i - pitch, i, i + pitch}) {
        promote(row - 1, edges << 63);
        promote(row + 1, edges >> 63);
      }
    };
    for (int64_t y = seeds.begin; y < seeds.end; ++y) {
      for (int64_t i = y * pitch + 1; i < (y + 1) * pitch - 1; ++i) {
        if (strong[i] != 0) spread(i);
      }
      while (top != bottom) {
        queued[*--top] = false;
        spread(*top);
      }
    }
  }

 private:
  int64_t pitch_;
  Scratch<uint64_t> weak_;
  Scratch<uint64_t> strong_;
  Scratch<bool> queued_;
  Scratch<int64_t> stack_;
};

// Each band finds its ridges and grows its own edges. Those that cross bands are grown at the end.
class CannyKernel final : public RowKernel {
 public:
  explicit CannyKernel(Request& request) : CannyKernel(request, request.options<vision::Canny>()) {}

  void compute(const Band& band) const override {
    for (const Channel& channel : channels_) {
      channel.gradient.forget(band);
      channel.plane.forget(band);
    }
    const auto slot = [&](int64_t y) { return edge_row(band, (y + 3) % 3); };
    for (int64_t y = band.rows.begin - 1; y <= band.rows.end; ++y) {
      measure(band, y, slot(y));
      if (y <= band.rows.begin) continue;
      functions_.find_ridges({slot(y - 2), slot(y - 1), slot(y)}, units_.low, units_.high,
                             bits_.weak(band.context, y - 1), bits_.strong(band.context, y - 1),
                             image_.width);
      bits_.adopt(band.context, y - 1);
      starts_band_.in(band.context)[y - 1] = y - 1 == band.rows.begin;
    }
    bits_.grow(band.context, band.rows, band.rows);
  }

  void finish(const RunContext& context) const override {
    for (int64_t y = 1; y < image_.height; ++y) {
      if (starts_band_.in(context)[y]) bits_.grow(context, {y - 1, y + 1}, {0, image_.height});
    }
    parallel_for(context.executor, image_.height, 0.02 * static_cast<double>(image_.width),
                 [&](Window rows, int worker) {
                   const Rows out = band_of(context, rows, worker).outputs[0];
                   for (int64_t y = rows.begin; y < rows.end; ++y) {
                     kernels_.expand_bits(bits_.strong(context, y), out.at<uint8_t>(y),
                                          image_.width);
                   }
                 });
  }

 private:
  struct Channel {
    GradientFilter gradient;
    LineWindow plane;
  };

  CannyKernel(Request& request, const vision::Canny& op)
      : RowKernel(request, 0.4, op.gradient / 2 + 1),
        kernels_(kernels_for<FeatureKernels>(request)),
        functions_(op.norm == vision::Norm::l1 ? kernels_.canny_l1 : kernels_.canny_l2),
        image_(request.inputs[0]),
        slopes_(*this, 8, image_.width, 1, DataType::i16),
        strengths_(*this, 4, image_.width, 1,
                   op.norm == vision::Norm::l1 ? DataType::i16 : DataType::i32, 3),
        bits_(*this, image_),
        starts_band_(reserve<bool>(image_.height)),
        units_(op) {
    ImageShape plane = image_;
    plane.channels = 1;
    while (std::ssize(channels_) < image_.channels) {
      channels_.push_back(
          {{*this,
            plane,
            DataType::u8,
            DataType::i16,
            ops::gradient_taps(op.gradient),
            {op.border, op.border_value},
            units_.divisor},
           {*this, plane, DataType::u8, {op.gradient, 1}, vision::Border::replicate}});
    }
  }

  EdgeRow edge_row(const Band& band, int64_t index) const {
    return {slopes_.at<int16_t>(band, 2 * index), slopes_.at<int16_t>(band, 2 * index + 1),
            strengths_.at(band, index)};
  }

  void measure(const Band& band, int64_t y, const EdgeRow& row) const {
    const bool inside = y >= 0 && y < image_.height;
    if (!inside) std::memset(row.strength, 0, image_.width * strengths_.pixel_bytes());
    for (int64_t c = 0; inside && c < image_.channels; ++c) {
      const auto extract = [&](int64_t at, void* line) {
        extract_channel(isa(), image_, band.inputs[0](at), c, line);
      };
      const auto plane = [&](int64_t at) {
        return image_.channels == 1 ? band.inputs[0](at)
                                    : channels_[c].plane.line(band, at, extract);
      };
      const EdgeRow own = c == 0 ? row : edge_row(band, 3);
      channels_[c].gradient.apply(band, plane, y, own.dx, own.dy);
      functions_.measure(own, image_.width);
      if (c > 0) functions_.keep_stronger(row, own, image_.width);
    }
    strengths_.pad(row.strength);
  }

  const FeatureKernels& kernels_;
  const CannyFunctions& functions_;
  ImageShape image_;
  Lines slopes_;
  Lines strengths_;
  EdgeBits bits_;
  Scratch<bool> starts_band_;
  std::vector<Channel> channels_;
  CannyUnits units_;
};

}  // namespace

Implementations canny_implementations() { return {implement<vision::Canny, CannyKernel>("bits")}; }

}  // namespace foveal::cpu
