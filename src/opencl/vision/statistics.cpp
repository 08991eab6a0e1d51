#include "foveal/vision/statistics.hpp"

#include <bit>

#include "opencl/engines/copy.hpp"
#include "opencl/engines/elementwise.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"
#include "opencl/vision/stencil.hpp"
#include "ops/vision/statistics.hpp"
#include "tables/clahe.hpp"

namespace foveal::opencl {
namespace {

// These two are as in kernels/histogram.cl.
constexpr int64_t counted_share = 8;

struct Tiles {
  Size2D count;
  Size2D size;
};

Tiles one_tile(const Array& image) { return {{1, 1}, {image.shape[0], image.shape[1]}}; }

// As [channel × tile, 256].
Array count_bytes(Recorder& recorder, const Array& image, const Tiles& tiles) {
  Array counts = recorder.temporary(
      {DataType::u32, {image.shape[2] * tiles.count.height * tiles.count.width, 256}});
  fill(recorder, counts);
  const int64_t groups = ceil_div(ceil_div(tiles.size.height, strip_rows) * tiles.size.width,
                                  recorder.group_size() * counted_share);
  recorder.launch({"histogram", "count_bytes"}, counts.shape[0] * groups * recorder.group_size(),
                  image, tiles, groups, Plain{counts});
  return counts;
}

// The least float of each bin, and of what follows the last. With these, kernels need no doubles.
std::vector<float> bin_edges(const vision::Histogram& op, DataType type) {
  const ops::HistogramRange range = ops::histogram_range(op, type);
  const double per_unit = static_cast<double>(op.bins) / (range.high - range.low);
  // Floats in order, from −∞ to ∞.
  constexpr int64_t last = 0x7f800000;
  const auto float_at = [](int64_t place) {
    return std::copysign(std::bit_cast<float>(static_cast<uint32_t>(std::abs(place))),
                         static_cast<float>(place));
  };
  std::vector<float> edges;
  for (int64_t bin = 0, low = -last; bin <= op.bins; ++bin) {
    for (int64_t high = last; low < high;) {
      const int64_t middle = low + (high - low) / 2;
      const double value = float_at(middle);
      if (value >= range.high || (bin < op.bins && value >= range.low &&
                                  (value - range.low) * per_unit >= static_cast<double>(bin))) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    edges.push_back(float_at(low));
  }
  return edges;
}

void record_histogram(Recorder& recorder, const vision::Histogram& op) {
  const Array image = recorder.input(0).as_image();
  const Array out = reshaped_result(recorder, recorder.output(), {image.shape[2], op.bins});
  const Array edges = recorder.table(bin_edges(op, image.type));
  if (image.type == DataType::u8) {
    return recorder.launch({"histogram", "bin_bytes"}, out.elements(),
                           Plain{count_bytes(recorder, image, one_tile(image))}, Plain{edges}, out);
  }
  const Array counts = recorder.temporary({DataType::u32, out.shape});
  fill(recorder, counts);
  recorder.launch({"histogram", "count_floats"}, image.elements(), image, Plain{edges},
                  static_cast<int32_t>(op.bins), Plain{counts});
  copy(recorder, counts, out);
}

void equalize(Recorder& recorder, const Array& image, const Tiles& tiles, int64_t most,
              bool skips_darkest) {
  const Array counts = count_bytes(recorder, image, tiles);
  const Array curves = recorder.temporary({DataType::u8, counts.shape});
  recorder.launch({"histogram", "make_curves"}, counts.shape[0] * recorder.group_size(),
                  Plain{counts}, tiles.size.height * tiles.size.width,
                  static_cast<uint32_t>(std::min<int64_t>(most, UINT32_MAX)), skips_darkest,
                  Plain{curves});
  recorder.launch({"histogram", "apply_curves"}, strips_of(image), image,
                  recorder.output().as_image(), tiles, Plain{curves});
}

void record_equalize_histogram(Recorder& recorder, const vision::EqualizeHistogram& /*op*/) {
  const Array image = recorder.input(0).as_image();
  equalize(recorder, image, one_tile(image), INT64_MAX, true);
}

void record_clahe(Recorder& recorder, const vision::Clahe& op) {
  const Array image = recorder.input(0).as_image();
  const Size2D tile = clahe_tile(op, ops::ImageShape(image));
  equalize(recorder, image, {op.tiles, tile}, clahe_limit(op, tile), false);
}

// The least and the greatest value, as [2, 1, 1]. `numbers`, if present, gets their places.
Array find_extremes(Recorder& recorder, const Array& image, const Array& numbers) {
  const Array line = reshaped(recorder, image, {1, image.elements(), 1});
  Array found = recorder.temporary({image.type, {2, 1, 1}});
  for (const int end : {0, 1}) {
    reduce_lines(recorder, line, found.sliced(0, end, end + 1),
                 numbers.present() ? numbers.sliced(0, end, end + 1) : numbers,
                 end == 0 ? ReduceKind::min : ReduceKind::max, Choice::first_number);
  }
  return found;
}

void record_normalize(Recorder& recorder, const vision::Normalize& op) {
  const Array image = recorder.input(0).as_image();
  const Array out = recorder.output().as_image();
  const Array range = recorder.temporary({DataType::f32, {2, 1, 1}});
  copy(recorder, find_extremes(recorder, image, {}), range);
  recorder.launch({"pixels", "normalize_range"}, out.elements(), image, out, Plain{range}, op.low,
                  ops::normalized_high(op, out.type) - op.low);
}

void record_integral(Recorder& recorder, const vision::Integral& /*op*/) {
  const Array image = recorder.input(0).as_image();
  const Array out = recorder.output().as_image();
  const int64_t strips = ceil_div(image.shape[0], strip_rows);
  const int64_t width = image.shape[1] * image.shape[2];
  const Array sums = recorder.temporary({out.type, {strips, width}});
  const char* defines = out.type == DataType::i32   ? " -DTOTAL=int"
                        : out.type == DataType::i64 ? " -DTOTAL=long"
                                                    : " -DTOTAL=double -DWIDE_FLOATS";
  const int64_t group = std::max(recorder.group_size(), strip_rows);
  recorder.launch({"integral", "sum_strips", defines, group}, sums.elements(), image, Plain{sums});
  recorder.launch({"integral", "sum_above", defines, group}, width, strips, width, Plain{sums});
  recorder.launch({"integral", "sum_across", defines, group}, strips * image.shape[2] * group,
                  image, Plain{sums}, out);
}

void record_mean_deviation(Recorder& recorder, const vision::MeanDeviation& /*op*/) {
  const Array image = recorder.input(0).as_image();
  const DataType type = recorder.backend().limits().doubles ? DataType::f64 : DataType::f32;
  const Array values = reshaped(recorder, staged(recorder, image, {type, image.shape}),
                                {1, image.shape[0] * image.shape[1], image.shape[2]});
  const Array mean = recorder.temporary({type, {1, 1, image.shape[2]}});
  reduce_lines(recorder, values, mean, {}, ReduceKind::mean);
  copy(recorder, mean, reshaped_result(recorder, recorder.output(0), mean.shape));
  combine(recorder, {BinaryKind::squared_difference}, values, mean, values);
  reduce_lines(recorder, values, mean, {}, ReduceKind::mean);
  transform(recorder, {UnaryKind::sqrt}, mean, mean);
  copy(recorder, mean, reshaped_result(recorder, recorder.output(1), mean.shape));
}

void record_min_max_location(Recorder& recorder, const vision::MinMaxLocation& /*op*/) {
  const Array image = recorder.input(0);
  const Array numbers = recorder.temporary({DataType::i64, {2, 1, 1}});
  const Array found = find_extremes(recorder, image, numbers);
  const Array values = recorder.output(0);
  recorder.launch({"histogram", "place_extremes"}, 2, found, Plain{numbers}, image.shape[1], values,
                  recorder.output(1));
}

}  // namespace

Implementations statistics_implementations() {
  return {recorded<vision::Histogram, record_histogram>("atomics"),
          recorded<vision::EqualizeHistogram, record_equalize_histogram>("table"),
          recorded<vision::Clahe, record_clahe>("tables"),
          recorded<vision::Normalize, record_normalize>("reduction"),
          recorded<vision::Integral, record_integral>("strips", has_precision),
          recorded<vision::MeanDeviation, record_mean_deviation>("reduction"),
          recorded<vision::MinMaxLocation, record_min_max_location>("reduction")};
}

}  // namespace foveal::opencl
