#include "cpu/kernels/vision/pixels.hpp"

#include <cmath>

#include "core/elements.hpp"
#include "cpu/vision/rows.hpp"
#include "tables/pixel_map.hpp"

namespace foveal::cpu {

namespace {

class PixelKernel : public RowKernel {
 public:
  explicit PixelKernel(Request& request)
      : RowKernel(request, 0.03),
        kernels_(kernels_for<PixelKernels>(request)),
        map_(pixel_map_of(request)),
        second_(request.inputs.size() - 1),
        size_(ImageShape(request.inputs[0]).row_size()) {
    if (map_.function >= PixelMap::Function::bitwise_and) size_ *= size_of(map_.out);
  }

  void compute(const Band& band) const override {
    const Rows& a = band.inputs[0];
    const Rows& b = band.inputs[second_];
    const Rows& out = band.outputs[0];
    const int64_t y = band.rows.begin;
    const int64_t joined = has_no_gaps(band) ? band.rows.size() : 1;
    kernels_.map(map_, {a(y),
                        b(y),
                        out.at(y),
                        {a.stride, b.stride, out.stride},
                        band.rows.size() / joined,
                        joined * size_});
  }

 private:
  const PixelKernels& kernels_;
  PixelMap map_;
  size_t second_;
  int64_t size_;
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
      return;
    }
    const int64_t offset = self.offset_;
    const int64_t last = self.last_;
    auto* results = static_cast<Entry*>(out);
    if (std::numeric_limits<Pixel>::min() + offset < 0 ||
        std::numeric_limits<Pixel>::max() + offset > last) {
      std::transform(first, first + size, results, [&](Pixel pixel) {
        return entries[std::clamp<int64_t>(pixel + offset, 0, last)];
      });
      return;
    }
    entries += offset;
#pragma GCC unroll 8
    for (int64_t i = 0; i < size; ++i) results[i] = entries[first[i]];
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
  return {implement<vision::Arithmetic, PixelKernel>("simd"),
          implement<vision::BitwiseNot, PixelKernel>("simd"),
          implement<vision::AddWeighted, PixelKernel>("simd"),
          implement<vision::Accumulate, PixelKernel>("simd"),
          implement<vision::Threshold, PixelKernel>("simd"),
          implement<vision::Magnitude, PixelKernel>("simd"),
          implement<vision::Phase, PixelKernel>("simd"),
          implement<vision::ConvertDepth, PixelKernel>("simd"),
          implement<vision::Lookup, LookupKernel>("table")};
}

}  // namespace foveal::cpu
