#pragma once

// ResNet-18 through the graph API, with the weight names of timm and torchvision.

#include <cmath>
#include <foveal/foveal.hpp>
#include <functional>
#include <random>
#include <string>

namespace example {

using WeightSource =
    std::function<foveal::Tensor(const std::string& name, const foveal::Shape& shape)>;

class ResNet18 {
 public:
  // It takes "image", f32 [N, 3, height, width], and gives "logits", f32 [N, 1000].
  static foveal::Graph build(WeightSource weights) {
    return ResNet18(std::move(weights)).network();
  }

 private:
  using Value = foveal::Value;

  explicit ResNet18(WeightSource weights) : weights_(std::move(weights)) {}

  foveal::Graph network() {
    Value x = graph_.input("image", {foveal::DataType::f32, {1, 3, 224, 224}}, {0, 2, 3});
    x = relu(convolve(x, "conv1", "bn1", 64, 7, 2));
    x = graph_.add(
        foveal::Pooling{.window = {3, 3}, .strides = {2, 2}, .padding = {{1, 1}, {1, 1}}}, {x});
    for (int stage = 0; stage < 4; ++stage) {
      const std::string name = "layer" + std::to_string(stage + 1);
      x = block(x, name + ".0.", 64 << stage, stage == 0 ? 1 : 2);
      x = block(x, name + ".1.", 64 << stage, 1);
    }
    x = graph_.add(foveal::Reduce{.kind = foveal::ReduceKind::mean, .axes = {2, 3}}, {x});
    x = graph_.add(foveal::MatMul{.transpose_b = true},
                   {x, weight("fc.weight", {1000, 512}), weight("fc.bias", {1000})}, "fc");
    graph_.output("logits", x);
    return std::move(graph_);
  }

  Value block(Value x, const std::string& name, int64_t channels, int64_t stride) {
    Value y = relu(convolve(x, name + "conv1", name + "bn1", channels, 3, stride));
    y = convolve(y, name + "conv2", name + "bn2", channels, 3, 1);
    if (stride > 1) {
      x = convolve(x, name + "downsample.0", name + "downsample.1", channels, 1, stride);
    }
    return relu(graph_.add(foveal::Binary{foveal::BinaryKind::add}, {x, y}));
  }

  // The batch norm is written out here, and folded away when the model is planned.
  Value convolve(Value x, const std::string& name, const std::string& norm, int64_t channels,
                 int64_t size, int64_t stride) {
    const foveal::Convolution options{.strides = {stride, stride},
                                      .padding = foveal::Padding(2, {size / 2, size / 2})};
    x = graph_.add(options,
                   {x, weight(name + ".weight", {channels, graph_.info(x).shape[1], size, size})},
                   name);
    const auto statistic = [&](const char* part) { return weight(norm + part, {channels}); };
    return graph_.add(foveal::BatchNorm{},
                      {x, statistic(".weight"), statistic(".bias"), statistic(".running_mean"),
                       statistic(".running_var")},
                      norm);
  }

  Value relu(Value x) { return graph_.add(foveal::Unary{foveal::UnaryKind::relu}, {x}); }
  Value weight(const std::string& name, const foveal::Shape& shape) {
    return graph_.constant(weights_(name, shape));
  }

  WeightSource weights_;
  foveal::Graph graph_;
};

// Weights that mean nothing, but keep the activations in a normal range.
inline WeightSource seeded_weights() {
  return [random = std::mt19937(1)](const std::string& name, const foveal::Shape& shape) mutable {
    const bool near_one = shape.size() == 1 && (name.ends_with("weight") || name.ends_with("var"));
    const float reach =
        shape.size() == 1
            ? 0.1f
            : std::sqrt(3.0f / static_cast<float>(shape.slice(1, shape.size()).product()));
    std::uniform_real_distribution<float> uniform(-reach, reach);
    foveal::Tensor values({foveal::DataType::f32, shape});
    std::generate_n(values.data<float>(), values.elements(),
                    [&] { return (near_one ? 1.0f : 0.0f) + uniform(random); });
    return values;
  };
}

}  // namespace example
