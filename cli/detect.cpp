#include <map>
#include <set>
#include "canvas.hpp"
#include "commands.hpp"
#include "detections.hpp"
#include "foveal/io.hpp"
#include "inputs.hpp"
#include "output.hpp"
#include "pictures.hpp"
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

std::vector<Detection> find_objects(const Model& model, const Arguments& arguments,
                                    const Settings& settings, const Tensor& picture) {
  const Port& port = picture_port(model);
  const Size2D size{picture.shape()[0], picture.shape()[1]};
  const PrepareImage preparation = fit_to_port(settings.image, port, size);
  std::vector<Detection> detections = read_detections(
      settings, preparation.size,
      model.run({{port.name, picture_input(picture, preparation, port, model.device())}},
                arguments.run_options(model)));
  for (Detection& detection : detections) map_to_picture(preparation, size, detection.box);
  return detections;
}

Tensor with_boxes(const Tensor& picture, const std::vector<Detection>& detections,
                  const Settings& settings) {
  const Canvas canvas(picture);
  const auto pixel = [&](double x, double y) {
    return Canvas::Point{x * static_cast<double>(picture.shape()[1] - 1),
                         y * static_cast<double>(picture.shape()[0] - 1)};
  };
  // The best are drawn last, on top.
  for (auto detection = detections.rbegin(); detection != detections.rend(); ++detection) {
    const auto [left, top, right, bottom] = detection->box;
    canvas.box(pixel(left, top), pixel(right, bottom), colour_number(detection->label));
    canvas.caption(
        pixel(left, top),
        fmt::format("{} {:.0f}%", settings.label(detection->label), 100 * detection->score),
        colour_number(detection->label));
  }
  return canvas.picture();
}

// Where each picture is drawn. None may replace a picture that is read, or another drawing.
std::map<std::filesystem::path, std::filesystem::path> drawings_of(
    const std::vector<std::filesystem::path>& pictures, const Arguments& arguments) {
  namespace fs = std::filesystem;
  if (arguments.output.empty()) return {};
  if (arguments.inputs.size() == 1 && !fs::is_directory(arguments.inputs[0]) &&
      !fs::is_directory(arguments.output)) {
    expect_other_file(pictures[0], arguments.output);
    return {{pictures[0], arguments.output}};
  }
  std::set<fs::path> taken;
  for (const fs::path& picture : pictures) taken.insert(fs::weakly_canonical(picture));
  std::map<fs::path, fs::path> drawings;
  for (const fs::path& picture : pictures) {
    const char* extension = lower_case_extension(picture).starts_with(".jp") ? ".jpg" : ".png";
    fs::path& drawing = drawings[picture];
    for (int number = 1; number == 1 || !taken.insert(fs::weakly_canonical(drawing)).second;
         ++number) {
      drawing = arguments.output /
                fs::path(fmt::format("{}-boxes{}{}", picture.stem().string(),
                                     number == 1 ? "" : std::to_string(number), extension));
    }
  }
  fs::create_directories(arguments.output);
  return drawings;
}

}  // namespace

int detect(const Arguments& arguments) {
  const Settings settings = load_settings(arguments, {});
  if (!settings.ssd && !settings.yolo && !settings.list) {
    refuse("{}: there is no \"ssd\", \"yolo\" or \"list\" section", arguments.settings);
  }
  const std::vector<std::filesystem::path> pictures = list_pictures(arguments.inputs);
  const Model model = arguments.load_model();
  const auto drawings = drawings_of(pictures, arguments);

  Json results = Json::array();
  const int status = for_each_picture(
      pictures, {}, model.device().threads(),
      [&](const std::filesystem::path& path, const Tensor& picture) {
        const std::vector<Detection> detections = find_objects(model, arguments, settings, picture);
        if (!drawings.empty()) {
          io::write_image(drawings.at(path), with_boxes(picture, detections, settings));
        }
        Json found = Json::array();
        std::vector<std::vector<std::string>> rows;
        for (const Detection& detection : detections) {
          const auto [left, top, right, bottom] = detection.box;
          found.push_back({{"class", detection.label},
                           {"label", settings.label(detection.label)},
                           {"score", detection.score},
                           {"box", detection.box}});
          rows.push_back(
              {settings.label(detection.label), fmt::format("{:.3f}", detection.score),
               fmt::format("({:.3f}, {:.3f}) to ({:.3f}, {:.3f})", left, top, right, bottom)});
        }
        return [&, path, found, rows] {
          if (arguments.json) {
            return results.push_back({{"image", path.string()}, {"detections", found}});
          }
          if (pictures.size() > 1) fmt::print("{}\n", printable(path.string()));
          rows.empty() ? fmt::print("No detections.\n") : print_table("lrl", rows);
        };
      });
  if (arguments.json) print_json(results);
  return status;
}

}  // namespace foveal::cli
