#include "cpu/engines/contraction.hpp"

#include "core/subnormals.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/tile_choice.hpp"
#include "cpu/families.hpp"
#include "ops/block_weights.hpp"
#include "ops/dynamic_quantization.hpp"
#include "ops/quantized.hpp"

namespace foveal::cpu {

namespace {

using Operands = ProductForm::Operands;

// Going tap by tap pays where less than this share of the taps lies inside the map, and where each
// has enough work.
constexpr double max_share_inside = 0.75;
constexpr int64_t min_tap_channels = 64;
constexpr int64_t min_tap_width = 8;
// As many as a matrix unit takes at once.
constexpr int64_t least_piece_rows = 32;
// For rows whose scale and zero point were known when the weights were packed.
constexpr RowScale scaled_by_terms = {1, 0};

// As with a wide dilation on a small map.
bool is_mostly_padding(const Request& request, const TileKernel& tiles) {
  const auto* op = request.op.as<Convolution>();
  const Shape& weights = request.inputs[in::weights].shape;
  if (op == nullptr || tiles.arithmetic != Arithmetic::f32 || weights.size() != 4 ||
      weights[1] < min_tap_channels || weights[2] * weights[3] == 1 ||
      request.inputs[in::x].type != DataType::f32 || request.outputs[0].type != DataType::f32) {
    return false;
  }
  const ops::SlidingWindow axes = ops::sliding_window(*op, request.inputs);
  double inside = 1;
  for (const ops::SlidingAxis& axis : axes) {
    int64_t taps = 0;
    for (int64_t tap = 0; tap < axis.window; ++tap) taps += axis.outputs_inside(tap).size();
    inside *= static_cast<double>(taps) / static_cast<double>(axis.window * axis.output);
  }
  return inside < max_share_inside && axes[2].output >= min_tap_width;
}

// Restates what the parts cannot take as it is.
Request& staged(Request& request, bool skips_padding) {
  Argument& x = request.inputs[in::x];
  if (skips_padding) want_channels_last(x, request.options<Convolution>().layout);
  if (request.op.as<ops::DynamicProduct>() != nullptr) RowRanges::stage(request);
  if (is_float(request.outputs[0].type) && request.has(in::bias)) {
    want_f32(request.inputs[in::bias]);
  }
  return request;
}

// Packing for a single row would only move b twice more. And such a row waits for memory, so its
// weights stay narrow, if the CPU widens them quickly.
bool is_better_unpacked(const Request& request, const ProductForm& form, const TileKernel& tiles) {
  const Argument& b = request.inputs[in::weights];
  if (request.op.as<ops::BlockProduct>() != nullptr) return form.axes[1].output == 1;
  if (request.op.as<MatMul>() == nullptr || form.axes[1].output != 1 ||
      tiles.arithmetic == Arithmetic::f16) {
    return false;
  }
  const bool is_narrow =
      b.type == DataType::bf16 || (b.type == DataType::f16 && isa_of(request) != Isa::sse4);
  return !b.constant.present() || (is_narrow && form.images.iterations() == 1);
}

}  // namespace

Contraction::Contraction(Request& request)
    : tiles_(tiles_for(request)),
      skips_padding_(is_mostly_padding(request, tiles_)),
      form_(staged(request, skips_padding_)),
      reads_unpacked_(is_better_unpacked(request, form_, tiles_)),
      x_type_(request.inputs[in::x].type),
      stored_(request, form_),
      rows_(request, form_, reads_unpacked_ ? f32_tiles(isa_of(request)) : tiles_, skips_padding_) {
  const int workers = workers_of(request);
  if (tiles_.is_integer()) terms_.emplace(request, tiles_.row_offset);
  if (terms_ && terms_->is_dynamic()) ranges_.emplace(*this, request);
  if (is_float(form_.out.type)) {
    result_.emplace(request, form_, reads_unpacked_ ? nullptr : &tiles_);
  }

  const int64_t width = form_.axes[2].output;
  const int64_t lines = form_.axes[1].output;
  const int64_t images = form_.images.iterations();
  const int64_t phases = std::ssize(form_.phases);
  // A line that is one row has its result written panel by panel, and none is read again soon.
  const int64_t columns = form_.groups * form_.group_columns;
  const int64_t result_bytes =
      (ops::wrapped(request.op).as<MatMul>() != nullptr ? std::min(columns, max_panel_width)
                                                        : columns) *
      size_of(form_.out.type);
  const int64_t max_lines =
      std::clamp<int64_t>(rows_per_band(rows_.bytes_per_row() + result_bytes,
                                        form_.group_inputs() * phases * tap_count(form_.phases[0]) *
                                            columns * tiles_.weight_element) /
                              width,
                          1, lines);
  rows_.lay_out(*this, max_lines, workers);
  weights_.emplace(form_, rows_, stored_, reads_unpacked_ ? f32_tiles(isa_of(request)) : tiles_,
                   terms_ ? &*terms_ : nullptr);

  // The first phase has the most outputs along every axis.
  const Gemm& gemm = weights_->gemm(0);
  // Each piece would pack its weights, or sum its rows, again.
  const bool is_packed = !stored_.has_blocks() && request.inputs[in::weights].constant.present();
  const int64_t least_lines =
      is_packed ? std::max(ceil_div(least_piece_rows, width), form_.axes[1].window - 1) : lines;
  const int64_t least_units = terms_ && terms_->has_weights_zero_points() ? INT64_MAX
                              : lines * width == 1 ? gemm.most_panels_at_once()
                                                   : 1;
  split_ = WorkSplit({images * form_.axes[0].output, lines, form_.groups * gemm.panels(), max_lines,
                      static_cast<double>(phases * width) * gemm.row_cost(), rows_.line_cost(),
                      fetch_cost(phases * gemm.panel_stride()), least_lines, least_units},
                     shares_of(request));
  rows_.list_rows(split_.most_lines());
  if (!reads_unpacked_) {
    weights_->plan(
        *this, request,
        images * form_.axes[0].output * split_.bands() / form_.weights.matrices.iterations());
  }
  if (skips_padding_) {
    tap_gemms_ = {
        {{tiles_, form_.group_columns, form_.group_inputs()}, {tiles_, form_.group_columns, 0}}};
  }

  const auto lies_evenly = [&](const ResultView& view) {
    return !view.present() || view.stride[1] == width * view.stride[2];
  };
  joins_lines_ =
      width == 1 || (phases == 1 && form_.phase_strides[1] == 1 && form_.phase_strides[2] == 1 &&
                     lies_evenly(form_.out) && lies_evenly(form_.residual));
  const int64_t band_rows = split_.most_lines() * width;
  int64_t at_once = 1;
  bool is_chunked = false;
  for (size_t phase = 0; phase < form_.phases.size(); ++phase) {
    at_once = std::max(at_once, weights_->gemm(phase).most_panels_at_once());
    is_chunked = is_chunked || weights_->gemm(phase).is_chunked();
  }
  const int64_t block_size =
      std::max(band_rows * (tiles_.is_matrix_unit() ? at_once : 1), at_once) * gemm.panel_width();
  if (reads_unpacked_) {
    sums_ = reserve<float>(form_.group_columns + stored_.row_workspace(), workers);
  } else if (result_ && result_->needs_sums()) {
    sums_ = reserve<float>(block_size, workers);
  }
  if (is_chunked) partial_ = reserve<std::byte>(4 * block_size, workers);
  if (weights_->row_sum_gemm(0) != nullptr) row_sums_ = reserve<int32_t>(band_rows, workers);
}

void Contraction::run(const RunContext& context) const {
  const std::byte* weights = weights_->prepare(context);
  const RowScale* scales = ranges_ ? ranges_->measure(context) : nullptr;
  const int64_t slices = form_.axes[0].output;
  split_.run(context.executor, [&](const WorkSplit::Task& part, int worker) {
    run_task({part, context, worker, weights, form_.images.offsets(part.image / slices),
              part.image % slices},
             scales);
  });
}

Window Contraction::first_weights(const Executor& executor, int worker) const {
  return reads_unpacked_ ? Window() : weights_->bytes_of(split_.first_units(executor, worker));
}

void Contraction::run_task(const Task& task, const RowScale* scales) const {
  RowSource::Band band{task.context.input(in::x) + task.offsets[Operands::left] * size_of(x_type_),
                       task.slice, task.lines};
  if (ranges_) {
    const int64_t line_stride = form_.x.stride[1];
    band.scales =
        scales + ranges_->sample_at(task.offsets[Operands::left] + task.lines.begin * line_stride);
    band.scale_step =
        ranges_->has_one_per_row() && task.lines.size() > 1 ? ranges_->sample_at(line_stride) : 0;
  }
  Block rows{.row_scales = ranges_ ? band.scales : &scaled_by_terms,
             .row_scale_step = band.scale_step,
             .epilogue = result_ ? result_->epilogue() : terms_->epilogue()};
  if (!task.has_lines) rows_.copy(task.context, band, task.worker);
  rows_.aim(task.context, band, task.worker, rows);
  if (skips_padding_) rows.a = band.x;
  if (reads_unpacked_) {
    const Window columns = weights_->gemm(0).columns_of(task.units.begin, task.units.size());
    rows.rows = 1;
    rows.columns = columns.size();
    aim(rows, task, form_.phases[0], 0, columns.begin);
    float* sums = sums_.in(task.context, task.worker);
    return result_->run(rows, sums, [&](const Block& block) {
      stored_.multiply_row(task.context, task.offsets[Operands::matrix], columns,
                           reinterpret_cast<const float*>(block.a), sums + form_.group_columns,
                           reinterpret_cast<float*>(block.out));
    });
  }
  for (size_t phase = 0; phase < form_.phases.size(); ++phase) run_phase(task, phase, rows);
}

void Contraction::run_phase(const Task& task, size_t index, const Block& rows) const {
  const Phase& phase = form_.phases[index];
  const int64_t lines = std::min(task.lines.end, phase[1].outputs) - task.lines.begin;
  if (task.slice >= phase[0].outputs || lines <= 0) return;
  const Gemm& gemm = weights_->gemm(index);
  const Gemm* row_sum_gemm = weights_->row_sum_gemm(index);
  const int64_t width = form_.axes[2].output;
  Block block = rows;
  block.rows = (joins_lines_ ? lines : 1) * phase[2].outputs;
  for (int64_t unit = task.units.begin, count = 0; unit < task.units.end; unit += count) {
    const int64_t group = unit / gemm.panels();
    const int64_t panel = unit - group * gemm.panels();
    const Window left{panel, std::min(panel + task.units.end - unit, gemm.panels())};
    count = skips_padding_ ? 1 : gemm.panels_at_once(left, block.rows);
    const Window columns = gemm.columns_of(panel, count);
    const std::byte* a = rows.a + group * rows_.group_bytes();
    int32_t* row_sums = row_sums_.in(task.context, task.worker);
    if (row_sum_gemm != nullptr && (unit == task.units.begin || panel == 0)) {
      Block sums{.a = a,
                 .row_offsets = rows.row_offsets,
                 .row_stride = rows.row_stride,
                 .rows = lines * width,
                 .b = weights_->ones(index),
                 .columns = 1,
                 .out = reinterpret_cast<std::byte*>(row_sums),
                 .out_stride = sizeof(int32_t),
                 .epilogue = {DataType::i32}};
      row_sum_gemm->multiply(sums);
    }
    block.b =
        weights_->get(task.context, task.weights,
                      {task.offsets[Operands::matrix], index, group, panel, count}, task.worker);
    block.upcoming = task.is_last && unit + count == task.units.end && !skips_padding_
                         ? task.context.next_weights
                         : nullptr;
    if (stored_.has_blocks()) block.upcoming = stored_.blocks_from(task.context, columns.end);
    block.columns = columns.size();
    for (int64_t line = 0; line < (joins_lines_ ? 1 : lines); ++line) {
      block.a = a + line * rows_.line_bytes();
      block.row_sums = row_sum_gemm != nullptr ? row_sums + line * width : nullptr;
      aim(block, task, phase, task.lines.begin + line, group * form_.group_columns + columns.begin);
      multiply(task, gemm, block);
    }
  }
}

void Contraction::aim(Block& block, const Task& task, const Phase& phase, int64_t line,
                      int64_t column) const {
  const std::array<int64_t, 3>& step = form_.phase_strides;
  const auto offset = [&](const ResultView& view) {
    return task.offsets[view.operand] + (phase[0].first + task.slice * step[0]) * view.stride[0] +
           (phase[1].first + line * step[1]) * view.stride[1] + phase[2].first * view.stride[2] +
           column * view.column_stride;
  };
  const size_t along = form_.axes[2].output == 1 ? 1 : 2;
  const int64_t element = size_of(form_.out.type);
  block.out = task.context.output() + offset(form_.out) * element;
  block.out_stride = step[along] * form_.out.stride[along] * element;
  if (result_ && form_.bias.present()) {
    block.bias = task.context.input<float>(in::bias) + offset(form_.bias);
  }
  if (form_.residual.present()) {
    const int64_t size = size_of(form_.residual.type);
    block.residual = task.context.input(form_.residual.input) + offset(form_.residual) * size;
    block.residual_stride = form_.residual.stride[along] * size;
  }
}

void Contraction::multiply(const Task& task, const Gemm& gemm, Block& block) const {
  std::byte* partial = partial_.in(task.context, task.worker);
  if (!result_) return gemm.multiply(block, partial);
  result_->run(block, sums_.in(task.context, task.worker), [&](Block& inner) {
    skips_padding_ ? multiply_by_tap(task, inner) : gemm.multiply(inner, partial);
  });
}

// `block` covers the task's lines, and its `a` is the image's first pixel.
void Contraction::multiply_by_tap(const Task& task, Block block) const {
  const auto& [one_tap, no_taps] = tap_gemms_.value();
  const ops::SlidingWindow& axes = form_.axes;
  const Epilogue epilogue =
      std::exchange(block.epilogue, {.residual_type = block.epilogue.residual_type});
  no_taps.multiply(block);
  block.epilogue = {};
  block.bias = nullptr;
  block.residual = block.out;
  block.residual_stride = block.out_stride;
  Block line = block;
  const int64_t tap_bytes = 4 * one_tap.depth() * round_up(block.columns, tiles_.lanes);
  for (int64_t h = 0; h < axes[1].window; ++h) {
    const Window rows = axes[1].outputs_inside(h);
    for (int64_t w = 0; w < axes[2].window; ++w, line.b += tap_bytes) {
      const Window columns = axes[2].outputs_inside(w);
      line.rows = columns.size();
      for (int64_t y = std::max(rows.begin, task.lines.begin);
           y < std::min(rows.end, task.lines.end) && line.rows > 0; ++y) {
        line.a = block.a +
                 4 * ((axes[1].start(y) + h * axes[1].dilation) * form_.x.stride[1] +
                      (axes[2].start(columns.begin) + w * axes[2].dilation) * form_.x.stride[2]);
        line.residual = line.out =
            block.out +
            ((y - task.lines.begin) * axes[2].output + columns.begin) * block.out_stride;
        one_tap.multiply(line);
      }
    }
  }
  block.epilogue = epilogue;
  block.epilogue.residual_type = DataType::f32;
  no_taps.multiply(block);
}

}  // namespace foveal::cpu
