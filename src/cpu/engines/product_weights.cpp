#include "cpu/engines/product_weights.hpp"

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/unpacking.hpp"
#include "cpu/families.hpp"

namespace foveal::cpu {

namespace {

// Packing a panel again costs less than a barrier and a trip through memory, up to so many times.
constexpr int64_t max_repacks = 2;
// So many rows of a panel stay in the first-level cache between being gathered and encoded.
constexpr int64_t max_piece_depth = 128;

}  // namespace

ProductWeights::ProductWeights(const ProductForm& form, const RowSource& rows,
                               const StoredWeights& stored, const TileKernel& tiles,
                               const IntegerTerms* terms)
    : form_(form), rows_(rows), stored_(stored), tiles_(tiles), terms_(terms) {
  const bool sums_rows = terms != nullptr && terms->has_weights_zero_points();
  phases_.reserve(form.phases.size());
  for (const Phase& phase : form.phases) {
    const std::vector<Segment> runs = rows.runs_of(phase);
    phases_.push_back({{tiles, form.group_columns, runs, rows.step()}, matrix_bytes_});
    if (sums_rows) phases_.back().row_sum_gemm = {tiles, 1, runs, rows.step()};
    matrix_bytes_ += checked_multiply(form.groups, phases_.back().gemm.bytes());
  }
}

void ProductWeights::plan(Kernel& kernel, Request& request, int64_t readers) {
  kernels_ = &kernels_for<PanelKernels>(request);
  companion_ = terms_ == nullptr ? in::scale : terms_->gives_floats() ? companion_ : in::bias;
  if (!request.has(companion_) || stored_.has_blocks()) companion_ = PackedWeights::no_input;
  if (companion_ == in::scale) {
    want_f32(request.inputs[in::scale]);
    want_dense(request.inputs[in::scale]);
  }
  const DepthOrder order = rows_.order_of(form_.phases[0]);
  Creations::Key key{form_.weights.tap_strides ? "phases" : "panels",
                     {static_cast<int64_t>(tiles_.arithmetic), order.taps_per_run, order.tap_pitch,
                      order.run_pitch}};
  if (phases_[0].row_sum_gemm.panels() > 0) {
    // They do not depend on any constant's values.
    const bool read_others = request.reads_constants;
    ones_ = request.created({"ones", key.numbers}, [&] {
      return std::make_shared<const std::vector<Tensor>>(make_ones());
    });
    request.reads_constants = read_others;
  }

  int64_t workspace = 0;
  int64_t at_once = 0;
  for (size_t phase = 0; phase < phases_.size(); ++phase) {
    const Gemm& gemm = phases_[phase].gemm;
    if (tiles_.encode != nullptr) {
      workspace = std::max(workspace, piece_depth(phase) * gemm.panel_width());
    }
    at_once = std::max(at_once, gemm.most_panels_at_once() * gemm.panel_stride());
  }
  if (stored_.has_blocks() ||
      (readers <= max_repacks && !PackedWeights::are_constant(request, in::weights, companion_))) {
    own_panels_ = kernel.reserve<std::byte>(at_once, workers_of(request));
    workspace_ = kernel.reserve<float>(workspace, workers_of(request));
    return;
  }

  // A small result lacks some phases.
  for (size_t i = 0; form_.weights.tap_strides && i < phases_.size(); ++i) {
    for (const AxisPhase& axis : form_.phases[i]) {
      key.detail += fmt::format("{} {};", axis.first_tap, axis.taps);
    }
  }
  const int64_t matrices = form_.weights.matrices.iterations();
  const int64_t parts = matrices * std::ssize(phases_) * form_.groups * gemm(0).panels();
  PackedWeights::Packing packing{
      .key = std::move(key),
      .weights = in::weights,
      .companion = companion_,
      .bytes = checked_multiply(matrices, matrix_bytes_),
      .parts = parts,
      .workspace = workspace,
      .pack =
          [this](int64_t part, PackedWeights::Job job) {
            const Panels panel = panel_of(part);
            job.packed += offset_of(panel);
            pack(panel, job, nullptr);
          },
      .describe =
          [this] {
            const WeightsView& view = form_.weights;
            return fmt::format("{} {} {} {} {}", form_.groups, view.column_stride,
                               view.channel_stride, form_.alpha, terms_ ? terms_->describe() : "");
          }};
  const bool is_split = tiles_.arithmetic == Arithmetic::split_bf16;
  if ((tiles_.encode == nullptr || is_split) && stored_.type() == DataType::f32 &&
      form_.alpha == 1 && !form_.weights.tap_strides) {
    packing.make_undo = [this, parts, is_split](const Tensor& weights) {
      std::vector<PlacedPanel> panels;
      for (int64_t part = 0; part < parts; ++part) {
        const Panels panel = panel_of(part);
        panels.push_back({gathering_of(panel), source_of(panel), offset_of(panel)});
      }
      return is_split ? unsplitting(std::move(panels), weights) : unpacking(std::move(panels));
    };
  }
  whole_.emplace(kernel, request, std::move(packing));
}

Window ProductWeights::bytes_of(Window units) const {
  if (!whole_ || !whole_->is_substituted()) return {};
  const auto offset = [&](int64_t unit) {
    return offset_of({0, 0, unit / gemm(0).panels(), unit % gemm(0).panels()});
  };
  return worth_prefetching({offset(units.begin), offset(units.end)});
}

const std::byte* ProductWeights::prepare(const RunContext& context) const {
  return whole_ ? whole_->get(context) : nullptr;
}

const std::byte* ProductWeights::get(const RunContext& context, const std::byte* prepared,
                                     const Panels& panels, int worker) const {
  if (whole_) return prepared + offset_of(panels);
  PackedWeights::Job job{
      context.input(in::weights),
      companion_ != PackedWeights::no_input ? context.input(companion_) : nullptr,
      own_panels_.in(context, worker), workspace_.in(context, worker)};
  for (Panels panel = panels; panel.first < panels.first + panels.count; ++panel.first) {
    pack(panel, job, &context);
    job.packed += gemm(panel.phase).panel_stride();
  }
  return own_panels_.in(context, worker);
}

ProductWeights::Panels ProductWeights::panel_of(int64_t part) const {
  const int64_t panels = gemm(0).panels();
  const int64_t phase = part / panels / form_.groups;
  return {phase / std::ssize(phases_), static_cast<size_t>(phase) % phases_.size(),
          part / panels % form_.groups, part % panels};
}

int64_t ProductWeights::offset_of(const Panels& panels) const {
  const PackedPhase& phase = phases_[panels.phase];
  return panels.matrix * matrix_bytes_ + phase.offset + panels.group * phase.gemm.bytes() +
         panels.first * phase.gemm.panel_stride();
}

Gathering ProductWeights::gathering_of(const Panels& panel) const {
  const Gemm& own = gemm(panel.phase);
  const DepthOrder order = rows_.order_of(form_.phases[panel.phase]);
  const bool by_tap = form_.weights.tap_strides.has_value();
  return {.type = stored_.type(),
          .column_stride = form_.weights.column_stride,
          .depth_stride = form_.weights.channel_stride / (by_tap ? 1 : order.taps),
          .columns = own.columns_of(panel.first).size(),
          .order = by_tap ? DepthOrder{order.channels} : order,
          .factor = form_.alpha,
          .width = own.packed_width(panel.first)};
}

int64_t ProductWeights::source_of(const Panels& panel) const {
  return stored_.offset_of(panel.matrix, panel.group,
                           gemm(panel.phase).columns_of(panel.first).begin);
}

// Gathers the rows `depth` of a panel. Unless it has one tap, they are all of them.
void ProductWeights::gather(const Panels& panel, Window depth, const PackedWeights::Job& job,
                            const RunContext* context, float* to) const {
  const Phase& phase = form_.phases[panel.phase];
  const DepthOrder order = rows_.order_of(phase);
  const int64_t channel = first_channel(panel);
  Gathering gathering = gathering_of(panel);
  if (order.taps == 1) {
    gathering.order = {std::max<int64_t>(std::min(depth.end, order.channels) - depth.begin, 0)};
  }
  // With one tap, all the padding comes last.
  const int64_t unpadded = order.taps == 1 ? gathering.order.channels : order.taps * order.channels;
  const int64_t first_gap = order.taps == 1 || unpadded == depth.size() ? unpadded : 0;
  std::fill(to + first_gap * gathering.width, to + depth.size() * gathering.width, 0.0f);
  if (companion_ == in::scale) {
    gathering.scale = reinterpret_cast<const float*>(job.companion) + channel;
  }
  gathering.to = to;
  if (stored_.has_blocks()) return stored_.gather_blocks(*context, channel, depth.begin, gathering);
  const int64_t source = source_of(panel) + depth.begin * form_.weights.channel_stride;
  if (!form_.weights.tap_strides) return stored_.gather(gathering, job.weights, source);
  for (int64_t tap = 0; tap < order.taps; ++tap) {
    const std::array at = {tap / phase[2].taps / phase[1].taps, tap / phase[2].taps % phase[1].taps,
                           tap % phase[2].taps};
    int64_t offset = 0;
    for (size_t i = 0; i < at.size(); ++i) {
      offset += (phase[i].first_tap + at[i] * phase[i].tap_step) * (*form_.weights.tap_strides)[i];
    }
    gathering.to = to + order.row_of(tap) * gathering.width;
    stored_.gather(gathering, job.weights, source + offset);
  }
}

// `job.packed` is the panel's own place.
void ProductWeights::pack(const Panels& panel, const PackedWeights::Job& job,
                          const RunContext* context) const {
  const Gemm& own = gemm(panel.phase);
  if (tiles_.encode == nullptr) {
    return gather(panel, {0, own.depth()}, job, context, reinterpret_cast<float*>(job.packed));
  }
  const int64_t width = own.packed_width(panel.first);
  std::array<int32_t, max_panel_width> sums{};
  for (int64_t row = 0, piece = piece_depth(panel.phase); row < own.depth(); row += piece) {
    const Window depth{row, std::min(row + piece, own.depth())};
    gather(panel, depth, job, context, job.workspace);
    if (terms_ != nullptr) kernels_->sum_columns(job.workspace, depth.size(), width, sums.data());
    tiles_.encode(job.workspace, depth.size(), width,
                  job.packed + own.header_bytes() + row * width * tiles_.weight_element);
  }
  if (terms_ == nullptr) return;
  terms_->fill(*reinterpret_cast<PanelTerms*>(job.packed), first_channel(panel),
               own.columns_of(panel.first).size(), sums.data(),
               tap_count(form_.phases[panel.phase]) * form_.group_inputs(), job.companion);
}

int64_t ProductWeights::piece_depth(size_t phase) const {
  const int64_t depth = gemm(phase).depth();
  return tap_count(form_.phases[phase]) == 1 ? std::min(depth, max_piece_depth) : depth;
}

int64_t ProductWeights::first_channel(const Panels& panel) const {
  return panel.group * form_.group_columns + gemm(panel.phase).columns_of(panel.first).begin;
}

std::vector<Tensor> ProductWeights::make_ones() const {
  std::vector<Tensor> panels;
  for (size_t i = 0; i < phases_.size(); ++i) {
    const Gemm& sums = phases_[i].row_sum_gemm;
    const DepthOrder order = rows_.order_of(form_.phases[i]);
    std::vector<float> gathered(sums.depth() * sums.panel_width());
    for (int64_t k = 0; k < order.taps * order.channels; ++k) {
      gathered[(order.row_of(k % order.taps) + k / order.taps) * sums.panel_width()] = 1;
    }
    panels.push_back(Tensor::zeros({DataType::u8, {sums.bytes()}}));
    tiles_.encode(gathered.data(), sums.depth(), sums.panel_width(),
                  panels.back().raw_data() + sums.header_bytes());
  }
  return panels;
}

}  // namespace foveal::cpu
