#include "commands.hpp"
#include "foveal/io.hpp"
#include "inputs.hpp"
#include "output.hpp"
#include "settings.hpp"

namespace foveal::cli {

namespace {

struct Detection {
  int64_t label;
  float score;
  // xmin, ymin, xmax, ymax, as fractions of the picture.
  std::array<float, 4> box;
};

std::vector<Detection> decode(const SsdSettings& ssd, Size2D input_size,
                              const NamedTensors& outputs) {
  std::vector<Tensor> maps;
  for (PriorBox priors : ssd.priors) {
    priors.image_size = input_size;
    maps.push_back(prior_box(priors));
  }
  const auto output = [&](const std::string& name) {
    if (outputs.find(name) == nullptr) {
      refuse("the settings name the output \"{}\", which the model does not have", name);
    }
    return cast(outputs[name], {DataType::f32});
  };
  const Tensor scores = ssd.softmax ? softmax(output(ssd.scores)) : output(ssd.scores);
  const Detections found =
      detection_output(output(ssd.offsets), scores, concat(maps, {.axis = 1}), ssd.output);
  std::vector<Detection> detections;
  for (int64_t i = 0; i < *found.counts.data<const int64_t>(); ++i) {
    const float* row = found.rows.data<const float>() + i * 6;
    Detection detection{static_cast<int64_t>(row[0]), row[1]};
    std::transform(row + 2, row + 6, detection.box.begin(),
                   [](float value) { return value > 0 ? std::min(value, 1.0f) : 0; });
    detections.push_back(detection);
  }
  return detections;
}

void draw_box(const Tensor& picture, const Detection& detection) {
  static constexpr std::array<std::array<uint8_t, 3>, 6> colours = {
      {{255, 64, 64}, {0, 230, 64}, {64, 128, 255}, {255, 210, 0}, {255, 64, 230}, {0, 220, 220}}};
  const Shape& shape = picture.shape();
  const int64_t thickness = 2 + std::max(shape[0], shape[1]) / 500;
  const auto pixel = [&](int corner) {
    return std::lround(detection.box[corner] * static_cast<float>(shape[1 - corner % 2]));
  };
  for (int64_t y = pixel(1); y < pixel(3); ++y) {
    for (int64_t x = pixel(0); x < pixel(2); ++x) {
      if (std::min({x - pixel(0), y - pixel(1), pixel(2) - 1 - x, pixel(3) - 1 - y}) >= thickness) {
        continue;
      }
      std::copy_n(colours[detection.label % colours.size()].begin(), 3,
                  picture.data<uint8_t>() + (y * shape[1] + x) * 3);
    }
  }
}

}  // namespace

int detect(const Arguments& arguments) {
  const Settings settings = load_settings(arguments, {});
  if (!settings.ssd) refuse("{}: there is no \"ssd\" section", arguments.settings);
  if (settings.image.fit != ImageFit::stretch) {
    refuse("{}: detect needs the whole picture, so image.fit must be stretch", arguments.settings);
  }
  const std::string& path = arguments.inputs.at(0);
  if (std::error_code ignored; std::filesystem::equivalent(path, arguments.output, ignored)) {
    refuse("--output: {} is the picture itself", path);
  }
  const Model model = arguments.load_model();
  const Port& port = picture_port(model);
  const Tensor picture = io::read_image(path);
  const PrepareImage preparation =
      fit_to_port(settings.image, port, {picture.shape()[0], picture.shape()[1]});
  const std::vector<Detection> detections =
      decode(*settings.ssd, preparation.size,
             model.run({{port.name, picture_input(picture, preparation, port)}}));

  Json found = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const Detection& detection : detections) {
    const auto [left, top, right, bottom] = detection.box;
    found.push_back({{"class", detection.label},
                     {"label", settings.label(detection.label)},
                     {"score", detection.score},
                     {"box", detection.box}});
    rows.push_back({settings.label(detection.label), fmt::format("{:.3f}", detection.score),
                    fmt::format("({:.3f}, {:.3f}) to ({:.3f}, {:.3f})", left, top, right, bottom)});
    draw_box(picture, detection);
  }
  if (!arguments.output.empty()) io::write_image(arguments.output, picture);
  if (arguments.json) {
    print_json(Json::array({{{"image", path}, {"detections", found}}}));
  } else if (rows.empty()) {
    fmt::print("No detections.\n");
  } else {
    print_table("lrl", rows);
  }
  return 0;
}

}  // namespace foveal::cli
