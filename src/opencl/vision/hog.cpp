#include "ops/vision/hog.hpp"

#include "opencl/engines/contraction.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/engines/host.hpp"
#include "opencl/families.hpp"
#include "opencl/vision/stencil.hpp"
#include "tables/features.hpp"

namespace foveal::opencl {
namespace {

void record_hog_blocks(Recorder& recorder, const vision::HogBlocks& op) {
  const vision::Hog& hog = op.hog;
  const Array image = recorder.input(0).as_image();
  const Array out = recorder.output();
  const Array gradients = recorder.temporary({DataType::f32, {image.shape[0], image.shape[1], 2}});
  recorder.launch({"hog", "orient"}, gradients.elements() / 2, image, hog.gamma, hog.bins,
                  hog.is_signed, Plain{gradients});
  recorder.launch({"hog", "vote"}, out.elements(), out, Plain{gradients}, image.shape[1],
                  pair_of(hog.block), pair_of(hog.block_stride),
                  static_cast<int32_t>(hog.block.height / hog.cell.height), hog.bins,
                  Plain{recorder.table(cell_shares(hog, &Size2D::height))},
                  Plain{recorder.table(cell_shares(hog, &Size2D::width))});
  const auto normalize = [&](float most, float epsilon) {
    recorder.launch({"hog", "normalize_blocks"}, out.shape[0] * out.shape[1], out, most,
                    hog.norm == vision::BlockNorm::l1, epsilon);
  };
  normalize(HUGE_VALF, 0.1f * static_cast<float>(out.shape[2]));
  if (hog.norm == vision::BlockNorm::l2_hysteresis) normalize(hog.clip, 1e-3f);
}

// It is a convolution with one filter.
void record_score_windows(Recorder& recorder, const ops::ScoreWindows& op) {
  const auto as_map = [](const Array& image) {
    return image.as_image().unsqueezed(0).as_maps(Layout::nhwc);
  };
  const Array blocks = recorder.input(0);
  const Array out = recorder.output();
  const Shape& window = recorder.request().inputs[1].shape;
  contract(recorder, {.x = as_map(blocks),
                      .weights = packed_weights(
                          recorder, 1, "window", DataType::f32,
                          [&](const Array& weights) { return Filters{as_map(weights)}; }),
                      .out = as_map(out),
                      .window = {{{},
                                  {blocks.shape[0], out.shape[0], window[0], op.stride.height},
                                  {blocks.shape[1], out.shape[1], window[1], op.stride.width}}},
                      .epilogue = {.biases = plain_floats(recorder, 2)}});
}

void record_collect_windows(Recorder& recorder, const ops::CollectWindows& /*op*/) {
  leave_to_host(recorder);
}

}  // namespace

Implementations hog_implementations() {
  return {recorded<vision::HogBlocks, record_hog_blocks>("votes"),
          recorded<ops::ScoreWindows, record_score_windows>("gemm"),
          recorded<ops::CollectWindows, record_collect_windows>("host")};
}

}  // namespace foveal::opencl
