#include "quantize/ranges.hpp"

#include <cfloat>

namespace foveal::quantizer {

namespace {

constexpr int histogram_bins = 2048;
// Ranges are chosen for values so much larger than the samples'.
constexpr double unseen_margin = 1.15;
// A gate's vectors give one value per sample and channel, and their rounding hardly matters.
constexpr float gating_margin = 3;

// Even bins over a range, of what a unit of noise in their values costs.
using Histogram = std::array<double, histogram_bins>;

Range least_error_range(const Histogram& histogram, Range whole) {
  const double width = (double{whole.high} - whole.low) / histogram_bins;

  const auto error_of = [&](Range range) {
    const double rounding = double{range.step()} * range.step() / 12;
    double error = 0;
    for (int bin = 0; bin < histogram_bins; ++bin) {
      const double value = (whole.low + (bin + 0.5) * width) * unseen_margin;
      const double clipped = std::max({range.low - value, value - range.high, 0.0});
      error += histogram[bin] * (rounding + clipped * clipped);
    }
    return error;
  };
  constexpr int candidates = 64;
  Range best = whole;
  double least = error_of(whole);
  for (const auto end : {&Range::high, &Range::low, &Range::high}) {
    for (auto i = static_cast<int>(candidates * unseen_margin); i > 0; --i) {
      Range range = best;
      range.*end = whole.*end * static_cast<float>(i) / candidates;
      if (const double error = error_of(range); error < least) {
        std::tie(least, best) = std::pair(error, range);
      }
    }
  }
  return best;
}

Encoding encoding_of(Range range) {
  // The product of two scales must still be a normal number.
  constexpr float least_scale = 1e-15f;
  const float scale = range.step() > 0 ? std::max(range.step(), least_scale) : 1;
  return {scale, static_cast<uint8_t>(std::lround(-range.low / scale))};
}

std::map<int, Histogram> gather_histograms(const Workbench& bench, const Statistics& statistics,
                                           const Equalization& equalization) {
  const auto& tensors = equalization.channels.tensors;
  std::map<std::string, Histogram> by_tensor;
  Names sources;
  for (const auto& [name, member] : tensors) {
    if (member.is_source && equalization.ranges.at(member.group).step() > FLT_MIN) {
      by_tensor[*sources.insert(name).first] = {};
    }
  }
  observe(bench, sources, "Choosing ranges", [&](const std::string& name, const Tensor& tensor) {
    const ChannelClasses::Member& member = tensors.at(name);
    const Range range = equalization.ranges.at(member.group);
    const float per_unit = histogram_bins / (range.high - range.low);
    Histogram& histogram = by_tensor.at(name);
    const double share = 1 / static_cast<double>(std::max<int64_t>(tensor.elements(), 1));
    for_each_run(
        tensor, statistics.at(name).axis, [&](int64_t channel, std::span<const float> values) {
          const int own = member.classes[channel];
          const float factor = equalization.factors[own];
          // Where no layer reads the channels, they count alike.
          const double weight =
              share * factor * factor * (equalization.importances[own] + DBL_EPSILON);
          const float gain = per_unit / factor;
          for (const float value : values) {
            // Zeros are exact.
            histogram[static_cast<int>(
                std::clamp(value * gain - range.low * per_unit, 0.0f, histogram_bins - 1.0f))] +=
                value != 0 ? weight : 0;
          }
        });
  });
  std::map<int, Histogram> by_group;
  for (const auto& [name, histogram] : by_tensor) {
    Histogram& total = by_group[tensors.at(name).group];
    std::transform(total.begin(), total.end(), histogram.begin(), total.begin(), std::plus());
  }
  return by_group;
}

// The groups of the vectors that layers read between maps, as in squeeze and excitation.
std::set<int> gating_groups(const Workbench& bench, const Survey& survey,
                            const ChannelClasses& channels) {
  std::set<int> groups;
  std::vector<int> vectors;
  for (const WeightedLayer& layer : bench.layers) {
    if (survey.reads_vectors(layer)) {
      if (channels.tensors.contains(layer.input)) {
        vectors.push_back(channels.tensors.at(layer.input).group);
      }
    } else if (layer.kind != WeightedLayer::Kind::matmul) {
      groups.insert(vectors.begin(), vectors.end());
    }
  }
  return groups;
}

}  // namespace

void tune_ranges(const Workbench& bench, const Survey& survey, const Statistics& statistics,
                 Equalization& equalization) {
  const auto& tensors = equalization.channels.tensors;
  std::map<int, Histogram> histograms = gather_histograms(bench, statistics, equalization);
  // A picture's values come in steps already, which its whole range keeps.
  for (const Declaration& input : bench.document.graph.inputs) {
    if (tensors.contains(input.name)) histograms.erase(tensors.at(input.name).group);
  }
  std::map<int, Range>& ranges = equalization.ranges;
  for (const auto& [group, histogram] : histograms) {
    ranges.at(group) = least_error_range(histogram, ranges.at(group));
  }
  for (const int group : gating_groups(bench, survey, equalization.channels)) {
    ranges.at(group).include(ranges.at(group), gating_margin);
  }
}

Encodings encodings_of(const Survey& survey, const Statistics& statistics,
                       const Equalization& equalization) {
  Encodings encodings;
  for (const auto& [name, member] : equalization.channels.tensors) {
    Encoding& encoding = encodings[name] = encoding_of(equalization.ranges.at(member.group));
    if (std::all_of(member.classes.begin(), member.classes.end(),
                    [&](int own) { return equalization.factors[own] == 1; })) {
      continue;
    }
    for (const int own : member.classes) encoding.factors.push_back(equalization.factors[own]);
    encoding.factors_shape =
        Shape::filled(survey.infos.at(name).rank() - statistics.at(name).axis, 1);
    encoding.factors_shape[0] = std::ssize(encoding.factors);
  }
  return encodings;
}

}  // namespace foveal::quantizer
