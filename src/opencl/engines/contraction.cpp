#include "opencl/engines/contraction.hpp"

#include "core/strides.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/engines/tiling.hpp"

namespace foveal::opencl {
namespace {

// The tuner tries so many of the tilings that the model likes best: of the device's default kind,
// with or without local memory, and of the other.
constexpr int tuned_tilings = 24;
constexpr int tuned_others = 4;

// How the depth is laid out.
struct DepthFormat {
  Multiplier multiplier;
  // Channels that are fetched together, and places in the depth that adjoin in the packed weights.
  int64_t chunk;
  int64_t run;

  static DepthFormat of(const Recorder& recorder, DataType type) {
    const OpenClLimits& limits = recorder.backend().limits();
    const bool has_room = recorder.group_size() >= 64 && limits.local_memory >= 8192;
    if (size_of(type) <= 2 && limits.matrix_units && has_room) {
      return {Multiplier::matrix_units, 16 / size_of(type), 64 / size_of(type)};
    }
    return is_float(type) ? DepthFormat{Multiplier::floats, 4, 1}
                          : DepthFormat{Multiplier::bytes, 16, 4};
  }

  int64_t steps(int64_t channels, int64_t taps) const {
    return ceil_div(checked_multiply(ceil_div(channels, chunk), taps), 4);
  }
};

// These two are as in kernels/pack.cl and kernels/product.cl.
struct Packing {
  Divisor run;
  Divisor columns;
  Divisor runs;
  Divisor channels;
  std::array<Divisor, 3> taps;
  int64_t items;
};

struct ProductLayout {
  Divisor column_tiles;
  Divisor row_tiles;
  Divisor splits;
  Divisor tap_chunks;
  int64_t rows;
  int64_t columns;
  int64_t padded_columns;
  int64_t steps;
  int64_t split_steps;
  int64_t batch_count;
  int32_t is_flat;
  int32_t has_whole_chunks;
};

using Batch = Contraction::Batch;

// Each map, with its start in a batch.
constexpr std::array<std::pair<Array Contraction::*, int64_t Batch::*>, 4> contraction_maps = {
    {{&Contraction::x, &Batch::x},
     {&Contraction::out, &Batch::out},
     {&Contraction::residual, &Batch::residual},
     {&Contraction::addend, &Batch::addend}}};

// Makes the maps single rows, if the window is one pixel and their strides allow.
bool flatten(Contraction& work) {
  const auto is_plain = [](const ops::SlidingAxis& axis) {
    return axis.window == 1 && axis.stride == 1 && axis.before == 0 && axis.input == axis.output;
  };
  if (!std::all_of(work.window.begin(), work.window.end(), is_plain)) return false;
  std::vector<Array> rows;
  const int64_t pixels = work.out.elements() / work.out.shape[1];
  for (const auto& entry : contraction_maps) {
    const Array& map = work.*entry.first;
    const std::optional<Array> matrix =
        map.present() ? map.permuted({0, 2, 3, 4, 1}).reshaped({pixels, map.shape[1]}) : Array();
    if (!matrix) return false;
    rows.push_back(as_row_of_pixels(*matrix));
  }
  for (size_t i = 0; i < rows.size(); ++i) work.*contraction_maps[i].first = rows[i];
  work.window = {{{}, {}, {pixels, pixels}}};
  return true;
}

bool has_whole_chunks(const Contraction& work, int64_t chunk) {
  const Array& x = work.x;
  const auto is_aligned = [&](int axis) {
    return x.shape[axis] == 1 || x.strides[axis] % chunk == 0;
  };
  return x.strides[1] == 1 && x.shape[1] % chunk == 0 && is_aligned(0) && is_aligned(2) &&
         is_aligned(3) && is_aligned(4) &&
         std::all_of(work.batches.begin(), work.batches.end(),
                     [&](const Batch& batch) { return batch.x % chunk == 0; });
}

// The bytes of a map in all batches.
Extent whole_extent(const Contraction& work, const Array& map, int64_t Batch::*start) {
  const auto [least, most] = std::ranges::minmax(work.batches, {}, start);
  const Extent extent = extent_of(map);
  return {extent.begin + least.*start * size_of(map.type),
          extent.end + most.*start * size_of(map.type)};
}

class Contractor {
 public:
  Contractor(Recorder& recorder, Contraction work)
      : recorder_(recorder),
        work_(std::move(work)),
        format_(DepthFormat::of(recorder, work_.x.type)),
        is_flat_(flatten(work_)) {
    const Shape& out = work_.out.shape;
    size_ = {format_.multiplier, std::ssize(work_.batches), out.product() / out[1], out[1],
             format_.steps(work_.x.shape[1], ops::tap_count(work_.window))};
    reach_ = WindowAxes(work_.window).reach();
    for (const auto& [map, start] : contraction_maps) {
      if (!(work_.*map).present()) continue;
      const Extent extent = whole_extent(work_, work_.*map, start);
      reach_ = std::max(reach_, (extent.end - extent.begin) / size_of((work_.*map).type));
    }
    if (size_.batches > 1) batch_table_ = recorder.records(work_.batches);
  }

  void record() const {
    const Tiling tiling = choose();
    launch(work_, tiling,
           tiling.splits > 1 || work_.addend.present() ? recorder_.temporary(partial_sums(tiling))
                                                       : Array());
  }

 private:
  TensorInfo partial_sums(const Tiling& tiling) const {
    return {DataType::f32, {tiling.splits, size_.batches, size_.rows, round_up(size_.columns, 4)}};
  }

  std::string description() const {
    return fmt::format("{}{} {}x{}x{}x{} taps {}{}{}", work_.x.type,
                       format_.multiplier == Multiplier::matrix_units ? " matrix units" : "",
                       size_.batches, size_.rows, size_.columns, work_.x.shape[1],
                       ops::tap_count(work_.window),
                       has_whole_chunks(work_, format_.chunk) ? "" : " gathered",
                       work_.residual.present() ? " residual" : "");
  }

  Tiling choose() const {
    OpenClBackend& backend = recorder_.backend();
    const std::vector<Tiling> tilings = tilings_for(size_, backend, recorder_.group_size());
    const std::optional<std::string> saved = backend.tuning().find(description());
    const auto found = std::find_if(tilings.begin(), tilings.end(), [&](const Tiling& tiling) {
      return saved && saved == tiling.name();
    });
    if (found != tilings.end()) return *found;
    return backend.tuning_observer() ? tune(tilings) : tilings[0];
  }

  Array stand_in(const TensorInfo& info, Extent extent) const {
    const Array bytes{{DataType::u8, {extent.end - extent.begin}},
                      recorder_.backend().allocate(extent.end - extent.begin)};
    // What lies there may be subnormal, which slows some devices down.
    recorder_.now([&] { fill(recorder_, bytes); });
    return {info, bytes.memory, -1, -extent.begin};
  }

  Tiling tune(const std::vector<Tiling>& ranked) const {
    std::vector<Tiling> tilings;
    std::array room = {tuned_others, tuned_tilings};
    std::copy_if(ranked.begin(), ranked.end(), std::back_inserter(tilings),
                 [&](const Tiling& tiling) {
                   return room[tiling.is_direct == ranked[0].is_direct ? 1 : 0]-- > 0;
                 });
    Contraction trial = work_;
    for (const auto& [map, start] : contraction_maps) {
      if ((trial.*map).present()) {
        trial.*map = stand_in(trial.*map, whole_extent(trial, trial.*map, start));
      }
    }
    std::vector<double> times;
    for (const Tiling& tiling : tilings) {
      const TensorInfo sums = partial_sums(tiling);
      const Array partials =
          tiling.splits > 1 || trial.addend.present() ? stand_in(sums, extent_of(sums)) : Array();
      times.push_back(recorder_.time([&] { launch(trial, tiling, partials); }));
    }
    const auto best = std::min_element(times.begin(), times.end());
    const Tiling& chosen = tilings[best - times.begin()];
    recorder_.backend().tuning().save(description(), chosen.name());
    recorder_.backend().tuning_observer()({description(), chosen.name(), times[0], *best});
    return chosen;
  }

  void launch(const Contraction& work, const Tiling& tiling, const Array& partials) const {
    const int64_t split_steps =
        round_up(std::max<int64_t>(ceil_div(size_.steps, tiling.splits), 1), tiling.slices);
    const ProductLayout product{.column_tiles = ceil_div(size_.columns, tiling.columns),
                                .row_tiles = ceil_div(size_.rows, tiling.rows),
                                .splits = ceil_div(size_.steps, split_steps),
                                .tap_chunks = ceil_div(work.x.shape[1], format_.chunk),
                                .rows = size_.rows,
                                .columns = size_.columns,
                                .padded_columns = round_up(size_.columns, 4),
                                .steps = size_.steps,
                                .split_steps = split_steps,
                                .batch_count = size_.batches,
                                .is_flat = is_flat_ ? 1 : 0,
                                .has_whole_chunks = has_whole_chunks(work, format_.chunk) ? 1 : 0};
    const WindowAxes window(work.window);
    const Epilogue& epilogue = work.epilogue;
    const std::string defines = epilogue.defines(work.x.type);
    const char* file = format_.multiplier == Multiplier::matrix_units ? "matrix_units"
                       : tiling.is_direct                             ? "direct"
                                                                      : "contraction";
    const Function tile{
        file, "contract",
        fmt::format("{}{} -DELEMENT_SIZE={} -DCHUNK={} -DTILE_ROWS={} -DTILE_COLUMNS={} "
                    "-DITEM_ROWS={} -DITEM_COLUMNS={} -DSLICES={}",
                    defines, recorder_.backend().matrix_unit_define(), size_of(work.x.type),
                    format_.chunk, tiling.rows, tiling.columns, tiling.item_rows,
                    tiling.item_columns, tiling.slices),
        tiling.group_size(), reach_};
    const int64_t groups =
        product.column_tiles.value * product.row_tiles.value * product.splits.value * size_.batches;
    recorder_.launch(tile, groups * tiling.group_size(), product, window, work.x,
                     Plain{work.weights}, work.out, work.residual, Plain{epilogue.scales},
                     Plain{epilogue.biases}, Plain{epilogue.zero_points}, epilogue.constants,
                     Plain{batch_table_}, Plain{partials});
    if (!partials.present()) return;
    const int64_t quads = product.padded_columns / 4;
    recorder_.launch({"partial_sums", "add_partial_sums", defines, 0, reach_},
                     size_.batches * size_.rows * quads, product, window, work.out, work.residual,
                     work.addend, Plain{epilogue.scales}, Plain{epilogue.biases},
                     Plain{epilogue.zero_points}, epilogue.constants, Plain{batch_table_},
                     Plain{partials}, Divisor(quads), Divisor(size_.rows));
  }

  Recorder& recorder_;
  Contraction work_;
  DepthFormat format_;
  bool is_flat_;
  ProductSize size_{};
  int64_t reach_ = 0;
  Array batch_table_;
};

}  // namespace

Array packed_weights(Recorder& recorder, size_t input, const std::string& key, DataType type,
                     FunctionRef<Filters(const Array&)> select) {
  const DepthFormat format = DepthFormat::of(recorder, type);
  const Filters given = select(Array{recorder.request().inputs[input]}.stored());
  const Shape& shape = given.first.shape;
  const int64_t depth = 4 * format.chunk * format.steps(shape[1], shape.slice(2, 5).product());
  const TensorInfo info(
      type, {std::ssize(given.starts), depth / format.run, round_up(shape[0], 4), format.run});
  return recorder.derived(input, key, info, [&](const Array& source, const Array& packed) {
    const bool converts = is_float(type) && source.type != type;
    const Array stored =
        converts ? staged(recorder, source, {type, source.shape}) : source.stored();
    const Filters filters = select(stored);
    const Packing packing{format.run,
                          info.shape[2],
                          info.shape[1],
                          round_up(shape[1], format.chunk),
                          {shape[2], shape[3], shape[4]},
                          info.elements()};
    recorder.launch({.file = "pack", .name = "pack", .reach = stored.reach()}, packing.items,
                    packing, filters.first,
                    Plain{filters.starts.size() > 1 ? recorder.table(filters.starts) : Array()},
                    Plain{packed}, int32_t{source.type == DataType::u8 ? 128 : 0});
  });
}

void contract(Recorder& recorder, Contraction work) {
  if (work.out.elements() == 0 || work.batches.empty()) return;
  work.x = work.x.stored();
  work.out = work.out.stored();
  Contractor(recorder, std::move(work)).record();
}

}  // namespace foveal::opencl
