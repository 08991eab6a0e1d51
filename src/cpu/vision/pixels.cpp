#include "cpu/kernels/vision/pixels.hpp"

#include <cmath>
#include <numbers>

#include "core/elements.hpp"
#include "cpu/vision/rows.hpp"

namespace foveal::cpu {

namespace {

using PixelFunction = PixelMap::Function;

PixelMap pixel_map(const vision::Arithmetic& op, DataType /*type*/) {
  using Kind = vision::ArithmeticKind;
  switch (op.kind) {
    case Kind::add: return {PixelFunction::weighted_sum, {1, 1}};
    case Kind::subtract: return {PixelFunction::weighted_sum, {1, -1}};
    case Kind::absolute_difference: return {PixelFunction::absolute_difference};
    case Kind::multiply: return {PixelFunction::product, {op.scale}};
    case Kind::minimum: return {PixelFunction::minimum};
    case Kind::maximum: return {PixelFunction::maximum};
    case Kind::bitwise_and: return {PixelFunction::bitwise_and};
    case Kind::bitwise_or: return {PixelFunction::bitwise_or};
    default: return {PixelFunction::bitwise_xor};
  }
}

PixelMap pixel_map(const vision::BitwiseNot& /*op*/, DataType /*type*/) {
  return {PixelFunction::bitwise_not};
}

PixelMap pixel_map(const vision::AddWeighted& op, DataType /*type*/) {
  return {PixelFunction::weighted_sum, {op.alpha, op.beta, op.gamma}};
}

PixelMap pixel_map(const vision::Accumulate& op, DataType type) {
  switch (op.kind) {
    case vision::AccumulateKind::sum: return {PixelFunction::weighted_sum, {1, 1}};
    case vision::AccumulateKind::weighted:
      return {PixelFunction::weighted_sum, {op.alpha, 1 - op.alpha}};
    default:
      return {PixelFunction::add_square,
              {std::ldexp(1.0f, -op.shift), is_integer(type) ? 1.0f : 0}};
  }
}

PixelMap pixel_map(const vision::Threshold& op, DataType type) {
  using Kind = vision::ThresholdKind;
  const bool whole = is_integer(type);
  const auto outcome = [&](float value) { return whole ? std::nearbyint(value) : value; };
  const float yes = outcome(op.true_value);
  const float no = outcome(op.false_value);
  if (op.kind == Kind::range) {
    return {PixelFunction::choose,
            {whole ? std::ceil(op.threshold) : op.threshold,
             whole ? std::floor(op.upper) : op.upper, yes, no}};
  }
  const float limit = whole ? std::floor(op.threshold) : op.threshold;
  const auto above = [&](float inside, float outside) -> PixelMap {
    // Nothing is above ∞, so that range is empty.
    return {PixelFunction::choose,
            {whole ? limit + 1 : std::nextafter(limit, HUGE_VALF),
             limit == HUGE_VALF ? 0 : HUGE_VALF, inside, outside}};
  };
  constexpr float pixel = NAN;
  switch (op.kind) {
    case Kind::binary: return above(yes, no);
    case Kind::binary_inverted: return above(no, yes);
    case Kind::truncate: return above(limit, pixel);
    case Kind::to_zero: return above(pixel, 0);
    default: return above(0, pixel);
  }
}

PixelMap pixel_map(const vision::Magnitude& op, DataType /*type*/) {
  return {op.norm == vision::Norm::l1 ? PixelFunction::l1 : PixelFunction::l2};
}

PixelMap pixel_map(const vision::Phase& op, DataType type) {
  const float turn = type == DataType::f32 ? 2 * std::numbers::pi_v<float>
                     : op.is_signed        ? 256
                                           : 360;
  return {PixelFunction::phase,
          {turn, op.is_signed ? turn : turn / 2, type == DataType::f32 ? 0.0f : 1}};
}

PixelMap pixel_map(const vision::ConvertDepth& op, DataType /*type*/) {
  return {PixelFunction::scale, {op.scale, op.offset}};
}

class PixelKernel : public RowKernel {
 public:
  PixelKernel(Request& request, const PixelMap& map)
      : RowKernel(request, 0.03),
        kernels_(kernels_for<PixelKernels>(request)),
        map_(map),
        second_(request.inputs.size() - 1),
        size_(ImageShape(request.inputs[0]).row_size()) {
    map_.a = request.inputs[0].type;
    map_.b = request.inputs[second_].type;
    map_.out = request.outputs[0].type;
    if (map.function >= PixelFunction::bitwise_and) size_ *= size_of(map_.out);
  }

  void compute(const Band& band) const override {
    for_each_run(band, band.rows.size(), [&](int64_t y, int64_t count) {
      kernels_.map(map_, band.inputs[0](y), band.inputs[second_](y), band.outputs[0].at(y),
                   count * size_);
    });
  }

 private:
  const PixelKernels& kernels_;
  PixelMap map_;
  size_t second_;
  int64_t size_;
};

template <class Options>
Implementation implement_pixels() {
  return {Options::name, "simd", nullptr, [](Request& request) -> std::unique_ptr<Kernel> {
            return std::make_unique<PixelKernel>(
                request, pixel_map(request.options<Options>(), request.outputs[0].type));
          }};
}

struct ShiftKernel final : PixelKernel {
  explicit ShiftKernel(Request& request)
      : PixelKernel(request, map_of(request.options<vision::ConvertDepth>())) {}

  static PixelMap map_of(const vision::ConvertDepth& op) {
    return {PixelFunction::shift,
            {static_cast<float>(op.shift), op.overflow == vision::Overflow::wrap ? 1.0f : 0}};
  }
  static bool accepts(const Request& request) {
    const auto& op = request.options<vision::ConvertDepth>();
    return is_integer(op.type) && is_integer(request.inputs[0].type) && op.scale == 1 &&
           op.offset == 0;
  }
};

class LookupKernel final : public RowKernel {
 public:
  explicit LookupKernel(Request& request)
      : RowKernel(request, 0.05),
        kernels_(kernels_for<PixelKernels>(request)),
        size_(ImageShape(request.inputs[0]).row_size()),
        last_(request.inputs[1].elements() - 1),
        offset_(request.options<vision::Lookup>().offset),
        look_up_(choose(request.inputs[0].type, size_of(request.inputs[1].type))) {}

  void compute(const Band& band) const override {
    for_each_run(band, band.rows.size(), [&](int64_t y, int64_t count) {
      look_up_(*this, band.context.input(1), band.inputs[0](y), band.outputs[0].at(y),
               count * size_);
    });
  }

 private:
  using LookUp = void (*)(const LookupKernel& self, const void* table, const void* pixels,
                          void* out, int64_t size);

  // Only a table of 256 bytes fits in registers. For the others, gathers are no faster than loads.
  template <class Pixel, class Entry>
  static void look_up(const LookupKernel& self, const void* table, const void* pixels, void* out,
                      int64_t size) {
    const auto* entries = static_cast<const Entry*>(table);
    const auto* first = static_cast<const Pixel*>(pixels);
    if constexpr (sizeof(Pixel) == 1 && sizeof(Entry) == 1) {
      self.kernels_.look_up(entries, {first, 0, static_cast<Entry*>(out), 0, 1, size});
    } else {
      std::transform(first, first + size, static_cast<Entry*>(out), [&](Pixel pixel) {
        return entries[std::clamp<int64_t>(pixel + self.offset_, 0, self.last_)];
      });
    }
  }

  template <class Pixel>
  static LookUp choose(int64_t entry_bytes) {
    return entry_bytes == 1   ? &LookupKernel::look_up<Pixel, uint8_t>
           : entry_bytes == 2 ? &LookupKernel::look_up<Pixel, uint16_t>
                              : &LookupKernel::look_up<Pixel, float>;
  }

  static LookUp choose(DataType pixel, int64_t entry_bytes) {
    return pixel == DataType::u8    ? choose<uint8_t>(entry_bytes)
           : pixel == DataType::u16 ? choose<uint16_t>(entry_bytes)
                                    : choose<int16_t>(entry_bytes);
  }

  const PixelKernels& kernels_;
  int64_t size_;
  int64_t last_;
  int64_t offset_;
  LookUp look_up_;
};

}  // namespace

Implementations pixel_implementations() {
  return {implement_pixels<vision::Arithmetic>(),
          implement_pixels<vision::BitwiseNot>(),
          implement_pixels<vision::AddWeighted>(),
          implement_pixels<vision::Accumulate>(),
          implement_pixels<vision::Threshold>(),
          implement_pixels<vision::Magnitude>(),
          implement_pixels<vision::Phase>(),
          implement<vision::ConvertDepth, ShiftKernel>("integers", ShiftKernel::accepts),
          implement_pixels<vision::ConvertDepth>(),
          implement<vision::Lookup, LookupKernel>("table")};
}

}  // namespace foveal::cpu
