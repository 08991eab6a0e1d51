#include <numeric>
#include "cpu/kernels/vision/bit_masks.hpp"
#include "cpu/vision/rows.hpp"

namespace foveal::cpu {

namespace {

// It joins runs, which it finds among bits, and touches the pixels only to pack and to label them.
class LabelComponentsKernel final : public RowKernel {
 public:
  explicit LabelComponentsKernel(Request& request)
      : RowKernel(request, 0.15),
        kernels_(kernels_for<BitMaskKernels>(request)),
        width_(request.inputs[0].shape[1]),
        words_(words_for_row(width_)),
        strip_rows_(request.options<vision::LabelComponents>().connectivity / 4),
        strips_(ceil_div(rows(), strip_rows_)),
        bits_(reserve<uint64_t>(rows() * words_)),
        first_runs_(reserve<uint32_t>(strips_ + 1)),
        parents_(reserve<uint32_t>(strips_ * ceil_div(width_, 2) + 2 * slack)) {}

  void begin(const RunContext& context) const override {
    const Rows mask = band_of(context, {}, 0).inputs[0];
    uint32_t* first_runs = first_runs_.in(context);
    const auto pixels = static_cast<double>(strip_rows_ * width_);
    for_each_item(context.executor, strips_, 0.03 * pixels, [&](int64_t i, int /*worker*/) {
      for (int64_t y = i * strip_rows_; y < std::min((i + 1) * strip_rows_, rows()); ++y) {
        kernels_.pack(mask.at<const uint8_t>(y), row(context, y), width_);
      }
      first_runs[i + 1] = kernels_.count_runs(strip(context, i, 0));
    });
    first_runs[0] = 0;
    std::partial_sum(first_runs, first_runs + strips_ + 1, first_runs);
    uint32_t* parents = parents_.in(context) + slack;
    std::iota(parents, parents + first_runs[strips_], 0U);
    for (int64_t i = 1; i < strips_; ++i) {
      kernels_.join_strips(strip(context, i - 1, first_runs[i - 1]),
                           strip(context, i, first_runs[i]), strip_rows_ == 2, parents);
    }
    // Parents give way to labels. A root is its component's first run, as OpenCV's order wants.
    uint32_t count = 1;
    for (uint32_t run = 0; run < first_runs[strips_]; ++run) {
      const uint32_t parent = std::exchange(parents[run], count);
      parents[run] = parents[parent];
      count += parent == run ? 1 : 0;
    }
    *context.output<int64_t>(1) = count;
  }

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const int64_t i = y / strip_rows_;
      kernels_.write_labels(strip(band.context, i, first_runs_.in(band.context)[i]),
                            row(band.context, y), parents_.in(band.context) + slack,
                            band.outputs[0].at<int32_t>(y), width_);
    }
  }

 private:
  static constexpr int64_t slack = 16;

  uint64_t* row(const RunContext& context, int64_t y) const {
    return bits_.in(context) + y * words_;
  }

  Strip strip(const RunContext& context, int64_t i, uint32_t first_run) const {
    return {row(context, i * strip_rows_),
            row(context, std::min((i + 1) * strip_rows_, rows()) - 1), words_, first_run};
  }

  const BitMaskKernels& kernels_;
  int64_t width_;
  int64_t words_;
  int64_t strip_rows_;
  int64_t strips_;
  Scratch<uint64_t> bits_;
  Scratch<uint32_t> first_runs_;
  Scratch<uint32_t> parents_;
};

}  // namespace

Implementations component_implementations() {
  return {implement<vision::LabelComponents, LabelComponentsKernel>("runs")};
}

}  // namespace foveal::cpu
