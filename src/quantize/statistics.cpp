#include "quantize/statistics.hpp"

#include "core/errors.hpp"
#include "core/window.hpp"
#include "quantize/segment.hpp"

namespace foveal::quantizer {

namespace {

void merge_channels(TensorStatistics& tensor) {
  ChannelStatistics all;
  for (const ChannelStatistics& channel : tensor.channels) {
    all.range.include(channel.range);
    all = {all.range, all.count + channel.count, all.sum + channel.sum,
           all.squares + channel.squares};
  }
  tensor = {-1, {all}};
}

}  // namespace

void observe(const Workbench& bench, const Names& tensors, std::string_view stage,
             FunctionRef<void(const std::string&, const Tensor&)> visit) {
  Segment whole(excerpt(bench.document, bench.document.graph.nodes, tensors), bench.device);
  const std::vector<std::string> names(tensors.begin(), tensors.end());
  constexpr double tensor_cost = 1e5;
  int64_t done = 0;
  for (Values values : bench.samples.calibration) {
    whole.run(values);
    for_each_item(*bench.executor, std::ssize(names), tensor_cost,
                  [&](int64_t i, int /*worker*/) { visit(names[i], values.at(names[i])); });
    bench.progress(stage, ++done, std::ssize(bench.samples.calibration));
  }
}

Statistics gather_statistics(const Workbench& bench, const Survey& survey,
                             const std::map<std::string, int>& tensors) {
  Statistics all;
  Names names;
  for (const auto& [name, axis] : tensors) {
    names.insert(name);
    all[name] = {axis,
                 std::vector<ChannelStatistics>(axis < 0 ? 1 : survey.infos.at(name).shape[axis])};
  }
  observe(bench, names, "Measuring channels", [&](const std::string& name, const Tensor& tensor) {
    TensorStatistics& own = all.at(name);
    if (own.axis >= 0 &&
        (own.axis >= tensor.rank() || tensor.shape()[own.axis] != std::ssize(own.channels))) {
      merge_channels(own);
    }
    for_each_run(tensor, own.axis, [&](int64_t channel, std::span<const float> values) {
      ChannelStatistics sums = own.channels[channel];
      for (const float value : values) {
        sums.range.include({value, value});
        sums.sum += value;
        sums.squares += double{value} * value;
      }
      sums.count += static_cast<double>(values.size());
      own.channels[channel] = sums;
    });
  });
  for (const auto& [name, own] : all) {
    for (const ChannelStatistics& channel : own.channels) {
      if (!std::isfinite(channel.squares)) {
        invalid("\"{}\" is infinite or NaN for some of the samples, so it has no range", name);
      }
    }
  }
  return all;
}

}  // namespace foveal::quantizer
