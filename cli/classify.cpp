#include <numeric>

#include "commands.hpp"
#include "foveal/io.hpp"
#include "inputs.hpp"
#include "output.hpp"
#include "pictures.hpp"
#include "settings.hpp"

namespace foveal::cli {

namespace {

// Some classifiers end in a softmax, and others give logits.
std::vector<float> probabilities(const Tensor& output) {
  const Shape& shape = output.shape();
  if (output.elements() < 2 ||
      std::find(shape.begin(), shape.end(), output.elements()) == shape.end()) {
    refuse("expected the model to give a score per class, got {}", to_string(output.info()));
  }
  const Tensor scores = cast(output, {DataType::f32}).reshaped({output.elements()});
  std::vector<float> values = scores.to_vector<float>();
  const float least = *std::min_element(values.begin(), values.end());
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  // In 8 bits, the many small probabilities round to 0.
  const bool normalised = least >= 0 && (std::abs(total - 1) < 0.01 || (least == 0 && total < 1.1));
  if (!normalised) values = softmax(scores).to_vector<float>();
  if (std::isnan(values[0])) refuse("the model's scores are not finite");
  return values;
}

Json best_classes(const std::vector<float>& scores, const Settings& settings, int64_t top) {
  settings.expect_classes(std::ssize(scores));
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
  order.resize(std::min(top, std::ssize(order)));
  Json classes = Json::array();
  for (const int64_t index : order) {
    classes.push_back(
        {{"class", index}, {"label", settings.label(index)}, {"score", scores[index]}});
  }
  return classes;
}

}  // namespace

int classify(const Arguments& arguments) {
  const Settings settings = load_settings(arguments, PrepareImage::imagenet());
  const Model model = arguments.load_model();
  const Port& port = picture_port(model);
  const PrepareImage preparation = fit_to_port(settings.image, port, {224, 224});
  // Decoding at a smaller size smooths the picture, so it serves only where that is wanted.
  const auto side = static_cast<float>(std::max(preparation.size.height, preparation.size.width));
  const io::ReadImage reading{
      .least_side = preparation.antialias ? std::lround(side / preparation.crop_fraction) : 0};
  Json results = Json::array();
  const int status = for_each_picture(
      list_pictures(arguments.inputs), reading, model.device().threads(),
      [&](const std::filesystem::path& path, const Tensor& picture) {
        const NamedTensors outputs =
            model.run({{port.name, picture_input(picture, preparation, port, model.device())}},
                      arguments.run_options(model));
        const Json classes = best_classes(probabilities(outputs[0]), settings, arguments.top);
        return [&, path, classes] {
          if (arguments.json) {
            return results.push_back({{"image", path.string()}, {"classes", classes}});
          }
          fmt::print("{}\n", printable(path.string()));
          for (const Json& entry : classes) {
            fmt::print("  {:5.1f}%  {}\n", 100 * entry["score"].get<float>(),
                       printable(entry["label"].get<std::string>()));
          }
        };
      });
  if (arguments.json) print_json(results);
  return status;
}

}  // namespace foveal::cli
