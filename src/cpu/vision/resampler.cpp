#include "cpu/vision/resampler.hpp"

#include <cmath>

namespace foveal::cpu {

Resampler::Resampler(RowKernel& owner, const ImageShape& image, DataType type,
                     const vision::Resize& op, bool antialias)
    : kernels_(kernels_for<LinearKernels>(owner.isa())),
      type_(type),
      input_size_(image.row_size()),
      output_size_(op.size.width * image.channels),
      down_(op, image.height, op.size.height, antialias),
      line_(owner.reserve_line<float>(input_size_)),
      rows_(owner.reserve<const void*>(down_.taps, owner.workers())),
      row_weights_(owner.reserve<float>(down_.taps, owner.workers())) {
  AxisTaps across(op, image.width, op.size.width, antialias);
  if (const int64_t used = op.size.width * across.taps; 4 * used <= 3 * image.width) {
    std::vector<int32_t> pixels;
    for (int32_t& first : across.first) {
      const int32_t given = std::exchange(first, static_cast<int32_t>(pixels.size()));
      for (int32_t t = 0; t < across.taps; ++t) pixels.push_back(given + t);
    }
    picker_.emplace(owner.isa(), image.width, image.channels * size_of(type), pixels);
    input_size_ = used * image.channels;
    picked_pitch_ = round_up(input_size_ * size_of(type), cache_line);
    picked_ =
        owner.reserve<std::byte>(checked_multiply(picked_pitch_, down_.taps), owner.workers());
  }
  const int64_t lanes = lanes_of(owner.isa());
  offsets_.resize(round_up(output_size_, 4 * lanes));
  bases_.resize(offsets_.size() / lanes);
  weights_.resize(checked_multiply(std::ssize(offsets_), across.taps));
  int32_t span = 1;
  for (int64_t i = 0, x = 0, c = 0; i < output_size_; ++i) {
    const int64_t lane = i & (lanes - 1);
    if (lane == 0) bases_[i / lanes] = static_cast<int32_t>(across.first[x] * image.channels);
    offsets_[i] = static_cast<int32_t>(across.first[x] * image.channels + c) -
                  bases_[static_cast<uint32_t>(i) / static_cast<uint32_t>(lanes)];
    span = std::max(span, offsets_[i] + 1);
    for (int64_t t = 0; t < across.taps; ++t) {
      weights_[(i - lane) * across.taps + t * lanes + lane] = across.weights[x * across.taps + t];
    }
    if (++c == image.channels) c = 0, ++x;
  }
  across_ = {bases_.data(), offsets_.data(), weights_.data(), across.taps, image.channels, span};
}

double Resampler::row_cost() const {
  return 0.03 * static_cast<double>(input_size_ * down_.taps + 2 * output_size_ * across_.taps);
}

void Resampler::apply(const Band& band, RowSource source, int64_t y, const FloatFinish& finish,
                      void* out) const {
  const void** rows = band.own(rows_);
  float* weights = band.own(row_weights_);
  int64_t count = 0;
  for (int64_t t = 0; t < down_.taps; ++t) {
    weights[count] = down_.weights[y * down_.taps + t];
    if (weights[count] == 0) continue;
    const void* row = source(down_.first[y] + t);
    void* picked = band.own(picked_) + t * picked_pitch_;
    if (picker_) picker_->apply(row, picked);
    rows[count++] = picker_ ? picked : row;
  }
  kernels_.sum_floats({rows, weights, count}, type_, {}, band.own(line_), input_size_);
  kernels_.resample(across_, band.own(line_), finish, out, output_size_);
}

}  // namespace foveal::cpu
