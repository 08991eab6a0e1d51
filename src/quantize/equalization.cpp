#include "quantize/equalization.hpp"

#include "quantize/segment.hpp"

namespace foveal::quantizer {

namespace {

// Of a rounding error, in steps.
constexpr double rounding_variance = 1.0 / 12;
// The part of the weights' rounding noise that is left once they make up for each other.
constexpr double fitted_weight_noise = 0.5;
// Of a tensor's range, that a channel is taken to need.
constexpr float least_share = 1.0f / 256;
// Norms keep a transformer's channels nearer to what the samples showed than a map's stay.
constexpr double risk_of_tokens = 0.1;

// The squared error to expect from values beyond `room`, in a channel whose `count` values reached
// `seen`. Other pictures drive a late, sparse channel to several times what the samples did, and an
// early one hardly further. The exponents are empirical.
double clipping_risk(double seen, double room, double count) {
  return seen > 0 ? std::pow(count, -0.75) * room * room * std::pow(seen / room, 6) : 0;
}

// A layer, as the reader of a region.
struct Reader {
  const WeightedLayer* layer;
  const std::vector<int>* classes;
  const TensorStatistics* input;
  // [outputs, channels of a group]: the largest of the taps' weights.
  std::vector<float> peaks = {};
  // The power of its result, if the channels were unrelated.
  double power = 0;
};

struct Region {
  std::vector<std::string> sources;
  std::vector<Reader> readers;
  std::set<int> classes;
  // Multiplies the risk of clipping.
  double risk = 1;
};

// A channel's factor is (headroom × its share of the tensor's range) ^ strength, and at most 1.
struct Setting {
  float strength;
  float headroom;
};

// The part of a range over which a curve is not flat.
Range active_range(const Workbench& bench, const Unit& curve, Range range) {
  constexpr int64_t points = 4096;
  // An eighth of a step of the result.
  constexpr float flatness = 1.0f / 2048;
  std::vector<float> xs;
  for (int64_t i = 0; i < points; ++i) {
    xs.push_back(std::lerp(range.low, range.high, static_cast<float>(i) / (points - 1)));
  }
  Values values = {{curve.inputs[0], Tensor::from(xs, {points})}};
  const auto nodes =
      std::span(bench.document.graph.nodes).subspan(curve.nodes[0], curve.nodes.size());
  Segment(excerpt(bench.document, nodes, {curve.outputs[0]}), bench.device).run(values);
  const std::vector<float> ys = values.at(curve.outputs[0]).to_vector<float>();
  const auto [least, most] = std::minmax_element(ys.begin(), ys.end());
  const float tolerance = flatness * (*most - *least);
  const auto flat_from = [&](auto first, auto last) {
    return std::find_if(first + 1, last,
                        [&](float y) { return std::abs(y - *first) > tolerance; }) -
           first - 1;
  };
  return {std::min(xs[flat_from(ys.begin(), ys.end())], 0.0f),
          std::max(xs.rbegin()[flat_from(ys.rbegin(), ys.rend())], 0.0f)};
}

class Equalizer {
 public:
  Equalizer(const Workbench& bench, const Survey& survey, const Placement& placement,
            const Statistics& statistics, Equalization& result)
      : statistics_(statistics), tensors_(result.channels.tensors), result_(result) {
    result_.factors.resize(result.channels.least_factors.size(), 1);
    result_.importances.resize(result_.factors.size());
    for (const auto& [name, member] : tensors_) {
      if (!member.is_source) continue;
      regions_[member.region].sources.push_back(name);
      regions_[member.region].classes.insert(member.classes.begin(), member.classes.end());
    }
    std::map<std::string, int> uses;
    for (const Unit& unit : placement.units) {
      if (unit.layer != nullptr) add_reader(*unit.layer, survey);
      for (const std::string& input : unit.inputs) ++uses[input];
    }
    for (const Unit& unit : placement.units) {
      const std::string& root = unit.inputs[0];
      if (unit.kind == Unit::Kind::curve && uses.at(root) == 1) {
        limits_[root] = active_range(bench, unit, whole_range(root));
      }
    }
  }

  void equalize() {
    const std::vector<float>& least_factors = result_.channels.least_factors;
    for (const auto& entry : regions_) {
      const Region& region = entry.second;
      const std::map<int, float> shares = shares_of(region);
      const auto cost_of = [&](Setting setting) {
        for (const auto& [own, share] : shares) {
          result_.factors[own] =
              std::max(std::pow(std::min(setting.headroom * share, 1.0f), setting.strength),
                       std::min(least_factors[own], 1.0f));
        }
        return activation_noise(region) + weight_noise(region);
      };
      // Factors cost a multiplication where floats are quantized, so they must be worth it.
      Setting best{0, 1};
      double least = 0.9 * cost_of(best);
      for (const float strength : {0.35f, 0.65f, 1.0f}) {
        for (const float headroom : {1.5f, 2.5f, 4.0f, 8.0f}) {
          if (const double cost = cost_of({strength, headroom}); cost < least) {
            std::tie(least, best) = std::pair(cost, Setting{strength, headroom});
          }
        }
      }
      cost_of(best);
      result_.ranges.merge(ranges_of(region));
    }
  }

 private:
  void add_reader(const WeightedLayer& layer, const Survey& survey) {
    const ChannelClasses::Member& input = tensors_.at(layer.input);
    Reader reader{&layer, &input.classes, &statistics_.at(layer.input)};
    const TensorInfo& info = survey.infos.at(layer.input);
    if (input.classes.empty() || reader.input->axis != layer.channel_axis(info.rank())) return;
    const Tensor matrix = layer.matrix();
    const float* weights = matrix.data<float>();
    const int64_t taps = layer.taps();
    const int64_t group_channels = layer.group_channels();
    std::vector<double> squares(layer.channels());
    for (int64_t output = 0; output < layer.outputs(); ++output) {
      double* own = &squares[layer.first_channel(output)];
      for (int64_t c = 0; c < group_channels; ++c, weights += taps) {
        float& peak = reader.peaks.emplace_back();
        for (const float weight : std::span(weights, taps)) {
          peak = std::max(peak, std::abs(weight));
          own[c] += weight * weight;
        }
      }
    }
    // A pooled vector varies little, and is no more delicate for that.
    const bool is_vector = survey.reads_vectors(layer);
    for (size_t c = 0; c < squares.size(); ++c) {
      const ChannelStatistics& channel = reader.input->channels[c];
      reader.power += squares[c] * (is_vector ? channel.mean_square() : channel.variance());
    }
    if (!(reader.power > 0)) return;
    for (size_t c = 0; c < squares.size(); ++c) {
      result_.importances[input.classes[c]] += squares[c] / reader.power;
    }
    Region& region = regions_.at(input.region);
    region.readers.push_back(std::move(reader));
    if (layer.kind == WeightedLayer::Kind::matmul && !is_vector) region.risk = risk_of_tokens;
  }

  Range whole_range(const std::string& name) const {
    Range all;
    for (const ChannelStatistics& channel : statistics_.at(name).channels) {
      all.include(channel.range);
    }
    return all;
  }

  // Calls `visit(group, class, range, count of values)` for each channel of the region's sources.
  template <class Visit>
  void for_each_channel(const Region& region, const Visit& visit) const {
    for (const std::string& name : region.sources) {
      const ChannelClasses::Member& member = tensors_.at(name);
      const Range limit = limits_.contains(name) ? limits_.at(name) : Range{-HUGE_VALF, HUGE_VALF};
      const std::vector<ChannelStatistics>& channels = statistics_.at(name).channels;
      for (size_t c = 0; c < channels.size(); ++c) {
        const Range own = channels[c].range;
        visit(member.group, member.classes[c],
              Range{std::max(own.low, limit.low), std::min(own.high, limit.high)},
              channels[c].count);
      }
    }
  }

  std::map<int, Range> ranges_of(const Region& region) const {
    std::map<int, Range> ranges;
    for_each_channel(region, [&](int group, int own, Range range, double /*count*/) {
      ranges[group].include(range, 1 / result_.factors[own]);
    });
    return ranges;
  }

  // Per class: the most of a group's range that it needs.
  std::map<int, float> shares_of(const Region& region) const {
    const std::map<int, Range> ranges = ranges_of(region);
    std::map<int, float> shares;
    for_each_channel(region, [&](int group, int own, Range range, double /*count*/) {
      const float whole = ranges.at(group).magnitude();
      shares[own] = std::max(shares[own], whole > 0 ? range.magnitude() / whole : 1);
    });
    // A channel that the samples hardly stir may wake on other pictures.
    std::vector<float> sorted;
    for (const auto& [own, share] : shares) sorted.push_back(share);
    std::sort(sorted.begin(), sorted.end());
    const float least = std::max(sorted[sorted.size() / 2] / 2, least_share);
    for (auto& [own, share] : shares) share = std::max(share, least);
    return shares;
  }

  double activation_noise(const Region& region) const {
    const std::map<int, Range> ranges = ranges_of(region);
    double noise = 0;

    for_each_channel(region, [&](int group, int own, Range range, double count) {
      const Range& whole = ranges.at(group);
      const double step = whole.step() * result_.factors[own];
      const double room = whole.magnitude() * result_.factors[own];

      noise +=
          result_.importances[own] * (step * step * rounding_variance +
                                      region.risk * clipping_risk(range.magnitude(), room, count));
    });
    return noise;
  }

  double weight_noise(const Region& region) const {
    double noise = 0;
    for (const Reader& reader : region.readers) {
      const WeightedLayer& layer = *reader.layer;
      const int64_t width = layer.group_channels();
      std::vector<float> factors;
      std::vector<double> input_powers(layer.groups);
      for (int64_t c = 0; c < layer.channels(); ++c) {
        const double factor = factors.emplace_back(result_.factors[(*reader.classes)[c]]);
        input_powers[c / width] += static_cast<double>(layer.taps()) *
                                   reader.input->channels[c].variance() / (factor * factor);
      }
      for (int64_t output = 0; output < layer.outputs(); ++output) {
        const int64_t first = layer.first_channel(output);
        float peak = 0;
        for (int64_t c = 0; c < width; ++c) {
          peak = std::max(peak, reader.peaks[output * width + c] * factors[first + c]);
        }
        const double step = double{peak} / INT8_MAX;
        noise += step * step * rounding_variance * input_powers[first / width] / reader.power;
      }
    }
    return fitted_weight_noise * noise;
  }

  const Statistics& statistics_;
  const std::map<std::string, ChannelClasses::Member>& tensors_;
  Equalization& result_;
  std::map<int, Region> regions_;
  // Of the tensors that only a curve reads.
  std::map<std::string, Range> limits_;
};

}  // namespace

Equalization::Equalization(const Workbench& bench, const Survey& survey, const Placement& placement,
                           const Statistics& statistics)
    : channels(bench, survey, placement, statistics) {
  Equalizer(bench, survey, placement, statistics, *this).equalize();
}

}  // namespace foveal::quantizer
