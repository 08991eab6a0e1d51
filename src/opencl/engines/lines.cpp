#include "opencl/engines/lines.hpp"

#include <bit>

#include "core/strides.hpp"
#include "opencl/engines/copy.hpp"

namespace foveal::opencl {
namespace {

// A work item adds no more than this in turn, which keeps sums accurate and long lines parallel.
constexpr int64_t max_serial = 64;
// As in kernels/sort.cl.
constexpr int64_t first_run = 16;

std::array<bool, max_rank> only_axis(int axis) {
  std::array<bool, max_rank> flags{};
  flags[axis] = true;
  return flags;
}

int32_t bits_for(int64_t count) {
  return static_cast<int32_t>(
      std::bit_width(static_cast<uint64_t>(std::max<int64_t>(count, 1) - 1)));
}

Array part_totals(Recorder& recorder, const Array& x, const Teams& teams) {
  const DataType type = x.type == DataType::f64 || x.type == DataType::u64 ? x.type
                        : is_float(x.type)                                 ? DataType::f32
                                                                           : DataType::i64;
  return recorder.temporary({type, {x.shape[0], teams.parts.value, x.shape[2]}});
}

void reduce_parts(Recorder& recorder, const Teams& teams, const Array& x, const Array& earlier,
                  const Array& values, const Array& places, ReduceKind kind,
                  Choice choice = Choice::first, int64_t divisor = 1) {
  recorder.launch({"reduce", "reduce", number_define(x)}, teams.work_items(), teams, x,
                  Plain{earlier}, values, places, kind, choice, divisor);
}

}  // namespace

LineForm::LineForm(const TensorInfo& like, int axis) : LineForm(like, only_axis(axis), false) {}

LineForm::LineForm(const TensorInfo& like, const std::array<bool, max_rank>& along,
                   bool in_row_order)
    : order_(memory_order(like)) {
  const auto is_along = [&](int64_t axis) { return along[axis]; };
  int64_t* begin = std::find_if(order_.begin(), order_.end(), is_along);
  int64_t* end = std::stable_partition(begin, order_.end(), is_along);
  if (in_row_order) std::sort(begin, end);
  begin_ = static_cast<int>(begin - order_.begin());
  end_ = static_cast<int>(end - order_.begin());
}

Shape LineForm::shape_of(const Array& ordered) const {
  const Shape& shape = ordered.shape;
  return {shape.slice(0, begin_).product(), shape.slice(begin_, end_).product(),
          shape.slice(end_, shape.size()).product()};
}

Array LineForm::input(Recorder& recorder, const Array& array) const {
  const Array ordered = array.permuted(order_);
  return reshaped(recorder, ordered, shape_of(ordered));
}

Array LineForm::result(Recorder& recorder, const Array& array) const {
  const Array ordered = array.permuted(order_);
  return reshaped_result(recorder, ordered, shape_of(ordered));
}

Teams::Teams(const Array& lines, int64_t group_size, int64_t share, int64_t most)
    : inner(lines.shape[2]) {
  const int64_t length = lines.shape[1];
  const int32_t group_bits = bits_for(group_size);
  // Along an inner axis, neighbouring work items read neighbouring values from different lines.
  spacing_bits = std::min({bits_for(lines.shape[2]), 5, group_bits});
  size_bits = std::min(bits_for(ceil_div(length, share)), group_bits - spacing_bits);
  part_length = std::clamp<int64_t>(length, 1, most == INT32_MAX ? INT64_MAX : most << size_bits);
  parts = ceil_div(length, part_length);
  count = lines.shape[0] * parts.value * lines.shape[2];
}

void reduce_lines(Recorder& recorder, const Array& x, const Array& values, const Array& places,
                  ReduceKind kind, Choice choice) {
  Array rest = x;
  Array earlier;
  while (true) {
    const Teams teams(rest, recorder.group_size(), 8, max_serial);
    if (teams.parts.value == 1) {
      return reduce_parts(recorder, teams, rest, earlier, values, places, kind, choice, x.shape[1]);
    }
    const Array totals = part_totals(recorder, rest, teams);
    const Array found =
        places.present() ? recorder.temporary({DataType::i64, totals.shape}) : Array();
    reduce_parts(recorder, teams, rest, earlier, totals, found, kind, choice);
    rest = totals;
    earlier = found;
    if (kind == ReduceKind::sum_of_squares) kind = ReduceKind::sum;
  }
}

void scan_lines(Recorder& recorder, const Array& x, const Array& out, bool exclusive) {
  const Teams teams(x, 1, 1, max_serial);
  Array starts;
  if (teams.parts.value > 1) {
    starts = part_totals(recorder, x, teams);
    reduce_parts(recorder, teams, x, {}, starts, {}, ReduceKind::sum);
    scan_lines(recorder, starts, starts, true);
  }
  recorder.launch({"reduce", "scan", number_define(x)}, teams.work_items(), teams, x, starts, out,
                  exclusive);
}

Sorted sort_lines(Recorder& recorder, const Array& x, int64_t kept, bool descending) {
  const auto room = [&] {
    return Sorted{recorder.temporary({DataType::u64, {x.elements()}}),
                  recorder.temporary({DataType::i32, {x.elements()}})};
  };
  Sorted sorted = room();
  Sorted spare = room();
  recorder.launch({"sort", "sort_runs"}, x.elements(), x, descending ? UINT64_MAX : 0,
                  Plain{sorted.keys}, Plain{sorted.positions});
  for (int64_t run = first_run; run < x.shape[1]; run *= 2) {
    recorder.launch({"sort", "merge_runs"}, x.elements(), x.elements(), x.shape[1], run, kept,
                    Plain{sorted.keys}, Plain{sorted.positions}, Plain{spare.keys},
                    Plain{spare.positions});
    std::swap(sorted, spare);
  }
  return sorted;
}

}  // namespace foveal::opencl
