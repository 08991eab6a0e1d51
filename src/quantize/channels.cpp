#include "quantize/channels.hpp"

#include "quantize/segment.hpp"

namespace foveal::quantizer {

namespace {

class ChannelTracer {
 public:
  using Member = ChannelClasses::Member;

  ChannelTracer(const Workbench& bench, const Survey& survey, const Statistics& statistics,
                ChannelClasses& result)
      : bench_(bench),
        survey_(survey),
        statistics_(statistics),
        tensors_(result.tensors),
        least_(result.least_factors) {}

  void trace(const Unit& unit, bool gives_bytes) {
    using enum Unit::Kind;
    for (const std::string& input : unit.inputs) {
      if (!tensors_.contains(input)) add_source(input);
    }
    if (unit.kind == layer) {
      expect_axis(unit.inputs[0],
                  unit.layer->channel_axis(survey_.infos.at(unit.inputs[0]).rank()));
    }
    if (!gives_bytes) return;
    const OnnxNode& node = bench_.document.graph.nodes[unit.nodes[0]];
    if (unit.kind == selection && !node.is({"MaxPool", "Pad", "Resize"})) {
      return follow_labels(unit, node);
    }
    const std::string& output = unit.outputs[0];
    add_source(output);
    if (unit.kind == curve) pin(output);
    if (unit.kind == curve || unit.kind == gate) pin(unit.inputs.back());
    if (unit.kind != curve && unit.kind != layer) join_channels(unit.inputs[0], output);
    if (unit.kind == sum) join_channels(unit.inputs[1], output);
    if (unit.kind == selection) join_scales(unit.inputs[0], output);
    // A clamp is left as it is, so no channel may be scaled up to it.
    const std::vector<ChannelStatistics>& channels = statistics_.at(output).channels;
    for (size_t c = 0; c < channels.size(); ++c) {
      const Range range = channels[c].range;
      float& least = least_[tensors_.at(output).classes[c]];
      least = std::max({least, range.high / unit.high, unit.low < 0 ? range.low / unit.low : 0});
    }
  }

  void finish() {
    for (int own = 0; own < classes_.size(); ++own) {
      float& least = least_[classes_.find(own)];
      least = std::max(least, least_[own]);
    }
    for (auto& [name, member] : tensors_) {
      for (int& own : member.classes) own = classes_.find(own);
      member.group = groups_.find(member.group);
      member.region = regions_.find(member.region);
    }
  }

 private:
  void add_source(const std::string& name) {
    Member& member = tensors_[name] = {{}, groups_.add(), regions_.add(), true};
    while (member.classes.size() < statistics_.at(name).channels.size()) {
      member.classes.push_back(classes_.add());
    }
    least_.resize(classes_.size(), statistics_.at(name).axis < 0 ? 1 : 0);
  }

  void pin(const std::string& name) {
    for (const float label : labels_of(name).to_vector<float>()) {
      least_[static_cast<size_t>(label)] = 1;
    }
  }

  // Pins the tensor unless each of its channels along that axis has one class.
  bool expect_axis(const std::string& name, int axis) {
    const bool holds = !tensors_.at(name).classes.empty() && statistics_.at(name).axis == axis;
    if (!holds) pin(name);
    return holds;
  }

  void join_channels(const std::string& from, const std::string& to) {
    regions_.join(tensors_.at(from).region, tensors_.at(to).region);
    if (!expect_axis(from, 1) || !expect_axis(to, 1)) {
      pin(from);
      return pin(to);
    }
    const std::vector<int>& own = tensors_.at(to).classes;
    for (size_t c = 0; c < own.size(); ++c) classes_.join(tensors_.at(from).classes[c], own[c]);
  }

  void join_scales(const std::string& from, const std::string& to) {
    groups_.join(tensors_.at(from).group, tensors_.at(to).group);
    regions_.join(tensors_.at(from).region, tensors_.at(to).region);
    tensors_.at(to).is_source = false;
  }

  // A tensor like the named one, with each element's class in its place.
  Tensor labels_of(const std::string& name) const {
    if (spread_labels_.contains(name)) return spread_labels_.at(name);
    const std::vector<int>& classes = tensors_.at(name).classes;
    const std::vector<float> labels(classes.begin(), classes.end());
    const TensorInfo& info = survey_.infos.at(name);
    Strides strides = Strides::filled(info.rank(), 0);
    if (const int axis = statistics_.at(name).axis; axis >= 0) strides[axis] = 1;
    return Tensor::view(info.with_strides(strides), labels.data()).clone();
  }

  // Running the node on labels tells where it puts each channel, whatever it does.
  void follow_labels(const Unit& unit, const OnnxNode& node) {
    Values values;
    for (const std::string& input : node.inputs) {
      if (survey_.values.contains(input)) values[input] = survey_.values.at(input);
    }
    for (const std::string& input : unit.inputs) values[input] = labels_of(input);
    Segment(
        excerpt(bench_.document, std::span(&node, 1), {node.outputs.begin(), node.outputs.end()}),
        bench_.device)
        .run(values);
    for (const std::string& output : unit.outputs) {
      Member& member = tensors_[output] = {{}, groups_.add(), regions_.add(), false};
      for (const std::string& input : unit.inputs) join_scales(input, output);
      const TensorStatistics& own = statistics_.at(output);
      member.classes.resize(own.channels.size(), -1);
      bool is_even = own.axis >= 0;
      for_each_run(
          values.at(output), own.axis, [&](int64_t channel, std::span<const float> labels) {
            for (const float label : labels) {
              const int before = std::exchange(member.classes[channel], static_cast<int>(label));
              is_even = is_even && (before < 0 || before == member.classes[channel]);
            }
          });
      if (is_even && values.at(output).elements() > 0) continue;
      member.classes.clear();
      spread_labels_[output] = values.at(output);
    }
  }

  const Workbench& bench_;
  const Survey& survey_;
  const Statistics& statistics_;
  std::map<std::string, Member>& tensors_;
  std::vector<float>& least_;
  DisjointSets classes_;
  DisjointSets groups_;
  DisjointSets regions_;
  Values spread_labels_;
};

}  // namespace

ChannelClasses::ChannelClasses(const Workbench& bench, const Survey& survey,
                               const Placement& placement, const Statistics& statistics) {
  ChannelTracer tracer(bench, survey, statistics, *this);
  for (const Unit& unit : placement.units) {
    tracer.trace(unit, placement.byte_results.contains(unit.outputs[0]));
  }
  tracer.finish();
}

}  // namespace foveal::quantizer
