#include "cpu/engines/row_ranges.hpp"

#include <cmath>

#include "cpu/families.hpp"
#include "ops/convolution.hpp"
#include "ops/dynamic_quantization.hpp"

namespace foveal::cpu {

namespace {

// Threads share a large sample in pieces of so many floats.
constexpr int64_t piece_size = 8192;
// In nanoseconds per float.
constexpr double copied_element_cost = 0.04;

}  // namespace

void RowRanges::stage(Request& request) {
  Argument& x = request.inputs[0];
  const auto* convolution = request.options<ops::DynamicProduct>().op.as<Convolution>();
  convolution != nullptr ? want_order(x, channels_last_order(x.rank(), convolution->layout))
                         : want_dense(x);
}

RowRanges::RowRanges(Kernel& kernel, const Request& request)
    : kernels_(kernels_for<ReduceKernels>(request)) {
  const auto& op = request.options<ops::DynamicProduct>();
  const Shape& x = request.inputs[0].shape;
  has_one_per_row_ = op.per_sample && op.op.as<Convolution>() == nullptr;
  if (op.per_sample) samples_ = has_one_per_row_ ? x.slice(0, x.size() - 1).product() : x[0];
  sample_size_ = x.product() / samples_;
  // Without a depth, every row is at offset 0.
  has_one_per_row_ = has_one_per_row_ && sample_size_ > 0;
  pieces_ = ceil_div(sample_size_, piece_size);
  bounds_ = kernel.reserve<Bounds>(samples_ * pieces_);
  scales_ = kernel.reserve<RowScale>(samples_);
}

const RowScale* RowRanges::measure(const RunContext& context) const {
  Bounds* bounds = bounds_.in(context);
  parallel_for(context.executor, samples_ * pieces_,
               copied_element_cost * static_cast<double>(std::min(sample_size_, piece_size)),
               [&](Window items, int /*worker*/) {
                 for (int64_t i = items.begin; i < items.end; ++i) {
                   const int64_t begin = i % pieces_ * piece_size;
                   bounds[i] =
                       kernels_.bounds(context.input<float>(0) + i / pieces_ * sample_size_ + begin,
                                       std::min(piece_size, sample_size_ - begin));
                 }
               });
  RowScale* scales = scales_.in(context);
  for (int64_t sample = 0; sample < samples_; ++sample) {
    Bounds all{0, 0};
    for (const Bounds& piece : std::span(bounds + sample * pieces_, pieces_)) {
      // In this order, a NaN stays.
      all = {std::min(all.low, piece.low),
             std::isnan(piece.high) ? piece.high : std::max(all.high, piece.high)};
    }
    const float scale = all.high == all.low ? 1 : (all.high - all.low) / 255;
    const float zero_point = std::nearbyint(-all.low / scale);
    scales[sample] = {scale,
                      zero_point >= 0 ? static_cast<int32_t>(std::min(zero_point, 255.0f)) : 0};
  }
  return scales;
}

}  // namespace foveal::cpu
