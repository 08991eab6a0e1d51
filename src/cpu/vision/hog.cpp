#include "cpu/kernels/vision/hog.hpp"

#include <cmath>

#include "cpu/vision/lines.hpp"
#include "ops/vision/hog.hpp"
#include "tables/features.hpp"

namespace foveal::cpu {

namespace {

class HogBlocksKernel final : public RowKernel {
 public:
  explicit HogBlocksKernel(Request& request)
      : RowKernel(request, 3),
        kernels_(kernels_for<HogKernels>(request)),
        hog_(request.options<vision::HogBlocks>().hog),
        image_(request.inputs[0]),
        across_(request.outputs[0].shape[1]),
        cells_{hog_.block.height / hog_.cell.height, hog_.block.width / hog_.cell.width},
        half_(round_up(image_.width, 16)),
        stride_(round_up(cells_.height * hog_.bins, lanes_of(isa()))),
        down_weights_(cell_shares(hog_, &Size2D::height)),
        across_weights_(cell_shares(hog_, &Size2D::width)),
        plane_(reserve_line<uint8_t>(image_.width)),
        oriented_(*this, {image_.height, 2 * half_, 1}, DataType::f32, {hog_.block.height, 1},
                  vision::Border::replicate),
        block_rows_(reserve<OrientedRow>(hog_.block.height, workers())),
        columns_(reserve<float>(checked_multiply(half_, stride_), workers())) {
    while (std::ssize(channels_) < std::min<int64_t>(image_.channels, 3)) {
      channels_.emplace_back(*this, ImageShape(image_.height, image_.width, 1), DataType::f32,
                             Size2D{3, 3}, vision::Border::reflect);
    }
  }

  Window needs(size_t /*input*/, Window rows) const override {
    return {
        std::max<int64_t>(rows.begin * hog_.block_stride.height - 1, 0),
        std::min((rows.end - 1) * hog_.block_stride.height + hog_.block.height + 1, image_.height)};
  }

  void compute(const Band& band) const override {
    oriented_.forget(band);
    for (const LineWindow& channel : channels_) channel.forget(band);
    const auto make = [&](int64_t y, void* line) { orient(band, y, halves_of(line)); };
    OrientedRow* rows = band.own(block_rows_);
    const int64_t length = cells_.height * hog_.bins;
    for (int64_t block = band.rows.begin; block < band.rows.end; ++block) {
      for (int64_t y = 0; y < hog_.block.height; ++y) {
        rows[y] = halves_of(
            const_cast<void*>(oriented_.line(band, block * hog_.block_stride.height + y, make)));
      }
      kernels_.vote_down(rows, {down_weights_.data(), cells_.height, hog_.block.height}, hog_.bins,
                         band.own(columns_), stride_, image_.width);
      const auto out = [&](int64_t x) {
        return band.outputs[0].at<float>(block) + x * length * cells_.width;
      };
      for (int64_t x = 0; x < across_; ++x) {
        kernels_.vote_across(band.own(columns_) + x * hog_.block_stride.width * stride_, stride_,
                             {across_weights_.data(), cells_.width, hog_.block.width}, length,
                             out(x));
      }
      // Each in a loop of its own, so that no block waits for its own stores.
      const int64_t size = length * cells_.width;
      for (int64_t x = 0; x < across_; ++x) {
        kernels_.normalize(out(x), size, HUGE_VALF, hog_.norm == vision::BlockNorm::l1,
                           0.1f * static_cast<float>(size));
      }
      for (int64_t x = 0; x < across_ && hog_.norm == vision::BlockNorm::l2_hysteresis; ++x) {
        kernels_.normalize(out(x), size, hog_.clip, false, 1e-3f);
      }
    }
  }

 private:
  OrientedRow halves_of(void* line) const {
    return {static_cast<float*>(line), static_cast<float*>(line) + half_};
  }

  void orient(const Band& band, int64_t y, const OrientedRow& out) const {
    std::array<const float*, 9> lines{};
    for (int64_t c = 0; c < std::ssize(channels_); ++c) {
      const auto convert = [&](int64_t row, void* line) {
        extract_channel(isa(), image_, band.inputs[0](row), c, band.own(plane_));
        kernels_.to_floats(band.own(plane_), hog_.gamma, static_cast<float*>(line), image_.width);
      };
      const void* const* around = channels_[c].around(band, y, convert);
      for (int64_t i = 0; i < 3; ++i) lines[3 * c + i] = static_cast<const float*>(around[i]);
    }
    kernels_.orient(lines.data(), std::ssize(channels_), hog_.bins, hog_.is_signed, out,
                    image_.width);
  }

  const HogKernels& kernels_;
  vision::Hog hog_;
  ImageShape image_;
  int64_t across_;
  Size2D cells_;
  int64_t half_;
  int64_t stride_;
  std::vector<float> down_weights_;
  std::vector<float> across_weights_;
  Scratch<uint8_t> plane_;
  std::vector<LineWindow> channels_;
  LineWindow oriented_;
  Scratch<OrientedRow> block_rows_;
  Scratch<float> columns_;
};

class ScoreWindowsKernel final : public RowKernel {
 public:
  explicit ScoreWindowsKernel(Request& request)
      : RowKernel(with_dense_inputs(request),
                  0.05 * static_cast<double>(request.inputs[1].elements())),
        kernels_(kernels_for<HogKernels>(request)),
        stride_(request.options<ops::ScoreWindows>().stride),
        blocks_(request.inputs[0]),
        window_(request.inputs[1]),
        across_(request.outputs[0].shape[1]) {}

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const auto* blocks = band.inputs[0].at<const float>(y * stride_.height);
      for (int64_t x = 0; x < across_; ++x) {
        band.outputs[0].at<float>(y)[x] =
            *band.context.input<float>(2) +
            kernels_.score(blocks + x * stride_.width * blocks_.channels, blocks_.row_size(),
                           band.context.input<float>(1), window_.height, window_.row_size());
      }
    }
  }

 private:
  static Request& with_dense_inputs(Request& request) {
    std::for_each(request.inputs.begin(), request.inputs.end(), want_dense);
    return request;
  }

  const HogKernels& kernels_;
  Size2D stride_;
  ImageShape blocks_;
  ImageShape window_;
  int64_t across_;
};

class CollectWindowsKernel final : public Kernel {
 public:
  explicit CollectWindowsKernel(Request& request) : op_(request.options<ops::CollectWindows>()) {
    int64_t total = 0;
    for (Argument& map : request.inputs) {
      want_dense(map);
      shapes_.emplace_back(map);
      total += map.elements();
    }
    want_dense(request.outputs[0]);
    candidates_ = reserve<Candidate>(total);
  }

  void run(const RunContext& context) const override {
    Candidate* const first = candidates_.in(context);
    Candidate* end = first;
    for (int map = 0; map < std::ssize(shapes_); ++map) {
      const auto* scores = context.input<float>(map);
      for (int64_t place = 0; place < shapes_[map].height * shapes_[map].width; ++place) {
        if (scores[place] >= op_.threshold) *end++ = {scores[place], map, place};
      }
    }
    std::sort(first, end, [](const Candidate& a, const Candidate& b) {
      return std::tie(b.score, a.map, a.place) < std::tie(a.score, b.map, b.place);
    });
    auto* rows = context.output<float>(0);
    std::fill_n(rows, op_.capacity * 6, 0);
    const bool suppresses = op_.iou_threshold < 1 || op_.min_distance > 0;
    int64_t kept = 0;
    for (const Candidate candidate : std::span(first, end)) {
      const Box box = box_of(candidate);
      if (suppresses && std::any_of(first, first + kept, [&](const Candidate& other) {
            return hides(box_of(other), box);
          })) {
        continue;
      }
      if (kept < op_.capacity) {
        const std::array<double, 6> row = {static_cast<double>(box.model),
                                           candidate.score,
                                           box.low[1],
                                           box.low[0],
                                           box.high[1],
                                           box.high[0]};
        std::copy(row.begin(), row.end(), rows + 6 * kept);
      }
      first[kept++] = candidate;
    }
    *context.output<int64_t>(1) = kept;
  }

 private:
  struct Candidate {
    float score;
    int map;
    int64_t place;
  };
  // As y and x.
  struct Box {
    int model;
    std::array<double, 2> low;
    std::array<double, 2> high;

    double area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
  };

  Box box_of(const Candidate& candidate) const {
    const ops::CollectWindows::Map& map = op_.maps[candidate.map];
    const auto [y, x] = std::div(candidate.place, shapes_[candidate.map].width);
    const std::array low = {static_cast<double>(y) * map.stride[0],
                            static_cast<double>(x) * map.stride[1]};
    return {map.model, low, {low[0] + map.window[0], low[1] + map.window[1]}};
  }

  bool hides(const Box& a, const Box& b) const {
    double common = 1;
    double distance = 0;
    for (const int i : {0, 1}) {
      common *= std::max(std::min(a.high[i], b.high[i]) - std::max(a.low[i], b.low[i]), 0.0);
      distance += std::pow((a.low[i] + a.high[i] - b.low[i] - b.high[i]) / 2, 2);
    }
    return a.model == b.model && (common / (a.area() + b.area() - common) > op_.iou_threshold ||
                                  distance < double{op_.min_distance} * op_.min_distance);
  }

  ops::CollectWindows op_;
  std::vector<ImageShape> shapes_;
  Scratch<Candidate> candidates_;
};

}  // namespace

Implementations hog_implementations() {
  return {implement<vision::HogBlocks, HogBlocksKernel>("separable"),
          implement<ops::ScoreWindows, ScoreWindowsKernel>("simd"),
          implement<ops::CollectWindows, CollectWindowsKernel>("greedy")};
}

}  // namespace foveal::cpu
