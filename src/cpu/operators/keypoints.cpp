#include <numeric>

#include "cpu/engines/keypoint_list.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/scan.hpp"
#include "foveal/ops/keypoints.hpp"
#include "foveal/vision/flow.hpp"

namespace foveal::cpu {

namespace {

// Bands of rows are counted first, so that each thread knows where its points go.
class ThresholdKeypointsKernel final : public Kernel {
 public:
  explicit ThresholdKeypointsKernel(Request& request)
      : kernels_(kernels_for<ScanKernels>(request)),
        threshold_(static_cast<uint8_t>(request.options<ThresholdKeypoints>().threshold)),
        list_(request) {
    Argument& image = request.inputs[0];
    want_contiguous_axis(image, 1);
    rows_ = {0, image.elements() == 0 ? 0 : image.shape[0]};
    width_ = image.shape[1];
    stride_ = image.strides[0];
    bands_ = workers_of(request) == 1 ? 1 : 4 * workers_of(request);
    starts_ = reserve<int64_t>(bands_);
  }

  void run(const RunContext& context) const override {
    const auto* image = context.input<uint8_t>(0);
    int64_t* starts = starts_.in(context);
    const double band_cost =
        0.03 * static_cast<double>(rows_.size() * width_) / static_cast<double>(bands_);
    starts[0] = 0;
    parallel_for(context.executor, bands_ - 1, band_cost, [&](Window bands, int /*worker*/) {
      for (int64_t band = bands.begin; band < bands.end; ++band) {
        starts[band + 1] = scan(image, band, nullptr, list_.capacity()) - list_.capacity();
      }
    });
    std::partial_sum(starts, starts + bands_, starts);
    parallel_for(context.executor, bands_, 2 * band_cost, [&](Window bands, int /*worker*/) {
      for (int64_t band = bands.begin; band < bands.end; ++band) {
        const int64_t end = scan(image, band, context.output<KeyPoint>(0), starts[band]);
        if (band == bands_ - 1) list_.close(context, end);
      }
    });
  }

 private:
  // Writes a band's points from position `next`, counts those past the capacity, and returns the
  // position after them.
  int64_t scan(const uint8_t* image, int64_t band, KeyPoint* points, int64_t next) const {
    const Window rows = rows_.part(band, bands_);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      const uint8_t* pixels = image + y * stride_;
      next += next < list_.capacity()
                  ? kernels_.emit_keypoints(pixels, width_, threshold_, static_cast<int32_t>(y),
                                            points + next, list_.capacity() - next)
                  : kernels_.count_at_least(pixels, width_, threshold_);
    }
    return next;
  }

  const ScanKernels& kernels_;
  uint8_t threshold_;
  KeyPointList list_;
  Window rows_;
  int64_t width_ = 0;
  int64_t stride_ = 0;
  int64_t bands_ = 1;
  Scratch<int64_t> starts_;
};

class PositionsKernel final : public Kernel {
 public:
  explicit PositionsKernel(Request& request) : count_(request.inputs[0].elements()) {
    want_dense(request.inputs[0]);
    want_dense(request.outputs[0]);
  }

  void run(const RunContext& context) const override {
    auto* next = context.output<float>();
    for (const KeyPoint& point : std::span(context.input<KeyPoint>(0), count_)) {
      *next++ = static_cast<float>(point.x);
      *next++ = static_cast<float>(point.y);
    }
  }

 private:
  int64_t count_;
};

}  // namespace

Implementations keypoint_implementations() {
  return {implement<ThresholdKeypoints, ThresholdKeypointsKernel>("simd"),
          implement<vision::Positions, PositionsKernel>("plain")};
}

}  // namespace foveal::cpu
