#include <cstring>
#include <numeric>

#include "cpu/kernels/vision/pixels.hpp"

#include <cmath>

#include "core/elements.hpp"
#include "cpu/kernels/vision/statistics.hpp"
#include "cpu/vision/lines.hpp"
#include "ops/vision/pixels.hpp"
#include "ops/vision/statistics.hpp"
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

// One operand is bools, or has fewer elements than the result. It is spread over a line: once if it
// is numbers, and for each row if it is an image.
class SpreadPixelKernel final : public RowKernel {
 public:
  explicit SpreadPixelKernel(Request& request)
      : RowKernel(request, 0.04),
        map_(pixel_map_of(request)),
        image_(request.outputs[0]),
        spread_(is_spread(request, 0) ? 0 : 1),
        operand_(request.inputs[spread_]),
        line_(*this, 2, image_.width, image_.channels, DataType::f32) {}

  static bool accepts(const Request& request) {
    return is_spread(request, 0) || is_spread(request, 1);
  }

  void compute(const Band& band) const override {
    PixelMap map = map_;
    std::array<Rows, 2> operands = {band.inputs[0], band.inputs[1]};
    operands[spread_] = {line_.at(band)};
    const bool are_numbers = ops::are_numbers(operand_);
    const DataType image_type = spread_ == 0 ? map.b : map.a;
    DataType& type = spread_ == 0 ? map.a : map.b;
    if (!ops::has_own_type(operand_)) {
      type = are_numbers ? spread_numbers(band, image_type) : image_type;
    }
    const Rows& out = band.outputs[0];
    const int64_t step = are_numbers ? band.rows.size() : 1;
    for (int64_t y = band.rows.begin; y < band.rows.end; y += step) {
      if (!are_numbers) spread_row(band, y, type);
      kernels_for<PixelKernels>(isa()).map(
          map, {operands[0](y),
                operands[1](y),
                out.at(y),
                {operands[0].stride, operands[1].stride, out.stride},
                step,
                image_.row_size() * (is_bitwise() ? size_of(map.out) : 1)});
    }
  }

 private:
  static bool is_spread(const Request& request, size_t input) {
    return !ops::has_own_type(request.inputs[input]) ||
           request.inputs[input].elements() < request.outputs[0].elements();
  }

  bool is_bitwise() const { return map_.function >= PixelMap::Function::bitwise_and; }

  void spread_row(const Band& band, int64_t y, DataType type) const {
    const void* row = band.inputs[spread_](y);
    if (ops::is_bool_mask(operand_)) {
      // An unsigned type saturates at all its bits.
      const float yes = !is_bitwise() ? 1 : type == DataType::i16 ? -1 : UINT16_MAX;
      kernels_for<PixelKernels>(isa()).map(
          {PixelMap::Function::scale, {yes}, DataType::u8, DataType::u8, type},
          {row, row, line_.at(band, 1), {}, 1, image_.width});
      row = line_.at(band, 1);
    }
    channel_moves(isa(), type, image_.channels)
        .merge(std::array{row, row, row, row}.data(), line_.at(band), image_.width);
  }

  // Returns the line's type. That stays the image's if it holds the numbers, which is faster.
  DataType spread_numbers(const Band& band, DataType type) const {
    const auto number = [&](int64_t channel) {
      return band.context.input(spread_) + channel % operand_.elements() * size_of(operand_.type);
    };
    for (int64_t c = 0; c < image_.channels && !is_bitwise(); ++c) {
      const double value = read_real(operand_, number(c));
      if (nearest_stored(type, value) != value) type = DataType::f32;
    }
    std::byte* line = line_.at(band);
    const int64_t element = size_of(type);
    for (int64_t c = 0; c < image_.channels; ++c) {
      const uint64_t bits =
          is_bitwise() ? visit_integer(
                             operand_.type,
                             [&]<class T>(T) {
                               return static_cast<uint64_t>(*reinterpret_cast<const T*>(number(c)));
                             })
                       : encode_real({type, {}}, read_real(operand_, number(c)));
      std::memcpy(line + c * element, &bits, element);
    }
    const int64_t size = image_.row_size() * element;
    for (int64_t done = image_.channels * element; done < size; done *= 2) {
      std::memcpy(line + done, line, std::min(done, size - done));
    }
    return type;
  }

  PixelMap map_;
  ImageShape image_;
  size_t spread_;
  TensorInfo operand_;
  Lines line_;
};

class InRangeKernel final : public RowKernel {
 public:
  explicit InRangeKernel(Request& request)
      : RowKernel(request, 0.1),
        image_(request.inputs[0]),
        type_(request.inputs[0].type),
        planes_(*this, image_.width, image_.channels, type_) {
    const auto& op = request.options<vision::InRange>();
    for (int64_t c = 0; c < image_.channels; ++c) {
      float& low = bounds_[c][0] = op.low[c % op.low.size()];
      float& high = bounds_[c][1] = op.high[c % op.high.size()];
      if (type_ != DataType::u8) continue;
      low = std::max(std::ceil(low), 0.0f);
      high = std::min(std::floor(high), float{UINT8_MAX});
    }
  }

  void compute(const Band& band) const override {
    for_each_run(band, image_.channels == 1 ? band.rows.size() : 1, [&](int64_t y, int64_t rows) {
      kernels_for<PixelKernels>(isa()).in_range(
          type_, planes_.split(band, band.inputs[0](y), image_.width).data(), image_.channels,
          bounds_, band.outputs[0].at<uint8_t>(y), rows * image_.width);
    });
  }

 private:
  ImageShape image_;
  DataType type_;
  Planes planes_;
  float bounds_[4][2] = {};
};

class NormalizeKernel final : public RowKernel {
 public:
  explicit NormalizeKernel(Request& request)
      : RowKernel(request, 0.05),
        size_(ImageShape(request.inputs[0]).row_size()),
        from_(request.inputs[0].type),
        to_(request.outputs[0].type),
        low_(request.options<vision::Normalize>().low),
        high_(ops::normalized_high(request.options<vision::Normalize>(), to_)),
        ranges_(reserve<Range>(1, workers())) {}

  void begin(const RunContext& context) const override {
    const auto widen = [](Range& range, Range more) {
      range = {std::min(range.least, more.least), std::max(range.greatest, more.greatest)};
    };
    for (int worker = 0; worker < workers(); ++worker) {
      *ranges_.in(context, worker) = {HUGE_VALF, -HUGE_VALF};
    }
    parallel_for(context.executor, rows(), row_cost() / 3, [&](Window rows, int worker) {
      const Band band = band_of(context, rows, worker);
      const int64_t joined = band.inputs[0].stride == size_ * size_of(from_) ? rows.size() : 1;
      for (int64_t y = rows.begin; y < rows.end; y += joined) {
        widen(*band.own(ranges_), kernels_for<StatisticsKernels>(isa()).range(
                                      from_, band.inputs[0](y), joined * size_));
      }
    });
    for (int worker = 1; worker < workers(); ++worker) {
      widen(*ranges_.in(context), *ranges_.in(context, worker));
    }
  }

  void compute(const Band& band) const override {
    const PixelKernels& kernels = kernels_for<PixelKernels>(isa());
    const auto [least, greatest] = *ranges_.in(band.context);
    const PixelMap map{PixelMap::Function::stretch,
                       {least, greatest > least ? greatest - least : 1, high_ - low_, low_},
                       from_,
                       from_,
                       to_};
    const bool by_table = from_ == DataType::u8 && to_ == DataType::u8;
    std::array<uint8_t, 256> table{};
    if (by_table) {
      std::iota(table.begin(), table.end(), 0);
      kernels.map(map, {table.data(), table.data(), table.data(), {}, 1, std::ssize(table)});
    }
    for_each_run(band, band.rows.size(), [&](int64_t y, int64_t rows) {
      const auto* pixels = band.inputs[0].at<const uint8_t>(y);
      auto* out = band.outputs[0].at<uint8_t>(y);
      by_table ? kernels.look_up(table.data(), {pixels, 0, out, 0, 1, rows * size_})
               : kernels.map(map, {pixels, pixels, out, {}, 1, rows * size_});
    });
  }

 private:
  int64_t size_;
  DataType from_;
  DataType to_;
  float low_;
  float high_;
  Scratch<Range> ranges_;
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
  return {implement<vision::Arithmetic, SpreadPixelKernel>("spread", SpreadPixelKernel::accepts),
          implement<vision::AddWeighted, SpreadPixelKernel>("spread", SpreadPixelKernel::accepts),
          implement<vision::Arithmetic, PixelKernel>("simd"),
          implement<vision::BitwiseNot, PixelKernel>("simd"),
          implement<vision::AddWeighted, PixelKernel>("simd"),
          implement<vision::Accumulate, PixelKernel>("simd"),
          implement<vision::Threshold, PixelKernel>("simd"),
          implement<vision::Magnitude, PixelKernel>("simd"),
          implement<vision::Phase, PixelKernel>("simd"),
          implement<vision::ConvertDepth, PixelKernel>("simd"),
          implement<vision::InRange, InRangeKernel>("planes"),
          implement<vision::Normalize, NormalizeKernel>("two passes"),
          implement<vision::Lookup, LookupKernel>("table")};
}

}  // namespace foveal::cpu
