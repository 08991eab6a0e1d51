#include <atomic>
#include <cmath>
#include <cstring>

#include "cpu/engines/keypoint_list.hpp"
#include "cpu/kernels/vision/features.hpp"
#include "cpu/kernels/vision/statistics.hpp"
#include "cpu/vision/separable.hpp"
#include "tables/features.hpp"
#include "tables/peaks.hpp"

namespace foveal::cpu {

namespace {

class CornerResponseKernel final : public RowKernel {
 public:
  explicit CornerResponseKernel(Request& request)
      : CornerResponseKernel(request,
                             request.op.as<vision::HarrisResponse>() != nullptr
                                 ? CornerResponse(request.options<vision::HarrisResponse>())
                                 : CornerResponse(request.options<vision::MinEigenvalue>())) {}

  void compute(const Band& band) const override {
    // A line holds dx and then dy.
    const auto slopes = [&](int64_t y, void* line) {
      gradient_.apply(band, band.inputs[0], y, line, static_cast<float*>(line) + half_);
    };
    gradient_.forget(band);
    window_.forget(band);
    float* const sums[] = {sums_.at<float>(band, 0), sums_.at<float>(band, 1),
                           sums_.at<float>(band, 2)};
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      kernels_.sum_products(window_.around(band, y, slopes), block_, half_, sums, width_);
      const auto padded = [&](int i) { return reinterpret_cast<float*>(sums_.pad(sums[i])); };
      float* const lines[] = {padded(0), padded(1), padded(2)};
      if (k_) {
        kernels_.harris_response(lines, block_, *k_, band.outputs[0].at<float>(y), width_);
      } else {
        kernels_.min_eigenvalue(lines, block_, band.outputs[0].at<float>(y), width_);
      }
    }
  }

 private:
  CornerResponseKernel(Request& request, const CornerResponse& op)
      : RowKernel(request, 0.5, op.block / 2 + std::max(op.gradient / 2, 1)),
        kernels_(kernels_for<FeatureKernels>(request)),
        width_(request.inputs[0].shape[1]),
        half_(round_up(width_, 16)),
        block_(op.block),
        k_(op.k),
        gradient_(*this, ImageShape(request.inputs[0]), request.inputs[0].type, DataType::f32,
                  ops::gradient_taps(op.gradient), op.border, op.divisor(request.inputs[0].type)),
        window_(*this, {rows(), 2 * half_, 1}, DataType::f32, {block_, 1}, op.border),
        sums_(*this, 3, width_, 1, DataType::f32, block_, op.border) {}

  const FeatureKernels& kernels_;
  int64_t width_;
  int64_t half_;
  int64_t block_;
  std::optional<float> k_;
  GradientFilter gradient_;
  LineWindow window_;
  Lines sums_;
};

// A list that the bands add to, in any order.
template <class T>
class SharedList {
 public:
  SharedList(Kernel& owner, int64_t capacity)
      : size_(owner.reserve<int64_t>(1)), items_(owner.reserve<T>(capacity)) {}

  void clear(const RunContext& context) const { *size_.in(context) = 0; }
  std::span<T> extend(const RunContext& context, int64_t count) const {
    const int64_t first =
        count == 0
            ? 0
            : std::atomic_ref(*size_.in(context)).fetch_add(count, std::memory_order_relaxed);
    return {items_.in(context) + first, static_cast<size_t>(count)};
  }
  std::span<T> all(const RunContext& context) const {
    return {items_.in(context), static_cast<size_t>(*size_.in(context))};
  }

 private:
  Scratch<int64_t> size_;
  Scratch<T> items_;
};

class FindPeaksKernel final : public RowKernel {
 public:
  explicit FindPeaksKernel(Request& request)
      : RowKernel(request, 0, 1),
        kernels_(kernels_for<FeatureKernels>(request)),
        op_(request.options<vision::FindPeaks>()),
        image_(request.inputs[0]),
        has_mask_(request.has(1)),
        spacer_(op_, image_.height, image_.width),
        places_(reserve_line<int32_t>(image_.width)),
        greatest_(reserve<float>(1, workers())),
        peaks_(*this, image_.height * image_.width),
        cells_(reserve<const Peak*>(spacer_.cells())),
        list_(request) {
    work_by_input_rows(request, 0.2);
  }

  void begin(const RunContext& context) const override {
    peaks_.clear(context);
    for (int worker = 0; worker < workers(); ++worker) *greatest_.in(context, worker) = 0;
  }

  void compute(const Band& band) const override {
    float& greatest = *band.own(greatest_);
    int32_t* places = band.own(places_);
    const auto row = [&](int64_t y) { return band.inputs[0].at<const float>(y); };
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const uint8_t* mask = has_mask_ ? band.inputs[1].at<const uint8_t>(y) : nullptr;
      greatest = std::max(greatest, greatest_of(row(y), mask));
      if (y == 0 || y == image_.height - 1 || image_.width < 3) continue;
      int64_t count = kernels_.find_peaks({row(y - 1), row(y), row(y + 1)}, limit(greatest), places,
                                          image_.width - 2);
      if (has_mask_) {
        const auto is_masked = [&](int32_t x) { return mask[x + 1] == 0; };
        count = std::remove_if(places, places + count, is_masked) - places;
      }
      std::transform(places, places + count, peaks_.extend(band.context, count).begin(),
                     [&](int32_t x) {
                       return Peak{row(y)[x + 1], static_cast<int32_t>(y), x + 1};
                     });
    }
  }

  void finish(const RunContext& context) const override {
    float greatest = 0;
    for (int worker = 0; worker < workers(); ++worker) {
      greatest = std::max(greatest, *greatest_.in(context, worker));
    }
    const std::span<Peak> all = peaks_.all(context);
    const auto end = std::remove_if(
        all.begin(), all.end(), [&](const Peak& peak) { return !(peak.value > limit(greatest)); });
    list_.close(context,
                spacer_.keep({all.begin(), end}, cells_.in(context), context.output<KeyPoint>(0)));
  }

 private:
  float greatest_of(const float* row, const uint8_t* mask) const {
    if (has_mask_) return kernels_.masked_greatest(row, mask, image_.width);
    return kernels_for<StatisticsKernels>(isa()).range(DataType::f32, row, image_.width).greatest;
  }

  float limit(float greatest) const {
    return op_.quality > 0 ? std::max(op_.threshold, greatest * op_.quality) : op_.threshold;
  }

  const FeatureKernels& kernels_;
  vision::FindPeaks op_;
  ImageShape image_;
  bool has_mask_;
  PeakSpacer spacer_;
  Scratch<int32_t> places_;
  Scratch<float> greatest_;
  SharedList<Peak> peaks_;
  Scratch<const Peak*> cells_;
  KeyPointList list_;
};

class FastCornersKernel final : public RowKernel {
 public:
  explicit FastCornersKernel(Request& request)
      : RowKernel(request, 0, 4),
        kernels_(kernels_for<FeatureKernels>(request)),
        op_(request.options<vision::FastCorners>()),
        image_(request.inputs[0]),
        contrasts_(*this, image_, DataType::u8, {3, 3}),
        places_(reserve_line<int32_t>(image_.width)),
        corners_(*this, image_.height * image_.width),
        rows_(reserve<Row>(image_.height)),
        list_(request) {
    work_by_input_rows(request, 0.15);
  }

  void begin(const RunContext& context) const override { corners_.clear(context); }

  void compute(const Band& band) const override {
    const auto measure = [&](int64_t y, void* line) {
      auto* out = static_cast<uint8_t*>(line);
      if (y < 3 || y >= image_.height - 3 || image_.width < 7) {
        return void(std::fill_n(out, image_.width, 0));
      }
      const auto row = [&](int64_t offset) { return band.inputs[0].at<const uint8_t>(y + offset); };
      kernels_.fast_contrast({row(-3), row(-2), row(-1), row(0), row(1), row(2), row(3)},
                             static_cast<uint8_t>(op_.threshold), out + 3, image_.width - 6);
      std::fill_n(out, 3, 0);
      std::fill_n(out + image_.width - 3, 3, 0);
    };
    contrasts_.forget(band);
    int32_t* places = band.own(places_);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const void* const* lines = contrasts_.around(band, y, measure);
      const auto line = [&](int i) { return static_cast<const uint8_t*>(lines[i]); };
      // A strength is the contrast less 1, and one of 0 is no stronger than its neighbours.
      const int64_t count = kernels_.find_corners({line(0), line(1), line(2)}, op_.suppress ? 2 : 1,
                                                  op_.suppress, places, image_.width);
      const std::span<Corner> found = corners_.extend(band.context, count);
      std::transform(places, places + count, found.begin(), [&](int32_t x) {
        return Corner{static_cast<uint32_t>(x), line(1)[x + 1] - 1U};
      });
      rows_.in(band.context)[y] = {found.data(), count, 0};
    }
  }

  void finish(const RunContext& context) const override {
    Row* rows = rows_.in(context);
    const int64_t found = std::ssize(corners_.all(context));
    list_.close(context, found);
    if (found > list_.capacity()) keep_strongest(context);
    int64_t total = 0;
    for (Row& row : std::span(rows, image_.height)) {
      row.place = std::exchange(total, total + row.count);
    }
    parallel_for(context.executor, image_.height,
                 static_cast<double>(total) / static_cast<double>(image_.height),
                 [&](Window part, int /*worker*/) {
                   for (auto y = static_cast<int32_t>(part.begin); y < part.end; ++y) {
                     for (int64_t i = 0; i < rows[y].count; ++i) {
                       const Corner corner = rows[y].corners[i];
                       context.output<KeyPoint>(0)[rows[y].place + i] = {
                           static_cast<int32_t>(corner.x),
                           y,
                           static_cast<float>(corner.strength),
                           0,
                           0,
                           1,
                           0};
                     }
                   }
                 });
  }

 private:
  struct Corner {
    uint32_t x : 24;
    uint32_t strength : 8;
  };
  struct Row {
    Corner* corners;
    int64_t count;
    int64_t place;
  };

  // Of those that are just strong enough, the first in row order stay.
  void keep_strongest(const RunContext& context) const {
    std::array<int64_t, UINT8_MAX + 1> counts{};
    for (const Corner corner : corners_.all(context)) ++counts[corner.strength];
    int weakest = UINT8_MAX;
    int64_t room = list_.capacity();
    while (counts[weakest] <= room) room -= counts[weakest--];
    for (Row& row : std::span(rows_.in(context), image_.height)) {
      int64_t kept = 0;
      for (const Corner corner : std::span(row.corners, row.count)) {
        const int strength = corner.strength;
        if (strength > weakest || (strength == weakest && room-- > 0)) row.corners[kept++] = corner;
      }
      row.count = kept;
    }
  }

  const FeatureKernels& kernels_;
  vision::FastCorners op_;
  ImageShape image_;
  LineWindow contrasts_;
  Scratch<int32_t> places_;
  SharedList<Corner> corners_;
  Scratch<Row> rows_;
  KeyPointList list_;
};

}  // namespace

Implementations corner_implementations() {
  return {implement<vision::HarrisResponse, CornerResponseKernel>("simd"),
          implement<vision::MinEigenvalue, CornerResponseKernel>("simd"),
          implement<vision::FindPeaks, FindPeaksKernel>("simd"),
          implement<vision::FastCorners, FastCornersKernel>("simd")};
}

}  // namespace foveal::cpu
