// The inputs of all steps are multiplied at once. Each step then adds the state's product to its
// rows of that, and turns them into the next state.

#include "ops/recurrent.hpp"

#include <numeric>

#include "core/subnormals.hpp"
#include "cpu/engines/activation_pass.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/engines/tile_choice.hpp"
#include "cpu/families.hpp"
#include "cpu/hardware.hpp"
#include "cpu/kernels/panels.hpp"
#include "cpu/kernels/recurrent.hpp"

namespace foveal::cpu {

namespace {

namespace given = ops::recurrent_input;

// Some of the rows of one of the layer's matrices, packed for each direction.
class LayerMatrix {
 public:
  struct Rows {
    const float* a;
    int64_t count;
    float* out;
    int64_t out_stride;
    // Whether to add to what is there.
    bool accumulates;
    const float* bias = nullptr;
  };

  LayerMatrix(Kernel& kernel, Request& request, size_t input, Window rows)
      : depth_(request.inputs[input].shape[2]),
        gemm_(f32_tiles(isa_of(request)), rows.size(), depth_),
        size_(gemm_.bytes()) {
    const Shape shape = request.inputs[input].shape;
    const auto pack = [this, shape, rows, gather = kernels_for<PanelKernels>(request).gather](
                          int64_t part, const PackedWeights::Job& job) {
      const int64_t direction = part / gemm_.panels();
      const int64_t panel = part % gemm_.panels();
      const Window columns = gemm_.columns_of(panel);
      gather(
          {.from = job.weights + 4 * (direction * shape[1] + rows.begin + columns.begin) * depth_,
           .column_stride = depth_,
           .depth_stride = 1,
           .columns = columns.size(),
           .order = {depth_},
           .to = reinterpret_cast<float*>(job.packed + direction * size_ +
                                          panel * gemm_.panel_stride()),
           .width = gemm_.packed_width(panel)});
    };
    // Weights that nearly fill the cache stay there only if they lie on one huge page, since small
    // pages compete for the same sets.
    const int64_t all = shape[0] * size_;
    const int64_t room = input == given::recurrent_weights && 2 * size_ > l2_cache_bytes()
                             ? std::max(all, huge_page)
                             : all;
    weights_ = PackedWeights(kernel, request,
                             {.key = {"rows", {static_cast<int64_t>(input), rows.begin, rows.end}},
                              .weights = input,
                              .bytes = room,
                              .parts = shape[0] * gemm_.panels(),
                              .pack = pack});
    std::iota(offsets_.begin(), offsets_.end(), 0);
  }
  LayerMatrix(const LayerMatrix&) = delete;
  LayerMatrix& operator=(const LayerMatrix&) = delete;

  const std::byte* packed(const RunContext& context) const { return weights_.get(context); }

  // Steps take the panels forwards and backwards in turn. Weights that outgrow the cache then find
  // part of themselves still there.
  void multiply(Executor& executor, const std::byte* weights, int64_t direction, const Rows& rows,
                bool backwards = false) const {
    const auto band = std::ssize(offsets_);
    const double cost = gemm_.row_cost() * static_cast<double>(rows.count + 1);
    parallel_for(executor, gemm_.panels(), cost, [&](Window panels, int /*worker*/) {
      const FlushSubnormals flush;
      for (int64_t first = 0; first < rows.count; first += band) {
        for (int64_t done = 0, count = 0; done < panels.size(); done += count) {
          const int64_t end = backwards ? panels.end - done : panels.end;
          const int64_t begin =
              backwards ? std::max(panels.begin, end - gemv_panels) : panels.begin + done;
          count = gemm_.panels_at_once({begin, end}, rows.count);
          const int64_t panel = backwards ? end - count : begin;
          const Window columns = gemm_.columns_of(panel, count);
          auto* out =
              reinterpret_cast<std::byte*>(rows.out + first * rows.out_stride + columns.begin);
          Block block{.a = reinterpret_cast<const std::byte*>(rows.a + first * depth_),
                      .row_offsets = offsets_.data(),
                      .row_stride = 4 * depth_,
                      .rows = std::min(band, rows.count - first),
                      .b = weights + direction * size_ + panel * gemm_.panel_stride(),
                      .columns = columns.size(),
                      .bias = rows.bias != nullptr ? rows.bias + columns.begin : nullptr,
                      .residual = rows.accumulates ? out : nullptr,
                      .residual_stride = 4 * rows.out_stride,
                      .out = out,
                      .out_stride = 4 * rows.out_stride};
          gemm_.multiply(block);
        }
      }
    });
  }

 private:
  int64_t depth_;
  Gemm gemm_;
  int64_t size_;
  PackedWeights weights_;
  std::array<int64_t, 120> offsets_{};
};

class RecurrentKernel final : public Kernel {
 public:
  explicit RecurrentKernel(Request& request)
      : kernels_(kernels_for<RecurrentKernels>(request)),
        op_(request.options<Recurrent>()),
        sizes_(op_, request.inputs),
        hidden_(sizes_.hidden),
        all_(sizes_.gates * hidden_),
        gate_activation_(isa_of(request), op_.gate_activation),
        activation_(isa_of(request), op_.activation),
        output_activation_(isa_of(request), op_.output_activation),
        sums_(reserve<float>(checked_multiply(sizes_.steps * sizes_.batch, all_))),
        biases_(reserve<float>(all_)),
        spare_(reserve<float>(sizes_.batch * (hidden_ + sizes_.width))) {
    for (size_t i = 0; i < request.inputs.size(); ++i) {
      want_type(request.inputs[i], i == given::lengths ? DataType::i64 : DataType::f32);
      want_dense(request.inputs[i]);
      per_direction_[i] =
          request.inputs[i].present() ? request.inputs[i].elements() / sizes_.directions : 0;
    }
    has_lengths_ = request.inputs[given::lengths].present();
    has_usual_gates_ =
        op_.gate_activation.kind == UnaryKind::sigmoid && op_.activation.kind == UnaryKind::tanh &&
        op_.output_activation.kind == UnaryKind::tanh && op_.coupling == Coupling::none &&
        !request.has(given::peepholes) && !request.has(given::norm_scales);
    for (Argument& output : request.outputs) {
      want_f32(output);
      want_dense(output);
    }
    input_weights_.emplace(*this, request, given::weights, Window{0, all_});
    if (op_.cell == Cell::gru) {
      const Argument shared = request.inputs[given::recurrent_weights];
      second_weights_.emplace(*this, request, given::recurrent_weights, Window{2 * hidden_, all_});
      request.inputs[given::recurrent_weights] = shared;
    }
    state_weights_.emplace(*this, request, given::recurrent_weights,
                           Window{0, op_.cell == Cell::gru ? 2 * hidden_ : all_});
    if (per_direction_[given::projection] > 0) {
      second_weights_.emplace(*this, request, given::projection, Window{0, sizes_.width});
    }
  }

  void run(const RunContext& context) const override {
    for (int64_t row = 0; has_lengths_ && row < sizes_.batch; ++row) {
      ops::checked_length(context.input<int64_t>(given::lengths)[row], sizes_.steps);
    }
    const std::byte* input_weights = input_weights_->packed(context);
    Pass pass{context, state_weights_->packed(context),
              second_weights_ ? second_weights_->packed(context) : nullptr};
    for (; pass.direction < sizes_.directions; ++pass.direction) {
      begin(pass);
      const bool bias_waits = input(pass, given::norm_scales) != nullptr;
      input_weights_->multiply(
          context.executor, input_weights, pass.direction,
          {context.input<float>(given::x), sizes_.steps * sizes_.batch, sums_.in(context), all_,
           false, bias_waits ? nullptr : biases_.in(context)});
      for (int64_t i = 0; i < sizes_.steps; ++i) {
        pass.time =
            pass.direction == 1 || op_.direction == Direction::backward ? sizes_.steps - 1 - i : i;
        step(pass);
      }
    }
  }

 private:
  struct Pass {
    const RunContext& context;
    const std::byte* state_weights;
    const std::byte* second_weights;
    int64_t direction = 0;
    int64_t time = 0;
    // These two live in the outputs.
    float* state = nullptr;
    float* cell = nullptr;
  };

  // Null if it is left out.
  const float* input(const Pass& pass, size_t which) const {
    return per_direction_[which] == 0
               ? nullptr
               : pass.context.input<float>(which) + pass.direction * per_direction_[which];
  }
  bool is_running(const Pass& pass, int64_t row) const {
    return !has_lengths_ || pass.time < pass.context.input<int64_t>(given::lengths)[row];
  }
  float* gate_of(float* sums, int gate) const { return sums + sizes_.place[gate] * hidden_; }
  const float* recurrent_bias(const Pass& pass) const {
    return per_direction_[given::bias] > all_ ? input(pass, given::bias) + all_ : nullptr;
  }

  static void fill_from(const float* values, int64_t size, float* to) {
    values != nullptr ? std::copy_n(values, size, to) : std::fill_n(to, size, 0.0f);
  }
  static void clip(float* values, int64_t size, float limit) {
    for (int64_t i = 0; limit > 0 && i < size; ++i) {
      values[i] = std::clamp(values[i], -limit, limit);
    }
  }

  void begin(Pass& pass) const {
    pass.state = pass.context.output<float>(1) + pass.direction * sizes_.batch * sizes_.width;
    fill_from(input(pass, given::state), sizes_.batch * sizes_.width, pass.state);
    if (op_.cell == Cell::lstm) {
      pass.cell = pass.context.output<float>(2) + pass.direction * sizes_.batch * hidden_;
      fill_from(input(pass, given::cell), sizes_.batch * hidden_, pass.cell);
    }
    float* biases = biases_.in(pass.context);
    fill_from(input(pass, given::bias), all_, biases);
    // A GRU's last recurrent bias stays with its product.
    if (const float* second = recurrent_bias(pass)) {
      std::transform(second, second + (op_.cell == Cell::gru ? 2 * hidden_ : all_), biases, biases,
                     std::plus());
    }
  }

  void step(const Pass& pass) const {
    const RunContext& context = pass.context;
    const int64_t batch = sizes_.batch;
    const int64_t width = sizes_.width;
    float* sums = sums_.in(context) + pass.time * batch * all_;
    float* inner = spare_.in(context);
    float* next = inner + batch * hidden_;
    const auto second_product = [&](const float* a, const float* bias) {
      second_weights_->multiply(context.executor, pass.second_weights, pass.direction,
                                {a, batch, next, width, false, bias});
    };
    state_weights_->multiply(context.executor, pass.state_weights, pass.direction,
                             {pass.state, batch, sums, all_, true}, pass.time % 2 == 1);
    for (int64_t row = 0; row < batch; ++row) {
      float* own = sums + row * all_;
      if (op_.cell == Cell::rnn) {
        std::copy_n(activated(pass, own, 0, activation_), hidden_, next + row * width);
      }
      if (op_.cell == Cell::gru) {
        open_gru_gates(pass, own, pass.state + row * width, inner + row * hidden_);
      }
      if (op_.cell == Cell::lstm && is_running(pass, row)) {
        lstm_step(pass, own, pass.cell + row * hidden_,
                  (second_weights_ ? inner : next) + row * hidden_);
      }
    }
    if (op_.cell == Cell::gru) {
      second_product(op_.reset_first ? inner : pass.state, recurrent_bias(pass) != nullptr
                                                               ? recurrent_bias(pass) + 2 * hidden_
                                                               : nullptr);
      for (int64_t row = 0; row < batch; ++row) {
        finish_gru_step(pass, sums + row * all_, pass.state + row * width, next + row * width);
      }
    } else if (second_weights_) {
      second_product(inner, input(pass, given::projection_bias));
      clip(next, batch * width, op_.projection_clip);
    }
    if (const Quantization& steps = op_.state_quantization; !steps.empty()) {
      const auto zero = static_cast<float>(steps.zero_point());
      kernels_.round_to_steps(next, batch * width, steps.scale(), -128 - zero, 127 - zero);
    }
    for (int64_t row = 0; row < batch; ++row) {
      if (is_running(pass, row)) std::copy_n(next + row * width, width, pass.state + row * width);
      fill_from(is_running(pass, row) ? next + row * width : nullptr, width,
                context.output<float>(0) +
                    ((pass.time * batch + row) * sizes_.directions + pass.direction) * width);
    }
  }

  float* activated(const Pass& pass, float* sums, int gate,
                   const ActivationPass& activation) const {
    float* values = gate_of(sums, gate);
    if (const float* scales = input(pass, given::norm_scales)) {
      const int64_t first = values - sums;
      const float mean = std::reduce(values, values + hidden_) / static_cast<float>(hidden_);
      const float squares = std::transform_reduce(values, values + hidden_, 0.0f, std::plus(),
                                                  [&](float v) { return (v - mean) * (v - mean); });
      const float factor =
          1 / std::sqrt(squares / static_cast<float>(hidden_) + ops::gate_norm_epsilon);
      for (int64_t i = 0; i < hidden_; ++i) {
        values[i] =
            (values[i] - mean) * factor * scales[first + i] + biases_.in(pass.context)[first + i];
      }
    }
    clip(values, hidden_, op_.gate_clip);
    activation.apply(values, 1, hidden_, hidden_);
    return values;
  }

  void open_gru_gates(const Pass& pass, float* sums, const float* state, float* reset_state) const {
    const float* reset = activated(pass, sums, 0, gate_activation_);
    activated(pass, sums, 1, gate_activation_);
    if (op_.reset_first) {
      std::transform(reset, reset + hidden_, state, reset_state, std::multiplies());
    }
  }

  // `next` holds the state's product for the new gate.
  void finish_gru_step(const Pass& pass, float* sums, const float* state, float* next) const {
    const float* reset = gate_of(sums, 0);
    const float* update = gate_of(sums, 1);
    float* fresh = gate_of(sums, 2);
    if (!op_.reset_first) std::transform(next, next + hidden_, reset, next, std::multiplies());
    std::transform(next, next + hidden_, fresh, fresh, std::plus());
    activated(pass, sums, 2, activation_);
    for (int64_t i = 0; i < hidden_; ++i) {
      next[i] = (1 - update[i]) * fresh[i] + update[i] * state[i];
    }
  }

  void lstm_step(const Pass& pass, float* sums, float* cell, float* shown) const {
    if (has_usual_gates_) {
      const auto limit = [](float bound) { return bound > 0 ? bound : HUGE_VALF; };
      return kernels_.lstm_gates({gate_of(sums, 0), gate_of(sums, 1), gate_of(sums, 2),
                                  gate_of(sums, 3), limit(op_.gate_clip), limit(op_.cell_clip),
                                  hidden_, cell, shown});
    }
    const auto open = [&](int gate, int64_t peephole) {
      if (const float* weights = input(pass, given::peepholes)) {
        for (int64_t i = 0; i < hidden_; ++i) {
          gate_of(sums, gate)[i] += weights[peephole * hidden_ + i] * cell[i];
        }
      }
      return activated(pass, sums, gate, gate_activation_);
    };
    float* admit = open(0, 0);
    float* forget = open(1, 2);
    const float* fresh = activated(pass, sums, 2, activation_);
    const auto complement = [](float share) { return 1 - share; };
    if (op_.coupling == Coupling::forget_from_input) {
      std::transform(admit, admit + hidden_, forget, complement);
    }
    if (op_.coupling == Coupling::input_from_forget) {
      std::transform(forget, forget + hidden_, admit, complement);
    }
    for (int64_t i = 0; i < hidden_; ++i) cell[i] = forget[i] * cell[i] + admit[i] * fresh[i];
    clip(cell, hidden_, op_.cell_clip);
    std::copy_n(cell, hidden_, shown);
    output_activation_.apply(shown, 1, hidden_, hidden_);
    std::transform(shown, shown + hidden_, open(3, 1), shown, std::multiplies());
  }

  const RecurrentKernels& kernels_;
  Recurrent op_;
  ops::RecurrentSizes sizes_;
  int64_t hidden_;
  // The units of all gates.
  int64_t all_;
  ActivationPass gate_activation_;
  ActivationPass activation_;
  ActivationPass output_activation_;
  Scratch<float> sums_;
  Scratch<float> biases_;
  Scratch<float> spare_;
  // The elements of each input.
  std::array<int64_t, given::norm_scales + 1> per_direction_{};
  bool has_lengths_ = false;
  bool has_usual_gates_ = false;
  std::optional<LayerMatrix> input_weights_;
  std::optional<LayerMatrix> state_weights_;
  // A GRU's for its new gate, or an LSTM's projection.
  std::optional<LayerMatrix> second_weights_;
};

}  // namespace

Implementations recurrent_implementations() {
  return {implement<Recurrent, RecurrentKernel>("gemm")};
}

}  // namespace foveal::cpu
