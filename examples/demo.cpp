// Classifies a picture with ResNet-18.
//
//   demo PICTURE [WEIGHTS.safetensors [LABELS.txt]]

#include <chrono>
#include <cstdio>
#include <foveal/foveal.hpp>
#include <foveal/io.hpp>
#include <numeric>

#include "resnet18.hpp"

namespace {

example::WeightSource trained_weights(const std::string& path) {
  return [file = foveal::io::read_safetensors(path)](
             const std::string& name, const foveal::Shape& /*shape*/) { return file[name]; };
}

double median_milliseconds(const foveal::Model& model, const foveal::NamedTensors& inputs) {
  std::vector<double> times(21);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    model.run(inputs);
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void print_top_five(const foveal::Tensor& logits, const std::vector<std::string>& labels) {
  const std::vector<float> scores = foveal::softmax(logits).to_vector<float>();
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return scores[a] > scores[b]; });
  for (const size_t index : std::span(order).first(5)) {
    const std::string label =
        index < labels.size() ? labels[index] : "class " + std::to_string(index);
    std::printf("  %5.1f%%  %s\n", 100 * scores[index], label.c_str());
  }
}

void classify(const std::vector<std::string>& paths) {
  const foveal::Tensor picture = foveal::io::read_image(paths[0]);
  const bool trained = paths.size() > 1;
  const foveal::Model model(
      example::ResNet18::build(trained ? trained_weights(paths[1]) : example::seeded_weights()));
  const foveal::NamedTensors inputs = {
      {"image", foveal::prepare_image(picture, foveal::PrepareImage::imagenet())}};

  std::printf("%s%s\n", paths[0].c_str(),
              trained ? "" : " (SEEDED WEIGHTS: the time is real, but the classes mean nothing)");
  print_top_five(model.run(inputs)["logits"],
                 paths.size() > 2 ? foveal::io::read_labels(paths[2]) : std::vector<std::string>());
  std::printf("ResNet-18 took %.2f ms on %s\n", median_milliseconds(model, inputs),
              model.device().description().c_str());
}

}  // namespace

int main(int count, char** words) {
  if (count < 2 || count > 4) {
    std::fprintf(stderr, "usage: demo PICTURE [WEIGHTS.safetensors [LABELS.txt]]\n");
    return 2;
  }
  try {
    classify({words + 1, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "demo: %s\n", error.what());
    return 1;
  }
}
