// Runs several convolutions on one band of rows after another, so that the maps between them never
// leave the cache. Each worker takes a strip of the output from top to bottom. The rows that two
// bands share are moved to the top of their buffer, so only the seams between strips are
// computed twice. A band of one link is an ordinary convolution kernel, configured for that size.

#include <cstring>
#include <map>
#include <numeric>

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/families.hpp"
#include "cpu/hardware.hpp"
#include "ops/convolution_chain.hpp"
#include "ops/wrappers.hpp"

namespace foveal::cpu {

namespace {

constexpr size_t inputs_per_link = ops::ConvolutionChain::inputs_per_link;

class DepthFirstChain final : public LoopKernel {
 public:
  explicit DepthFirstChain(Request& request)
      : links_(request.options<ops::ConvolutionChain>().links),
        last_(links_.size() - 1),
        serial_(backend_of(request).serial()) {
    const Layout layout = convolution_of(0).layout;
    row_axis_ = layout == Layout::nchw ? 2 : 1;
    for (Argument* map :
         {request.outputs.data(), &request.inputs[last_ * inputs_per_link + in::residual]}) {
      want_even_pixels(*map, layout, map->type);
    }
    Request part{request.op, {}, {}, serial_, request.weights};
    Planner planner{request, part,
                    ops::link_inputs(request.options<ops::ConvolutionChain>(), request.inputs)};
    planner.inputs.back()[0] = request.outputs[0];
    for (const std::vector<Argument>& inputs : planner.inputs) maps_.push_back(inputs[0]);
    for (size_t link = 0; link <= last_; ++link) {
      planner.axes.push_back(ops::sliding_window(convolution_of(link), planner.inputs[link]));
    }
    residual_ = request.inputs[last_ * inputs_per_link + in::residual];

    const int workers = workers_of(request);
    const int64_t height = maps_.back().shape[row_axis_];
    const int64_t band = band_height(planner);
    std::vector<int64_t> buffer_rows(links_.size());
    // A run that shares its device has fewer workers, and should not pay for all the seams.
    for (int64_t sharers = workers; sharers > 0;
         sharers = sharers == 1 ? 0 : ceil_div(sharers, 4)) {
      const int64_t strips = std::min(height, sharers / std::gcd(sharers, maps_[0].shape[0]));
      std::vector<Strip>& division = divisions_[sharers];
      for (int64_t i = 0; i < strips; ++i) {
        division.push_back(schedule(planner, Window{0, height}.part(i, strips), band, buffer_rows));
      }
    }

    for (size_t link = 0; link <= last_; ++link) {
      buffers_.push_back(reserve<std::byte>(buffer_rows[link] * row_bytes(maps_[link]), workers));
    }
    int64_t scratch = 0;
    for (const auto& [shape, kernel] : kernels_) {
      scratch = std::max(scratch, kernel->scratch_bytes());
    }
    kernel_scratch_ = reserve<std::byte>(scratch, workers);
    for (size_t link = 0; link <= last_; ++link) {
      for (const size_t packed : {in::weights, in::scale}) {
        request.consume(link * inputs_per_link + packed);
      }
    }
  }

  void run(const RunContext& context) const override {
    const std::vector<Strip>& division =
        divisions_.lower_bound(worker_count(context.executor))->second;
    const int64_t strips = std::ssize(division);
    parallel_for(context.executor, maps_[0].shape[0] * strips, 1e5, [&](Window tasks, int worker) {
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        for (const Band& band : division[task % strips]) {
          run_band(context, band, task / strips, worker);
        }
      }
    });
  }

 private:
  // Rows count from the top of a map, or of its buffer.
  struct Band {
    size_t link;
    const Kernel* kernel;
    int64_t input_row;
    int64_t output_row;
    // The rows of the output's buffer that are moved to its top first.
    Window kept;
  };

  using Strip = std::vector<Band>;

  struct Planner {
    const Request& request;
    // One serves all the bands' kernels, which spares its allocations.
    Request& part;
    std::vector<std::vector<Argument>> inputs;
    std::vector<ops::SlidingWindow> axes = {};

    // The input rows under some output rows, padding included.
    Window reach(size_t link, Window rows) const {
      const ops::SlidingAxis& axis = axes[link][1];
      return {axis.start(rows.begin), axis.start(rows.end - 1) + axis.span()};
    }
    Window inside(size_t link, Window rows) const {
      return {std::max<int64_t>(rows.begin, 0), std::min(rows.end, axes[link][1].input)};
    }
  };

  const Convolution& convolution_of(size_t link) const {
    return *ops::wrapped(links_[link].op).as<Convolution>();
  }
  int64_t row_bytes(const TensorInfo& map) const {
    return map.strides[row_axis_] * size_of(map.type);
  }

  // The output rows per band for which the buffers take about half of the cache.
  int64_t band_height(const Planner& planner) const {
    int64_t bytes_per_row = 0;
    int64_t rows = 1;
    for (size_t link = last_; link > 0; --link) {
      rows *= planner.axes[link][1].stride;
      bytes_per_row += rows * row_bytes(maps_[link]);
    }
    return std::max<int64_t>(l2_cache_bytes() / 2 / bytes_per_row, 1);
  }

  Strip schedule(const Planner& planner, Window strip, int64_t height,
                 std::vector<int64_t>& buffer_rows) {
    Strip bands;
    // Per map: the rows that its buffer holds.
    std::vector<Window> held(links_.size());
    // Adds the bands that make these rows of a link's output.
    const auto produce = [&](const auto& self, size_t link, Window rows, Band band) -> void {
      const Window needed = planner.inside(link, planner.reach(link, rows));
      if (link > 0 && needed.end > held[link].end) {
        const Window kept{needed.begin, std::max(needed.begin, held[link].end)};
        const Window in_buffer{kept.begin - held[link].begin, kept.end - held[link].begin};
        self(self, link - 1, Window{kept.end, needed.end},
             Band{.output_row = kept.size(), .kept = in_buffer});
        held[link] = needed;
        buffer_rows[link] = std::max(buffer_rows[link], needed.size());
      }
      band.link = link;
      band.kernel = &kernel_for(planner, link, rows);
      band.input_row = needed.begin - held[link].begin;
      bands.push_back(band);
    };
    // Bands of one height, but for the last, need the fewest kernels.
    const int64_t even = ceil_div(strip.size(), ceil_div(strip.size(), height));
    for (int64_t row = strip.begin; row < strip.end; row += even) {
      produce(produce, last_, Window{row, std::min(row + even, strip.end)},
              Band{.output_row = row});
    }
    return bands;
  }

  const Kernel& kernel_for(const Planner& planner, size_t link, Window rows) {
    const Window reach = planner.reach(link, rows);
    const Window inside = planner.inside(link, reach);
    const std::pair padding(inside.begin - reach.begin, reach.end - inside.end);
    std::unique_ptr<Kernel>& kernel = kernels_[{link, rows.size(), padding}];
    if (kernel) return *kernel;

    Convolution op = convolution_of(link);
    op.padding = {padding, {planner.axes[link][2].before, planner.axes[link][2].after}};
    // Winograd's rounding would depend on where the bands are cut.
    op.algorithm = ConvolutionAlgorithm::direct;
    Request& part = planner.part;
    part.op = ops::rewrapped(links_[link].op, op);
    part.inputs = planner.inputs[link];
    part.outputs.assign(1, maps_[link + 1]);
    if (planner.request.creations != nullptr) {
      part.creations = &planner.request.creations->part(int64_t(link));
    }
    for (const auto& [map, height] :
         {std::pair{&part.inputs[in::x], inside.size()},
          {part.has(in::residual) ? &part.inputs[in::residual] : nullptr, rows.size()},
          {part.outputs.data(), rows.size()}}) {
      if (map == nullptr) continue;
      map->shape[0] = 1;
      map->shape[row_axis_] = height;
      map->constant = {};
    }
    kernel = serial_.configure(*serial_.choose(part), part);
    return *kernel;
  }

  void run_band(const RunContext& context, const Band& band, int64_t image, int worker) const {
    const auto row_of = [&](const Operand& operand, const TensorInfo& map, int64_t row) {
      return Operand{operand.data + image * map.strides[0] * size_of(map.type) +
                     row * row_bytes(map)};
    };
    const auto buffer_row = [&](size_t link, int64_t row) {
      return buffers_[link].in(context, worker) + row * row_bytes(maps_[link]);
    };
    std::array<Operand, inputs_per_link> inputs;
    std::copy_n(context.inputs.begin() + static_cast<int64_t>(band.link * inputs_per_link),
                inputs_per_link, inputs.begin());
    inputs[in::x] = band.link == 0 ? row_of(inputs[in::x], maps_[0], band.input_row)
                                   : Operand{buffer_row(band.link, band.input_row)};
    Operand output;
    if (band.link == last_) {
      output = row_of(context.outputs[0], maps_.back(), band.output_row);
      if (residual_.present()) {
        inputs[in::residual] = row_of(inputs[in::residual], residual_, band.output_row);
      }
    } else {
      output.data = buffer_row(band.link + 1, band.output_row);
      std::byte* top = buffer_row(band.link + 1, 0);
      if (band.kept.size() > 0) {
        std::memmove(top, buffer_row(band.link + 1, band.kept.begin), output.data - top);
      }
    }
    band.kernel->run({inputs,
                      {&output, 1},
                      band.kernel->scratch_at(kernel_scratch_.in(context, worker)),
                      serial_.executor()});
  }

  std::vector<ops::ConvolutionChain::Link> links_;
  size_t last_;
  int row_axis_ = 2;
  CpuBackend serial_;
  // Each link's input, and then the output.
  std::vector<TensorInfo> maps_;
  TensorInfo residual_;
  // By link, rows, and the padding above and below.
  std::map<std::tuple<size_t, int64_t, std::pair<int64_t, int64_t>>, std::unique_ptr<Kernel>>
      kernels_;
  // By the most workers that each is for.
  std::map<int64_t, std::vector<Strip>> divisions_;
  std::vector<Scratch<std::byte>> buffers_;
  Scratch<std::byte> kernel_scratch_;
};

}  // namespace

Implementations convolution_chain_implementations() {
  return {implement<ops::ConvolutionChain, DepthFirstChain>("depth-first")};
}

}  // namespace foveal::cpu
