#include "cpu/vision/separable.hpp"

#include <cmath>

namespace foveal::cpu {

SeparableFilter::SeparableFilter(RowKernel& owner, const ImageShape& image, DataType from,
                                 DataType to, const SeparableTaps& taps, Edges edges)
    : kernels_(kernels_for<LinearKernels>(owner.isa())),
      size_(image.row_size()),
      from_(from),
      plan_(taps, from, to),
      rows_(owner, image, from, plan_.down.offsets, edges),
      line_(owner, 1, image.width, image.channels,
            !plan_.words                        ? DataType::f32
            : plan_.words->finish.keeps_words() ? DataType::i16
                                                : DataType::u16,
            std::ssize(taps.across), edges.summed(from, plan_.down.sum)),
      shifted_(owner.reserve<const void*>(std::ssize(plan_.across.offsets), owner.workers())) {}

const std::byte* SeparableFilter::sum_down(const Band& band, RowSource source, int64_t y) const {
  std::byte* line = line_.at(band);
  const void* const* rows = rows_.around(band, source, y);
  if (plan_.words) {
    kernels_.sum_bytes({rows, plan_.down.words.data(), rows_.size()}, plan_.down.product,
                       reinterpret_cast<uint16_t*>(line), size_);
  } else {
    kernels_.sum_floats({rows, plan_.down.floats.data(), rows_.size()}, from_, {}, line, size_);
  }
  line_.pad(line);
  return line;
}

void SeparableFilter::sum_across(const Band& band, const std::byte* line, void* out) const {
  const void** shifted = band.own(shifted_);
  const int64_t taps = std::ssize(plan_.across.offsets);
  for (int64_t i = 0; i < taps; ++i) {
    shifted[i] = line + plan_.across.offsets[i] * line_.pixel_bytes();
  }
  if (plan_.words) {
    kernels_.sum_words({shifted, plan_.across.words.data(), taps}, plan_.across.product,
                       plan_.words->finish, out, size_);
  } else {
    kernels_.sum_floats({shifted, plan_.across.floats.data(), taps}, DataType::f32, plan_.finish,
                        out, size_);
  }
}

GradientFilter::GradientFilter(RowKernel& owner, const ImageShape& image, DataType from,
                               DataType to, const ops::GradientTaps& taps, Edges edges,
                               double divisor)
    : kernels_(kernels_for<LinearKernels>(owner.isa())),
      image_(image),
      smoothing_(taps.across.size() == 1 ? ops::Taps{0, 1, 0} : taps.across) {
  if (from == DataType::u8 && to == DataType::i16 && smoothing_.size() == 3 && divisor == 1) {
    window_.emplace(owner, image, from, Size2D{3, 3}, edges);
  } else {
    filters_.emplace_back(owner, image, from, to, SeparableTaps{taps.across, taps.along, divisor},
                          edges);
    filters_.emplace_back(owner, image, from, to, SeparableTaps{taps.along, taps.across, divisor},
                          edges);
  }
}

void GradientFilter::forget(const Band& band) const {
  if (window_) window_->forget(band);
}

void GradientFilter::apply(const Band& band, RowSource source, int64_t y, void* dx,
                           void* dy) const {
  if (!window_) {
    filters_[0].apply(band, source, y, dx);
    filters_[1].apply(band, source, y, dy);
    return;
  }
  const void* const* lines = window_->around_copies(band, y, source);
  const auto line = [&](int i) { return static_cast<const uint8_t*>(lines[i]); };
  kernels_.gradient3({line(0), line(1), line(2)}, image_.channels,
                     static_cast<int16_t>(smoothing_[0]), static_cast<int16_t>(smoothing_[1]),
                     static_cast<int16_t*>(dx), static_cast<int16_t*>(dy), image_.row_size());
}

}  // namespace foveal::cpu
