#include "foveal/ops/fourier.hpp"

#include "core/nest.hpp"
#include "core/strides.hpp"
#include "cpu/engines/fourier_lines.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/complex.hpp"

namespace foveal::cpu {

namespace {

// A transform's tensors as [outer, length, inner, parts].
struct FftLines : RowTransform::Form {
  explicit FftLines(const Request& request) {
    const auto& op = request.options<Fft>();
    const Shape& shape = request.inputs[0].shape;
    axis = resolve_axis(op.axis, shape.size());
    outer = shape.slice(0, axis).product();
    length = shape[axis];
    inner = shape.slice(axis + 1, shape.size() - 1).product();
    is_real = shape.back() == 1;
    inverse = op.inverse;
    scale = inverse ? 1 / static_cast<float>(length) : 1;
  }

  int64_t parts() const { return is_real ? 1 : 2; }

  int axis;
  int64_t outer;
  int64_t inner;
};

void want_f32_in_order(Request& request, const Dims& order) {
  for (Argument* argument : {&request.inputs[0], &request.outputs[0]}) {
    want_f32(*argument);
    want_order(*argument, order);
  }
}

// With fewer columns, most lanes would be idle.
bool has_strips_of_columns(const Request& request) {
  const FftLines lines(request);
  return lines.inner > 1 && 4 * lines.inner >= lanes_of(isa_of(request)) &&
         StripTransform::suits(lines.length);
}

class FftColumnsKernel final : public Kernel {
 public:
  explicit FftColumnsKernel(Request& request)
      : lines_(request),
        lanes_(lanes_of(isa_of(request))),
        transform_(isa_of(request), lines_.length),
        buffer_(reserve<float>(transform_.scratch_floats(), workers_of(request))) {
    want_f32_in_order(request, identity_order(request.inputs[0].rank()));
  }

  void run(const RunContext& context) const override {
    const int64_t strips = ceil_div(lines_.inner, lanes_);
    for_each_item(context.executor, lines_.outer * strips, transform_.cost(),
                  [&](int64_t item, int worker) {
                    const int64_t column = item % strips * lanes_;
                    const int64_t first = item / strips * lines_.length * lines_.inner + column;
                    transform_.run({.lines = std::min(lanes_, lines_.inner - column),
                                    .x = context.input<float>(0) + first * lines_.parts(),
                                    .x_layout = {false, lines_.inner * lines_.parts()},
                                    .is_real = lines_.is_real,
                                    .out = context.output<float>() + 2 * first,
                                    .out_layout = {false, 2 * lines_.inner},
                                    .inverse = lines_.inverse,
                                    .scale = lines_.scale},
                                   buffer_.in(context, worker));
                  });
  }

 private:
  FftLines lines_;
  int64_t lanes_;
  StripTransform transform_;
  Scratch<float> buffer_;
};

class FftRowsKernel final : public Kernel {
 public:
  explicit FftRowsKernel(Request& request) : lines_(request), rows_(lines_.outer * lines_.inner) {
    Dims order = identity_order(request.inputs[0].rank());
    std::rotate(order.begin() + lines_.axis, order.begin() + lines_.axis + 1, order.end() - 1);
    want_f32_in_order(request, order);
    // No transform's tables take more.
    constexpr int64_t table_bytes_per_element = 128;
    expect_room(table_bytes_per_element * lines_.length);
    transform_ = RowTransform::make(isa_of(request), lines_);
    needs_ = transform_->needs();
    const int workers = workers_of(request);
    constexpr int64_t min_shared_length = 16384;
    shares_rows_ = lines_.length >= min_shared_length && rows_ < 2 * workers;
    row_scratch_ = reserve<float>(needs_.row_floats, shares_rows_ ? 1 : workers);
    strip_scratch_ = reserve<float>(needs_.strip_floats, workers);
  }

  void run(const RunContext& context) const override {
    const auto work = [&](Window groups, int worker) {
      const FourierScratch scratch{row_scratch_.in(context, worker),
                                   strip_scratch_.in(context, worker),
                                   strip_scratch_.stride / int64_t{sizeof(float)},
                                   shares_rows_ ? &context.executor : nullptr};
      for (int64_t group = groups.begin; group < groups.end; ++group) {
        const int64_t row = group * needs_.rows;
        transform_->run({std::min(needs_.rows, rows_ - row),
                         context.input<float>(0) + row * lines_.length * lines_.parts(),
                         context.output<float>() + 2 * row * lines_.length, 2 * lines_.length},
                        scratch);
      }
    };
    const int64_t groups = ceil_div(rows_, needs_.rows);
    if (shares_rows_) return work({0, groups}, 0);
    parallel_for(context.executor, groups, needs_.cost, work);
  }

 private:
  FftLines lines_;
  int64_t rows_;
  std::unique_ptr<const RowTransform> transform_;
  RowTransform::Needs needs_{};
  // Whether the workers take each row together.
  bool shares_rows_ = false;
  Scratch<float> row_scratch_;
  Scratch<float> strip_scratch_;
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
  return {implement<Fft, FftColumnsKernel>("columns", has_strips_of_columns),
          implement<Fft, FftRowsKernel>("rows"),
          implement<ComplexMultiply, ComplexMultiplyKernel>("simd")};
}

}  // namespace foveal::cpu
