#include "opencl/vision/stencil.hpp"

#include "core/elements.hpp"

namespace foveal::opencl {
namespace {

// These two are as in kernels/separable.cl.
constexpr int64_t separable_band_rows = 16;

struct SeparableLayout {
  Divisor channels;
  Divisor tiles_across;
  int32_t tile_width;
  int32_t round_taps;
  int32_t top;
  int32_t left;
  int32_t down;
  int32_t across;
  float border_column;
  int32_t unused = 0;
};

// Neighbouring taps along one axis.
struct TapLine {
  int64_t first;
  std::vector<float> weights;
};

TapLine line_of(const SeparablePlan& plan, const SeparablePlan::Pass& pass) {
  TapLine line{pass.offsets[0], std::vector<float>(pass.offsets.back() - pass.offsets[0] + 1)};
  for (size_t i = 0; i < pass.offsets.size(); ++i) {
    line.weights[pass.offsets[i] - line.first] = plan.words && plan.words->is_approximate
                                                     ? static_cast<float>(pass.words[i])
                                                     : pass.floats[i];
  }
  return line;
}

void fold_separably(Recorder& recorder, const Array& image, const Array& out, const TapLine& down,
                    const TapLine& across, const Stencil& how, double border_column, int32_t step) {
  const int64_t group = std::max(recorder.group_size(), int64_t{4});
  const int64_t columns = group / image.shape[2];
  // Half of a group's columns are left for the output, however wide the window is.
  const int64_t round_taps = std::min(std::ssize(across.weights), columns / 2 + 1);
  const int64_t tile_width = (columns - round_taps) / step + 1;
  std::vector<float> weights = down.weights;
  weights.resize(round_up(std::ssize(weights), 4));
  const SeparableLayout layout{.channels = image.shape[2],
                               .tiles_across = ceil_div(out.shape[1], tile_width),
                               .tile_width = static_cast<int32_t>(tile_width),
                               .round_taps = static_cast<int32_t>(round_taps),
                               .top = static_cast<int32_t>(down.first),
                               .left = static_cast<int32_t>(across.first),
                               .down = static_cast<int32_t>(weights.size()),
                               .across = static_cast<int32_t>(across.weights.size()),
                               .border_column = static_cast<float>(border_column)};
  weights.insert(weights.end(), across.weights.begin(), across.weights.end());
  recorder.launch({"separable", "separable", fmt::format(" -DSTEP={}", step), group},
                  ceil_div(out.shape[0], separable_band_rows) * layout.tiles_across.value * group,
                  image, out, Plain{recorder.table(weights)}, layout, how);
}

}  // namespace

Edges::Edges(vision::Border border, double constant, DataType type)
    : before(border), after(border), value(static_cast<float>(nearest_stored(type, constant))) {}

void Stencil::finish_with(const FloatFinish& finish) {
  divisor = finish.divisor;
  factor = finish.factor;
  offset = finish.offset;
}

std::vector<Tap> taps_of(const vision::Grid& grid) {
  const auto [height, width] = pair_of(grid.size);
  std::vector<Tap> taps;
  for (int32_t i = 0; i < height * width; ++i) {
    if (grid.values[i] != 0) {
      taps.push_back(
          {i / width - height / 2, i % width - width / 2, static_cast<float>(grid.values[i])});
    }
  }
  return taps;
}

void fold_taps(Recorder& recorder, const Array& image, const Array& out,
               const std::vector<Tap>& taps, const Stencil& how) {
  recorder.launch({"stencil", "fold_taps"}, strips_of(out), image, out,
                  Plain{recorder.records(taps)}, static_cast<int32_t>(taps.size()), how);
}

void fold_rectangle(Recorder& recorder, const Array& image, const Array& out, Size2D size,
                    const Stencil& how) {
  const auto ones = [](int64_t count) {
    return TapLine{-(count / 2), std::vector<float>(count, 1)};
  };
  const int64_t copies = how.fold < Stencil::Fold::least ? size.height : 1;
  fold_separably(recorder, image, out, ones(size.height), ones(size.width), how,
                 how.edges.value * static_cast<double>(copies), 1);
}

void filter_separably(Recorder& recorder, const Array& image, const Array& out,
                      const SeparableTaps& taps, const Edges& edges, int32_t step) {
  using enum Stencil::Fold;
  const SeparablePlan plan(taps, image.type, out.type);
  Stencil how{edges};
  if (plan.words && !plan.words->finish.keeps_words()) {
    const WordFinish& finish = plan.words->finish;
    how.fold = plan.across.product == WordProduct::high ? high_halves : whole;
    how.bias = finish.bias;
    how.limit = UINT16_MAX;
    how.multiplier = finish.multiplier;
    how.shift = 16 + finish.shift;
  } else {
    how.finish_with(plan.finish);
  }
  fold_separably(recorder, image, out, line_of(plan, plan.down), line_of(plan, plan.across), how,
                 edges.value * plan.down.sum, step);
}

void find_gradient(Recorder& recorder, const Array& image, const Array& dx, const Array& dy,
                   const ops::GradientTaps& taps, const Edges& edges, double divisor) {
  filter_separably(recorder, image, dx, {taps.across, taps.along, divisor}, edges);
  filter_separably(recorder, image, dy, {taps.along, taps.across, divisor}, edges);
}

}  // namespace foveal::opencl
