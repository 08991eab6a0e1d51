#include "opencl/vision/stencil.hpp"

#include "core/elements.hpp"

namespace foveal::opencl {
namespace {

std::vector<Tap> taps_of_pass(const SeparablePlan& plan, bool goes_down) {
  const SeparablePlan::Pass& pass = goes_down ? plan.down : plan.across;
  std::vector<Tap> taps;
  for (size_t i = 0; i < pass.offsets.size(); ++i) {
    const auto offset = static_cast<int32_t>(pass.offsets[i]);
    taps.push_back({goes_down ? offset : 0, goes_down ? 0 : offset,
                    plan.words && plan.words->is_approximate ? static_cast<float>(pass.words[i])
                                                             : pass.floats[i]});
  }
  return taps;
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

void filter_separably(Recorder& recorder, const Array& image, const Array& out,
                      const SeparableTaps& taps, const Edges& edges, int32_t step) {
  using enum Stencil::Arithmetic;
  const SeparablePlan plan(taps, image.type, out.type);
  // Whole sums down a column are exact in f32.
  const Array columns =
      recorder.temporary({DataType::f32, {out.shape[0], image.shape[1], image.shape[2]}});
  apply_taps(recorder, "weigh", image, columns, taps_of_pass(plan, true),
             {.edges = edges, .step_down = step});

  Stencil how{.edges = edges, .step_across = step};
  how.edges.value = static_cast<float>(edges.value * plan.down.sum);
  if (plan.words && !plan.words->finish.keeps_words()) {
    const WordFinish& finish = plan.words->finish;
    how.arithmetic = plan.across.product == WordProduct::high ? high_halves : whole;
    how.bias = finish.bias;
    how.limit = UINT16_MAX;
    how.multiplier = finish.multiplier;
    how.shift = 16 + finish.shift;
  } else {
    how.finish_with(plan.finish);
  }
  apply_taps(recorder, "weigh", columns, out, taps_of_pass(plan, false), how);
}

void find_gradient(Recorder& recorder, const Array& image, const Array& dx, const Array& dy,
                   const ops::GradientTaps& taps, const Edges& edges, double divisor) {
  filter_separably(recorder, image, dx, {taps.across, taps.along, divisor}, edges);
  filter_separably(recorder, image, dy, {taps.along, taps.across, divisor}, edges);
}

}  // namespace foveal::opencl
