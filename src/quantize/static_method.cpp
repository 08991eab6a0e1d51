// Eight bits for weights and activations, with ranges that the samples fix.

#include "quantize/curves.hpp"
#include "quantize/patches.hpp"
#include "quantize/qdq.hpp"
#include "quantize/segment.hpp"

namespace foveal::quantizer {

namespace {

// For the maps of all the samples that layers are fitted to, and for one copy of a layer's patches.
constexpr int64_t max_map_bytes = int64_t{1} << 30;
constexpr int64_t max_patch_bytes = int64_t{256} << 20;
// The covariance of a deeper layer would not fit in that.
constexpr int64_t max_fitted_depth = 8192;
// How many places a layer is fitted to, if the samples have them.
constexpr int64_t places_per_weight = 6;
constexpr int64_t min_places = 8192;
constexpr int64_t min_group_places = 2048;

// All the samples, stopped at one node of a model.
class Frontier {
 public:
  Frontier(const Document& document, std::span<const Values> samples, const Device& device)
      : document_(document),
        lifetimes_(document.graph),
        samples_(samples.begin(), samples.end()),
        device_(device) {}

  // Each sample's `value`, once the nodes before `node` have run.
  std::vector<Tensor> advance(size_t node, const std::string& value) {
    Segment segment(slice(document_, std::exchange(position_, node), node), device_);
    std::vector<Tensor> tensors;
    for (Values& values : samples_) {
      segment.run(values);
      lifetimes_.drop_dead(values, node);
      tensors.push_back(values.at(value));
    }
    return tensors;
  }

 private:
  const Document& document_;
  Lifetimes lifetimes_;
  std::vector<Values> samples_;
  Device device_;
  size_t position_ = 0;
};

// The most that one sample has alive where a layer begins.
int64_t peak_bytes(const Workbench& bench, const Survey& survey) {
  const OnnxGraph& graph = bench.document.graph;
  const Lifetimes lifetimes(graph);
  std::vector<std::string> alive;
  for (const Declaration& input : graph.inputs) alive.push_back(input.name);
  int64_t peak = 1;
  size_t node = 0;
  for (const WeightedLayer& layer : bench.layers) {
    for (; node < layer.first_node; ++node) {
      alive.insert(alive.end(), graph.nodes[node].outputs.begin(), graph.nodes[node].outputs.end());
    }
    std::erase_if(alive, [&](const std::string& name) {
      return !survey.infos.contains(name) || !lifetimes.is_needed(name, node);
    });
    int64_t bytes = 0;
    for (const std::string& name : alive) bytes += survey.infos.at(name).bytes();
    peak = std::max(peak, bytes);
  }
  return peak;
}

class StaticMethod final : public Method {
 public:
  explicit StaticMethod(const Workbench& bench)
      : bench_(bench), survey_(bench.document, bench.samples.calibration[0], bench.device) {
    const Placement widest = place({});
    statistics_ = gather_statistics(bench, survey_, widest.tensors(survey_));
    noisy_curves_ = find_noisy_curves(bench, survey_, widest, statistics_);
    for (const Unit& unit : place({}).units) {
      if (unit.layer != nullptr) taken_.insert(unit.layer->output);
    }
  }

  bool takes(const WeightedLayer& layer) const override { return taken_.contains(layer.output); }

  Document quantize(const Names& in_float) override {
    const Placement placement = place(in_float);
    Equalization equalization(bench_, survey_, placement, statistics_);
    tune_ranges(bench_, survey_, statistics_, equalization);
    const Encodings encodings = encodings_of(survey_, statistics_, equalization);
    if (in_float.empty()) encodings_ = encodings;
    QdqModel model(bench_.document, placement, encodings);
    fit(model);
    return std::move(model.document);
  }

  Document quantize_alone(const Document& part, const WeightedLayer& layer) const override {
    QdqModel model(part, Placement(layer), encodings_);
    round_plainly(model.layers[0], model.document.graph);
    return std::move(model.document);
  }

 private:
  Placement place(Names in_float) const {
    in_float.insert(noisy_curves_.begin(), noisy_curves_.end());
    return {bench_.document.graph, bench_.layers, survey_, in_float};
  }

  // With the bias corrected by the means of the float model's channels.
  void round_plainly(const QdqLayer& layer, OnnxGraph& graph) const {
    const WeightedLayer& source = *layer.source;
    const TensorStatistics& input = statistics_.at(source.input);
    // Only some of a deconvolution's taps reach each output.
    const bool corrects = source.kind != WeightedLayer::Kind::deconvolution && input.axis >= 0;
    layer.set_constants(graph, [&](const WeightRows& rows) {
      for (int64_t group = 0, size = source.outputs() / source.groups; group < source.groups;
           ++group) {
        std::vector<float> means;
        for (int64_t k = 0; corrects && k < source.depth(); ++k) {
          const int64_t channel = group * source.group_channels() + k / source.taps();
          means.push_back(static_cast<float>(input.channels[channel].mean()) /
                          layer.input.factor(channel));
        }
        round_to_nearest(rows.part(group * size, (group + 1) * size), means);
      }
    });
  }

  void fit(QdqModel& model) const {
    const std::vector<Values>& all = bench_.samples.calibration;
    // Both models' maps are alive, though the quantized one's are seldom as large.
    const auto samples = std::span(all).first(
        std::clamp<size_t>(max_map_bytes / (2 * peak_bytes(bench_, survey_)), 1, all.size()));
    Frontier of_float(bench_.document, samples, bench_.device);
    Frontier of_bytes(model.document, samples, bench_.device);
    int64_t done = 0;
    for (const QdqLayer& layer : model.layers) {
      const WeightedLayer& source = *layer.source;
      const std::vector<Tensor> exact = of_float.advance(source.first_node, source.input);
      const std::vector<Tensor> given = of_bytes.advance(layer.first_node, layer.bytes);
      if (!fit_layer(layer, model.document.graph, given, exact)) {
        round_plainly(layer, model.document.graph);
      }
      bench_.progress("Fitting layers", ++done, std::ssize(model.layers));
    }
  }

  bool fit_layer(const QdqLayer& layer, OnnxGraph& graph, std::span<const Tensor> given,
                 std::span<const Tensor> exact) const {
    const WeightedLayer& source = *layer.source;
    // After a selection by score, the two models need not have the same rows.
    const bool correspond =
        std::equal(given.begin(), given.end(), exact.begin(),
                   [](const Tensor& a, const Tensor& b) { return a.shape() == b.shape(); });
    if (source.kind == WeightedLayer::Kind::deconvolution || source.depth() > max_fitted_depth ||
        !correspond) {
      return false;
    }
    const int64_t wanted = std::max(places_per_weight * source.depth(),
                                    source.groups > 1 ? min_group_places : min_places);
    const Patches patches(source, bench_.document.graph.nodes[source.first_node], exact,
                          std::min(wanted, max_patch_bytes / (4 * source.depth())));
    if (patches.places() == 0) return false;
    layer.set_constants(graph, [&](const WeightRows& rows) {
      for (int64_t group = 0, size = source.outputs() / source.groups; group < source.groups;
           ++group) {
        round_to_fit(rows.part(group * size, (group + 1) * size),
                     patches.gather(given, layer.input, group, *bench_.executor),
                     patches.gather(exact, layer.input, group, *bench_.executor), layer.input.scale,
                     bench_.device);
      }
    });
    return true;
  }

  const Workbench& bench_;
  Survey survey_;
  Statistics statistics_;
  Names noisy_curves_;
  // The outputs of the layers that it quantizes.
  Names taken_;
  // When none is left in float.
  Encodings encodings_;
};

}  // namespace

std::unique_ptr<Method> static_method(const Workbench& bench) {
  return std::make_unique<StaticMethod>(bench);
}

}  // namespace foveal::quantizer
