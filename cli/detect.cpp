#include "canvas.hpp"
#include "commands.hpp"
#include "detections.hpp"
#include "foveal/io.hpp"
#include "inputs.hpp"
#include "output.hpp"
#include "settings.hpp"

namespace foveal::cli {

namespace {

// From fractions of the network's input to fractions of the picture, and within it.
void map_to_picture(const PrepareImage& preparation, Size2D picture, std::array<float, 4>& box) {
  const ImagePlacement place = place_image(preparation, picture);
  for (size_t i = 0; i < box.size(); ++i) {
    const auto side = [&](Size2D size) {
      return static_cast<float>(i % 2 == 0 ? size.width : size.height);
    };
    const auto start = [&](const ImagePlacement::Region& region) {
      return side({region.top, region.left});
    };
    const float share =
        (box[i] * side(preparation.size) - start(place.target)) / side(place.target.size);
    const float value = (start(place.source) + share * side(place.source.size)) / side(picture);
    box[i] = value > 0 ? std::min(value, 1.0f) : 0;
  }
}

}  // namespace

int detect(const Arguments& arguments) {
  const Settings settings = load_settings(arguments, {});
  if (!settings.ssd && !settings.yolo && !settings.list) {
    refuse("{}: there is no \"ssd\", \"yolo\" or \"list\" section", arguments.settings);
  }
  const std::string& path = arguments.inputs.at(0);
  expect_other_file(path, arguments.output);
  const Model model = arguments.load_model();
  const Port& port = picture_port(model);
  const Tensor picture = io::read_image(path);
  const Size2D size{picture.shape()[0], picture.shape()[1]};
  const PrepareImage preparation = fit_to_port(settings.image, port, size);
  std::vector<Detection> detections = read_detections(
      settings, preparation.size,
      model.run({{port.name, picture_input(picture, preparation, port, model.device())}}));

  Json found = Json::array();
  std::vector<std::vector<std::string>> rows;
  const Canvas canvas(picture);
  for (Detection& detection : detections) {
    map_to_picture(preparation, size, detection.box);
    const auto [left, top, right, bottom] = detection.box;
    found.push_back({{"class", detection.label},
                     {"label", settings.label(detection.label)},
                     {"score", detection.score},
                     {"box", detection.box}});
    rows.push_back({settings.label(detection.label), fmt::format("{:.3f}", detection.score),
                    fmt::format("({:.3f}, {:.3f}) to ({:.3f}, {:.3f})", left, top, right, bottom)});
  }
  // The best are drawn last, on top.
  for (auto detection = detections.rbegin(); detection != detections.rend(); ++detection) {
    const auto [left, top, right, bottom] = detection->box;
    const auto pixel = [&](double x, double y) {
      return Canvas::Point{x * static_cast<double>(size.width - 1),
                           y * static_cast<double>(size.height - 1)};
    };
    canvas.box(pixel(left, top), pixel(right, bottom), colour_number(detection->label));
    canvas.caption(
        pixel(left, top),
        fmt::format("{} {:.0f}%", settings.label(detection->label), 100 * detection->score),
        colour_number(detection->label));
  }
  if (!arguments.output.empty()) io::write_image(arguments.output, canvas.picture());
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
