#include <cstring>

#include "cpu/vision/separable.hpp"

namespace foveal::cpu {

namespace {

class PyramidDownKernel final : public RowKernel {
 public:
  explicit PyramidDownKernel(Request& request)
      : PyramidDownKernel(request, request.options<vision::PyramidDown>()) {}

  Window needs(size_t input, Window rows) const override {
    return RowKernel::needs(input, {2 * rows.begin, 2 * rows.end - 1});
  }

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      blur_.apply(band, band.inputs[0], 2 * y, line_.at(band));
      moves_.keep_even(line_.at(band), band.outputs[0].at(y), ceil_div(image_.width, 2));
    }
  }

 private:
  PyramidDownKernel(Request& request, const vision::PyramidDown& op)
      : RowKernel(request, 0.25, 2),
        image_(request.inputs[0]),
        moves_(channel_moves(isa(), request.inputs[0].type, image_.channels)),
        blur_(*this, image_, request.inputs[0].type, request.inputs[0].type,
              SeparableTaps::mean({1, 4, 6, 4, 1}, {1, 4, 6, 4, 1}), {op.border, op.border_value}),
        line_(*this, 1, image_.width, image_.channels, request.inputs[0].type) {}

  ImageShape image_;
  const ChannelMoves& moves_;
  SeparableFilter blur_;
  Lines line_;
};

// Even and odd outputs each see a part of the taps, which makes four small filters.
class PyramidUpKernel final : public RowKernel {
 public:
  explicit PyramidUpKernel(Request& request)
      : RowKernel(request, 0.06, 1),
        image_(request.inputs[0]),
        width_(request.outputs[0].shape[1]),
        moves_(channel_moves(isa(), request.inputs[0].type, image_.channels)),
        lines_(*this, 2, image_.width, image_.channels, request.inputs[0].type) {
    // Reflecting the large image repeats the small one's last pixel.
    Edges edges(vision::Border::reflect);
    edges.after = vision::Border::replicate;
    const std::array<ops::Taps, 2> taps = {{{1, 6, 1}, {0, 1, 1}}};
    for (int i = 0; i < 4; ++i) {
      filters_.emplace_back(*this, image_, request.inputs[0].type, request.inputs[0].type,
                            SeparableTaps::mean(taps[i / 2], taps[i % 2]), edges);
    }
  }

  Window needs(size_t input, Window rows) const override {
    return RowKernel::needs(input, {rows.begin / 2, ceil_div(rows.end, 2)});
  }

  void compute(const Band& band) const override {
    const int64_t pixel = lines_.pixel_bytes();
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const std::byte* sums = filters_[y % 2 * 2].sum_down(band, band.inputs[0], y / 2);
      for (const int odd : {0, 1}) {
        filters_[y % 2 * 2 + odd].sum_across(band, sums, lines_.at(band, odd));
      }
      std::byte* out = band.outputs[0].at(y);
      moves_.zip(lines_.at(band, 0), lines_.at(band, 1), out, width_ / 2);
      if (width_ % 2 == 1) {
        std::memcpy(out + (width_ - 1) * pixel, lines_.at(band, 0) + width_ / 2 * pixel, pixel);
      }
    }
  }

 private:
  ImageShape image_;
  int64_t width_;
  const ChannelMoves& moves_;
  Lines lines_;
  std::vector<SeparableFilter> filters_;
};

}  // namespace

Implementations pyramid_implementations() {
  return {implement<vision::PyramidDown, PyramidDownKernel>("separable"),
          implement<vision::PyramidUp, PyramidUpKernel>("separable")};
}

}  // namespace foveal::cpu
