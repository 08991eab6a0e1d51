#include "cpu/kernels/vision/distances.hpp"
#include <cmath>
#include "cpu/vision/lines.hpp"

namespace foveal::cpu {

namespace {

// A column, and the first pixel of the row that it is nearest to.
struct Site {
  int32_t column;
  int32_t from;
};

// Meijster's scan of a row, in a time that does not depend on the distances. For l2 it gives their
// squares.
template <DistanceKind kind>
void scan_row(const uint16_t* heights, Site* sites, float* out, int32_t width) {
  const auto distance = [&](int32_t x, int32_t column) {
    const int32_t across = std::abs(x - column);
    const int32_t down = heights[column];
    return kind == DistanceKind::l2 ? across * across + down * down : std::max(across, down);
  };
  // The last pixel that is no further from column a than from the later column b.
  const auto boundary = [&](int32_t a, int32_t b) {
    if (kind == DistanceKind::l2) return (distance(0, b) - distance(0, a)) / (2 * (b - a));
    return heights[a] <= heights[b] ? std::max(a + heights[b], (a + b) / 2)
                                    : std::min(b - heights[a], (a + b) / 2);
  };
  int32_t count = 0;
  for (int32_t x = 0; x < width; ++x) {
    if (heights[x] == no_height) continue;
    while (count > 0 && distance(sites[count - 1].from, sites[count - 1].column) >
                            distance(sites[count - 1].from, x)) {
      --count;
    }
    const int32_t from = count == 0 ? 0 : boundary(sites[count - 1].column, x) + 1;
    if (from < width) sites[count++] = {x, from};
  }
  if (count == 0) return void(std::fill_n(out, width, HUGE_VALF));
  for (int32_t x = width - 1; x >= 0; --x) {
    const Site site = sites[count - 1];
    out[x] = static_cast<float>(distance(x, site.column));
    count -= x == site.from ? 1 : 0;
  }
}

// For l1, it is enough to go right and then left.
template <>
void scan_row<DistanceKind::l1>(const uint16_t* heights, Site* /*sites*/, float* out,
                                int32_t width) {
  constexpr int32_t far = 1 << 20;
  int32_t least = far;
  for (int32_t x = 0; x < width; ++x) {
    least = std::min(least, (heights[x] == no_height ? far : heights[x]) - x);
    out[x] = static_cast<float>(least + x);
  }
  if (least > far / 2) return void(std::fill_n(out, width, HUGE_VALF));
  least = far;
  for (int32_t x = width - 1; x >= 0; --x) {
    least = std::min(least, static_cast<int32_t>(out[x]) + x);
    out[x] = static_cast<float>(least - x);
  }
}

// Along the columns, and then along each row.
class DistanceTransformKernel final : public RowKernel {
 public:
  explicit DistanceTransformKernel(Request& request)
      : RowKernel(request, 0.6),
        kernels_(kernels_for<DistanceKernels>(request)),
        kind_(static_cast<DistanceKind>(request.options<vision::DistanceTransform>().metric)),
        width_(request.inputs[0].shape[1]),
        pitch_(round_up(width_, strip)),
        heights_(reserve<uint16_t>(rows() * pitch_)),
        line_(reserve<uint16_t>(pitch_ + 2 * margin, workers())),
        sites_(reserve<Site>(width_, workers())) {}

  void begin(const RunContext& context) const override {
    const Rows mask = band_of(context, {}, 0).inputs[0];
    const double cost = 0.08 * static_cast<double>(rows() * strip);
    parallel_for(context.executor, pitch_ / strip, cost, [&](Window strips, int /*worker*/) {
      const int64_t left = strips.begin * strip;
      const int64_t size = std::min(strips.end * strip, width_) - left;
      const auto row = [&](int64_t y) { return heights_.in(context) + y * pitch_ + left; };
      for (int64_t y = 0; y < rows(); ++y) {
        kernels_.descend(mask.at<const uint8_t>(y) + left, y == 0 ? nullptr : row(y - 1), row(y),
                         size);
      }
      for (int64_t y = rows() - 2; y >= 0; --y) kernels_.ascend(row(y + 1), row(y), size);
    });
  }

  void compute(const Band& band) const override {
    static constexpr std::array scans = {scan_row<DistanceKind::l2>, scan_row<DistanceKind::l1>,
                                         scan_row<DistanceKind::chessboard>};
    std::fill_n(band.own(line_), pitch_ + 2 * margin, no_height);
    // Where a search has failed, those of the next rows would too.
    constexpr int64_t rows_without_search = 8;
    int64_t next_search = 0;
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const uint16_t* heights = heights_.in(band.context) + y * pitch_;
      auto* out = band.outputs[0].at<float>(y);
      if (y >= next_search) {
        if (kernels_.search(kind_, heights, band.own(line_) + margin, out, width_)) continue;
        next_search = y + rows_without_search;
      }
      scans[static_cast<size_t>(kind_)](heights, band.own(sites_), out,
                                        static_cast<int32_t>(width_));
      if (kind_ == DistanceKind::l2) kernels_.take_roots(out, width_);
    }
  }

 private:
  // Threads take whole cache lines of the mask.
  static constexpr int64_t strip = cache_line;
  static constexpr int64_t margin = 256;
  static_assert(margin >= max_search);

  const DistanceKernels& kernels_;
  DistanceKind kind_;
  int64_t width_;
  int64_t pitch_;
  Scratch<uint16_t> heights_;
  Scratch<uint16_t> line_;
  Scratch<Site> sites_;
};

}  // namespace

Implementations distance_implementations() {
  return {implement<vision::DistanceTransform, DistanceTransformKernel>("separable")};
}

}  // namespace foveal::cpu
