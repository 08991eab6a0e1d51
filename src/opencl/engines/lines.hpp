// Work along one axis. Lines are arrays with the axes [outer, length, inner].
#pragma once

#include "foveal/ops/reduction.hpp"
#include "opencl/recorder.hpp"

namespace foveal::opencl {

// An order of the axes and the three runs of it that merge. Arrays of one rank share it, and are
// staged if their strides do not fit.
class LineForm {
 public:
  // The lines run along `axis`, and the other axes follow the memory of `like`.
  LineForm(const TensorInfo& like, int axis);
  // Along the flagged axes, which keep their row order if that matters.
  LineForm(const TensorInfo& like, const std::array<bool, max_rank>& along, bool in_row_order);

  Array input(Recorder& recorder, const Array& array) const;
  Array result(Recorder& recorder, const Array& array) const;

 private:
  Shape shape_of(const Array& ordered) const;

  Dims order_;
  int begin_ = 0;
  int end_ = 0;
};

// How work items share lines. As in kernels/teams.cl.
struct Teams {
  Divisor inner;
  Divisor parts;
  int64_t count;
  int64_t part_length;
  int32_t size_bits = 0;
  int32_t spacing_bits = 0;

  // Members get about `share` elements each, as far as a group allows. Lines that would give them
  // more than `most` are cut into parts.
  Teams(const Array& lines, int64_t group_size, int64_t share, int64_t most = INT32_MAX);

  int64_t work_items() const { return round_up(count, int64_t{1} << spacing_bits) << size_bits; }
};

// Which of several extremes wins. NaN beats all numbers, except with `first_number`.
enum class Choice : int32_t { first, last, first_number };

// Either result may be absent. They are lines of length 1.
void reduce_lines(Recorder& recorder, const Array& x, const Array& values, const Array& places,
                  ReduceKind kind, Choice choice = Choice::first);

// Running totals.
void scan_lines(Recorder& recorder, const Array& x, const Array& out, bool exclusive = false);

// Dense, as [outer × inner, length], of which only the first `kept` of each line are set.
struct Sorted {
  // For indices, these are their values.
  Array keys;
  Array positions;
};

Sorted sort_lines(Recorder& recorder, const Array& x, int64_t kept, bool descending);

}  // namespace foveal::opencl
