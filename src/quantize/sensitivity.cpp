#include "quantize/sensitivity.hpp"

#include "quantize/judge.hpp"
#include "quantize/segment.hpp"

namespace foveal::quantizer {

namespace {

// Each probe runs half the model again for each sample, so a large model gets fewer samples.
constexpr double probing_flops = 1.5e12;
constexpr size_t min_probed_samples = 1;
constexpr size_t max_probed_samples = 8;

// The model, cut where each probe begins, so that only one segment is made anew for it.
class CutModel {
 public:
  CutModel(const Workbench& bench, std::span<const Probe> probes)
      : document_(bench.document), lifetimes_(document_.graph) {
    for (const Probe& probe : probes) cuts_.push_back(probe.first_node);
    cuts_.push_back(document_.graph.nodes.size());
    for (size_t i = 0; i + 1 < cuts_.size(); ++i) segments_.emplace_back(part(i), bench.device);
  }

  Document part(size_t index) const { return slice(document_, cuts_[index], cuts_[index + 1]); }

  void advance(std::vector<Values>& samples, size_t index, Segment* instead = nullptr) {
    for (Values& values : samples) {
      (instead != nullptr ? *instead : segments_[index]).run(values);
      lifetimes_.drop_dead(values, cuts_[index + 1]);
    }
  }

  // What is left of each sample is the model's outputs.
  void finish(std::vector<Values>& samples, size_t from) {
    for (size_t index = from; index < segments_.size(); ++index) advance(samples, index);
  }

 private:
  const Document& document_;
  Lifetimes lifetimes_;
  std::vector<size_t> cuts_ = {0};
  std::vector<Segment> segments_;
};

}  // namespace

std::vector<double> measure_probes(const Workbench& bench, std::span<const Probe> probes,
                                   std::span<const Values> samples, std::string_view stage) {
  if (probes.empty()) return {};
  const double affordable =
      probing_flops / (1 + bench.flops * static_cast<double>(probes.size()) / 2);
  const auto count =
      static_cast<size_t>(std::clamp<double>(affordable, min_probed_samples, max_probed_samples));
  samples = samples.first(std::min(count, samples.size()));
  CutModel model(bench, probes);
  std::vector<Values> unchanged(samples.begin(), samples.end());
  std::vector<Values> exact = unchanged;
  model.finish(exact, 0);
  std::vector<double> errors;
  for (size_t i = 0; i < probes.size(); ++i) {
    model.advance(unchanged, i);
    Segment segment(probes[i].change(model.part(i + 1)), bench.device);
    std::vector<Values> changed = unchanged;
    model.advance(changed, i + 1, &segment);
    model.finish(changed, i + 2);
    Discrepancy discrepancy;
    for (size_t sample = 0; sample < exact.size(); ++sample) {
      discrepancy.add(named(exact[sample]), named(changed[sample]));
    }
    errors.push_back(discrepancy.error());
    bench.progress(stage, std::ssize(errors), std::ssize(probes));
  }
  return errors;
}

std::vector<Sensitivity> rank_layers(const Workbench& bench, const Method& method) {
  std::vector<Sensitivity> ranking;
  std::vector<Probe> probes;
  for (const WeightedLayer& layer : bench.layers) {
    if (!method.takes(layer)) continue;
    ranking.push_back({&layer, 0});
    WeightedLayer in_slice = layer;
    in_slice.first_node = 0;
    probes.push_back({layer.first_node, [&method, in_slice](const Document& part) {
                        return method.quantize_alone(part, in_slice);
                      }});
  }
  const std::vector<double> errors =
      measure_probes(bench, probes, bench.samples.held_back, "Ranking layers");
  for (size_t i = 0; i < errors.size(); ++i) ranking[i].error = errors[i];
  std::stable_sort(ranking.begin(), ranking.end(),
                   [](const Sensitivity& a, const Sensitivity& b) { return a.error > b.error; });
  return ranking;
}

}  // namespace foveal::quantizer
