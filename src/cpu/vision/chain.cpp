#include "ops/vision/chain.hpp"

#include "cpu/hardware.hpp"
#include "cpu/vision/rows.hpp"

namespace foveal::cpu {

namespace {

// For each band of the last link, it works out backwards which rows each link must make, and then
// runs them forwards. Rows that two bands share are made twice.
class ImageChainKernel final : public Kernel {
 public:
  explicit ImageChainKernel(Request& request) : given_(std::ssize(request.inputs)) {
    std::for_each(request.inputs.begin(), request.inputs.end(), want_rows);
    std::for_each(request.outputs.begin(), request.outputs.end(), want_rows);
    std::vector<Argument> slots = request.inputs;
    const auto& links = request.options<ops::ImageChain>().links;
    for (const ops::ImageChain::Link& link : links) {
      Request part{link.op, ops::link_inputs(link, slots), request.outputs, request.backend,
                   request.weights};
      if (&link != &links.back()) {
        const ops::Outputs made = ops::infer(link.op, part.inputs);
        part.outputs.assign(made.begin(), made.end());
      }
      const Window outputs{std::ssize(slots), std::ssize(slots) + std::ssize(part.outputs)};
      slots.insert(slots.end(), part.outputs.begin(), part.outputs.end());
      std::shared_ptr<const Kernel> kernel = request.backend.choose(part)->configure(part);
      request.reads_constants = request.reads_constants || part.reads_constants;
      steps_.push_back({std::static_pointer_cast<const RowKernel>(kernel), link.inputs, outputs,
                        reserve<std::byte>(kernel->scratch_bytes())});
    }
    for (int64_t slot = given_; slot < steps_.back().outputs.begin; ++slot) {
      buffers_.push_back({slots[slot].bytes() / slots[slot].shape[0]});
    }
    choose_band(workers_of(request));
    windows_ = reserve<Window>(std::ssize(buffers_), workers_of(request));
  }

  void run(const RunContext& context) const override {
    for (const Step& step : steps_) {
      with_context(context, step, [&](const RunContext& own) { step.kernel->begin(own); });
    }
    parallel_for(context.executor, band_count(), band_cost_, [&](Window bands, int worker) {
      for (int64_t band = bands.begin; band < bands.end; ++band) run_band(context, band, worker);
    });
    const Step& last = steps_.back();
    with_context(context, last, [&](const RunContext& own) { last.kernel->finish(own); });
  }

 private:
  struct Step {
    std::shared_ptr<const RowKernel> kernel;
    std::vector<int> inputs;
    // A range of slots.
    Window outputs;
    Scratch<std::byte> scratch;
  };

  // For a slot between links.
  struct Buffer {
    int64_t row_bytes;
    int64_t rows = 0;
    Scratch<std::byte> memory = {};
  };

  int64_t band_count() const { return ceil_div(steps_.back().kernel->rows(), band_rows_); }
  Window rows_of_band(int64_t band) const {
    return {band * band_rows_, std::min((band + 1) * band_rows_, steps_.back().kernel->rows())};
  }

  // Fills in the rows of each buffer. A link makes the same rows of all its outputs.
  void find_windows(Window last_rows, Window* windows) const {
    std::fill_n(windows, buffers_.size(), Window{INT64_MAX, 0});
    const auto widen = [](Window& window, Window more) {
      window = {std::min(window.begin, more.begin), std::max(window.end, more.end)};
    };
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      Window rows = last_rows;
      if (step != steps_.rbegin()) {
        const std::span made(windows + step->outputs.begin - given_, step->outputs.size());
        rows = made[0];
        for (const Window window : made) widen(rows, window);
        std::fill(made.begin(), made.end(), rows);
      }
      for (size_t i = 0; i < step->inputs.size(); ++i) {
        if (step->inputs[i] >= given_) {
          widen(windows[step->inputs[i] - given_], step->kernel->needs(i, rows));
        }
      }
    }
  }

  // Sizes the buffers for band_rows_, and returns their bytes.
  int64_t size_buffers() {
    std::vector<Window> windows(buffers_.size());
    for (Buffer& buffer : buffers_) buffer.rows = 0;
    for (int64_t band = 0; band < band_count(); ++band) {
      find_windows(rows_of_band(band), windows.data());
      for (size_t i = 0; i < windows.size(); ++i) {
        buffers_[i].rows = std::max(buffers_[i].rows, windows[i].size());
      }
    }
    int64_t bytes = 0;
    for (const Buffer& buffer : buffers_) bytes += buffer.rows * buffer.row_bytes;
    return bytes;
  }

  // Bands halve until the buffers fit the cache, or are mostly the rows that bands share.
  void choose_band(int workers) {
    band_rows_ = std::min<int64_t>(ceil_div(steps_.back().kernel->rows(), workers), 128);
    for (int64_t bytes = size_buffers(); bytes > l2_cache_bytes() / 3 && band_rows_ > 1;) {
      const int64_t taller = std::exchange(band_rows_, ceil_div(band_rows_, 2));
      const int64_t before = std::exchange(bytes, size_buffers());
      if (bytes * 5 < before * 3) continue;
      band_rows_ = taller;
      size_buffers();
      break;
    }
    for (Buffer& buffer : buffers_) {
      buffer.memory = reserve<std::byte>(buffer.rows * buffer.row_bytes, workers);
    }
    for (const Step& step : steps_) {
      band_cost_ += step.kernel->row_cost() * static_cast<double>(step.kernel->rows()) /
                    static_cast<double>(band_count());
    }
  }

  template <class Work>
  void with_context(const RunContext& context, const Step& step, const Work& work) const {
    std::array<Operand, max_row_operands> inputs;
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (step.inputs[i] >= 0 && step.inputs[i] < given_) {
        inputs[i] = context.inputs[step.inputs[i]];
      }
    }
    work({std::span(inputs).first(step.inputs.size()),
          &step == &steps_.back() ? context.outputs : std::span<const Operand>(),
          step.kernel->scratch_at(step.scratch.in(context)), context.executor});
  }

  void run_band(const RunContext& context, int64_t index, int worker) const {
    Window* windows = windows_.in(context, worker);
    find_windows(rows_of_band(index), windows);
    const auto rows_in = [&](int64_t slot) {
      const Buffer& buffer = buffers_[slot - given_];
      return Rows{buffer.memory.in(context, worker), buffer.row_bytes,
                  windows[slot - given_].begin};
    };
    for (const Step& step : steps_) {
      with_context(context, step, [&](const RunContext& own) {
        const bool last = &step == &steps_.back();
        Band band = step.kernel->band_of(
            own, last ? rows_of_band(index) : windows[step.outputs.begin - given_], worker);
        for (size_t i = 0; i < step.inputs.size(); ++i) {
          if (step.inputs[i] >= given_) band.inputs[i] = rows_in(step.inputs[i]);
        }
        for (int64_t i = 0; !last && i < step.outputs.size(); ++i) {
          band.outputs[i] = rows_in(step.outputs.begin + i);
        }
        step.kernel->compute(band);
      });
    }
  }

  int64_t given_;
  std::vector<Step> steps_;
  std::vector<Buffer> buffers_;
  Scratch<Window> windows_;
  int64_t band_rows_ = 1;
  double band_cost_ = 0;
};

}  // namespace

Implementations image_chain_implementations() {
  return {implement<ops::ImageChain, ImageChainKernel>("bands")};
}

}  // namespace foveal::cpu
