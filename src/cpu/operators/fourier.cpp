#include "foveal/ops/fourier.hpp"

#include "core/nest.hpp"
#include "core/strides.hpp"
#include "cpu/engines/fourier_lines.hpp"
#include "cpu/families.hpp"
#include "cpu/hardware.hpp"
#include "cpu/kernels/complex.hpp"

namespace foveal::cpu {

namespace {

// A transform's tensors as [outer, length, inner, parts].
struct FftLines : RowTransform::Form {
  FftLines(const Shape& shape, const Fft& op)
      : Form{.is_real = shape.back() == 1, .inverse = op.inverse},
        axis(resolve_axis(op.axis, shape.size())),
        outer(shape.slice(0, axis).product()),
        inner(shape.slice(axis + 1, shape.size() - 1).product()) {
    length = shape[axis];
    if (inverse) scale /= static_cast<float>(length);
  }
  explicit FftLines(const Request& request)
      : FftLines(request.inputs[0].shape, request.options<Fft>()) {}

  int64_t parts() const { return is_real ? 1 : 2; }
  // With fewer columns, most lanes would be idle.
  bool has_strips(Isa isa) const {
    return length > 0 && inner > 1 && 4 * inner >= lanes_of(isa) && StripTransform::suits(length);
  }

  int axis;
  int64_t outer;
  int64_t inner;
};

// Transforms lines that lie side by side.
class FftColumns {
 public:
  FftColumns(Kernel& kernel, const Request& request, const FftLines& lines)
      : lines_(lines),
        lanes_(lanes_of(isa_of(request))),
        transform_(isa_of(request), lines.length, lines.inverse),
        buffer_(kernel.reserve<float>(transform_.scratch_floats(), workers_of(request))) {}

  const FftLines& lines() const { return lines_; }

  // The first `columns` of each of `matrices`.
  void run(const RunContext& context, int64_t matrices, int64_t columns, const float* x,
           float* out) const {
    const int64_t strips = ceil_div(columns, lanes_);
    for_each_item(
        context.executor, matrices * strips, transform_.cost(), [&](int64_t item, int worker) {
          const int64_t column = item % strips * lanes_;
          const int64_t first = item / strips * lines_.length * lines_.inner + column;
          transform_.run({.lines = std::min(lanes_, columns - column),
                          .x = x + first * lines_.parts(),
                          .x_layout = {false, lines_.inner * lines_.parts()},
                          .is_real = lines_.is_real,
                          .out = out + 2 * first,
                          .out_layout = {false, 2 * lines_.inner},
                          .scale = lines_.scale,
                          .upcoming = column + lanes_ < columns
                                          ? Upcoming{x + (first + lanes_) * lines_.parts(),
                                                     lines_.inner * lines_.parts(), lines_.length}
                                          : Upcoming{}},
                         buffer_.in(context, worker));
        });
  }

 private:
  FftLines lines_;
  int64_t lanes_;
  StripTransform transform_;
  Scratch<float> buffer_;
};

// Transforms dense lines.
class FftRows {
 public:
  FftRows(Kernel& kernel, const Request& request, const FftLines& lines) : lines_(lines) {
    transform_ = RowTransform::make(isa_of(request), lines);
    needs_ = transform_->needs();
    const int workers = workers_of(request);
    // Passing a row between cores takes about three times as long as transforming it.
    const int64_t min_shared_length = workers >= 8 ? 1 << 14 : 1 << 19;
    shares_rows_ =
        lines.length >= min_shared_length && lines.outer * lines.inner < 2 * int64_t{workers};
    const bool is_one_group = lines.outer * lines.inner <= needs_.rows;
    row_scratch_ = shares_rows_ || is_one_group ? kernel.reserve<float>(needs_.row_floats)
                                                : kernel.reserve<float>(needs_.row_floats, workers);
    strip_scratch_ = kernel.reserve<float>(needs_.strip_floats, workers);
  }

  const FftLines& lines() const { return lines_; }

  void run(const RunContext& context, int64_t rows, const float* x, float* out) const {
    const auto work = [&](Window groups, int worker) {
      const FourierScratch scratch{row_scratch_.in(context, worker),
                                   strip_scratch_.in(context, worker),
                                   context.scratch.worker_stride / int64_t{sizeof(float)},
                                   shares_rows_ ? &context.executor : nullptr};
      for (int64_t group = groups.begin; group < groups.end; ++group) {
        const int64_t row = group * needs_.rows;
        transform_->run(
            {std::min(needs_.rows, rows - row), x + row * lines_.length * lines_.parts(),
             out + 2 * row * lines_.length, 2 * lines_.length,
             row + 2 * needs_.rows <= rows
                 ? x + (row + needs_.rows) * lines_.length * lines_.parts()
                 : nullptr},
            scratch);
      }
    };
    const int64_t groups = ceil_div(rows, needs_.rows);
    if (shares_rows_) return work({0, groups}, 0);
    parallel_for(context.executor, groups, needs_.cost, work);
  }

 private:
  FftLines lines_;
  std::unique_ptr<const RowTransform> transform_;
  RowTransform::Needs needs_{};
  // Whether the workers take each row together.
  bool shares_rows_ = false;
  Scratch<float> row_scratch_;
  Scratch<float> strip_scratch_;
};

// Dense, but that `axis` comes just before the parts.
void want_f32_rows(Request& request, int axis) {
  Dims order = identity_order(request.inputs[0].rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end() - 1);
  for (Argument* argument : {&request.inputs[0], &request.outputs[0]}) {
    want_f32(*argument);
    want_order(*argument, order);
  }
}

void want_dense_f32(Request& request) { want_f32_rows(request, request.inputs[0].rank() - 2); }

class FftColumnsKernel final : public Kernel {
 public:
  static bool accepts(const Request& request) {
    return FftLines(request).has_strips(isa_of(request));
  }

  explicit FftColumnsKernel(Request& request) : columns_(*this, request, FftLines(request)) {
    want_dense_f32(request);
  }

  void run(const RunContext& context) const override {
    columns_.run(context, columns_.lines().outer, columns_.lines().inner, context.input<float>(0),
                 context.output<float>());
  }

 private:
  FftColumns columns_;
};

class FftRowsKernel final : public Kernel {
 public:
  explicit FftRowsKernel(Request& request) : rows_(*this, request, FftLines(request)) {
    want_f32_rows(request, rows_.lines().axis);
  }

  void run(const RunContext& context) const override {
    rows_.run(context, rows_.lines().outer * rows_.lines().inner, context.input<float>(0),
              context.output<float>());
  }

 private:
  FftRows rows_;
};

// Along the last two axes: the rows, and then in place the columns. Half of a real plane's columns
// mirror the others.
class FftPlanesKernel final : public Kernel {
 public:
  static bool accepts(const Request& request) {
    const int rank = request.inputs[0].rank();
    const auto& axes = request.options<Fft2>().axes;
    return std::min(resolve_axis(axes[0], rank), resolve_axis(axes[1], rank)) == rank - 3 &&
           columns_of(request).has_strips(isa_of(request));
  }

  explicit FftPlanesKernel(Request& request)
      : mirror_(kernels_for<FourierKernels>(request).mirror),
        rows_(*this, request, rows_of(request)),
        columns_(*this, request, columns_of(request)) {
    want_dense_f32(request);
    const int64_t plane_bytes = request.outputs[0].bytes() / columns_.lines().outer;
    cached_planes_ = std::max<int64_t>(l2_cache_bytes() / 2 / plane_bytes, 1) * workers_of(request);
  }

  void run(const RunContext& context) const override {
    const int64_t height = columns_.lines().length;
    const int64_t width = rows_.lines().length;
    const int64_t mirrored = rows_.lines().is_real ? (width - 1) / 2 : 0;
    for (int64_t first = 0; first < columns_.lines().outer; first += cached_planes_) {
      const int64_t planes = std::min(cached_planes_, columns_.lines().outer - first);
      float* out = context.output<float>() + 2 * first * height * width;
      rows_.run(context, planes * height,
                context.input<float>(0) + first * height * width * rows_.lines().parts(), out);
      columns_.run(context, planes, width - mirrored, out, out);
      if (mirrored == 0) continue;
      for_each_item(context.executor, planes * height, 0.2 * static_cast<double>(width),
                    [&](int64_t row, int /*worker*/) {
                      const int64_t y = row % height;
                      const int64_t opposite = y == 0 ? row : row + height - 2 * y;
                      mirror_(out + 2 * (opposite * width + 1), out + 2 * (row + 1) * width,
                              mirrored);
                    });
    }
  }

 private:
  static FftLines rows_of(const Request& request) {
    FftLines rows(request.inputs[0].shape, {-2, request.options<Fft2>().inverse});
    rows.are_many = columns_of(request).length >= 2 * lanes_of(isa_of(request));
    return rows;
  }

  static FftLines columns_of(const Request& request) {
    return {request.outputs[0].shape, {-3, request.options<Fft2>().inverse}};
  }

  decltype(FourierKernels::mirror) mirror_;
  FftRows rows_;
  FftColumns columns_;
  int64_t cached_planes_ = 1;
};

class ComplexMultiplyKernel final : public Kernel {
 public:
  explicit ComplexMultiplyKernel(Request& request)
      : multiply_(kernels_for<ComplexKernels>(request).multiply) {
    for (Argument* argument : {&request.inputs[0], &request.inputs[1], &request.outputs[0]}) {
      want_f32(*argument);
      want_dense(*argument);
    }
    const TensorInfo& out = request.outputs[0];
    runs_ = Nest(out.shape, {out.strides, broadcast_strides(request.inputs[0], out.shape),
                             broadcast_strides(request.inputs[1], out.shape)});
    size_ = runs_.take_innermost().size;
  }

  void run(const RunContext& context) const override {
    constexpr int64_t piece = 8192;
    const int64_t pieces = ceil_div(size_, piece);
    parallel_for(
        context.executor, runs_.iterations() * pieces,
        10 + 0.1 * static_cast<double>(std::min(size_, piece)), [&](Window items, int /*worker*/) {
          for (int64_t item = items.begin; item < items.end; ++item) {
            const Nest::Offsets at = runs_.offsets(item / pieces);
            const int64_t first = item % pieces * piece;
            multiply_(context.input<float>(0) + at[1] + first,
                      context.input<float>(1) + at[2] + first,
                      context.output<float>() + at[0] + first, std::min(piece, size_ - first) / 2);
          }
        });
  }

 private:
  decltype(ComplexKernels::multiply) multiply_;
  Nest runs_;
  int64_t size_ = 0;
};

}  // namespace

Implementations fourier_implementations() {
  return {implement<Fft, FftColumnsKernel>("columns", FftColumnsKernel::accepts),
          implement<Fft2, FftPlanesKernel>("planes", FftPlanesKernel::accepts),
          implement<Fft, FftRowsKernel>("rows"),
          implement<ComplexMultiply, ComplexMultiplyKernel>("simd")};
}

}  // namespace foveal::cpu
