#include "commands.hpp"
#include "detections.hpp"
#include "inputs.hpp"
#include "output.hpp"
#include "overlay.hpp"
#include "picture_output.hpp"
#include "pictures.hpp"
#include "settings.hpp"

namespace foveal::cli {

namespace {

// From fractions of the network's input to fractions of the picture, and within it.
void map_to_picture(const PrepareImage& preparation, Size2D picture, std::span<float> xy) {
  const ImagePlacement place = place_image(preparation, picture);
  for (size_t i = 0; i < xy.size(); ++i) {
    const auto side = [&](Size2D size) {
      return static_cast<float>(i % 2 == 0 ? size.width : size.height);
    };
    const auto start = [&](const ImagePlacement::Region& region) {
      return side({region.top, region.left});
    };
    const float share =
        (xy[i] * side(preparation.size) - start(place.target)) / side(place.target.size);
    const float value = (start(place.source) + share * side(place.source.size)) / side(picture);
    xy[i] = value > 0 ? std::min(value, 1.0f) : 0;
  }
}

std::vector<Detection> find_objects(const Model& model, const Arguments& arguments,
                                    const Settings& settings, const Tensor& picture) {
  const Port& port = picture_port(model);
  const Size2D size{picture.shape()[0], picture.shape()[1]};
  const auto aligned = [&](int64_t side) {
    return settings.yunet ? (side + yunet_alignment - 1) / yunet_alignment * yunet_alignment : side;
  };
  PrepareImage preparation = fit_to_port(settings.image, port, size);
  preparation.size = {aligned(preparation.size.height), aligned(preparation.size.width)};
  std::vector<Detection> detections = read_detections(
      settings, preparation.size,
      model.run({{port.name, picture_input(picture, preparation, port, model.device())}},
                arguments.run_options(model)));
  for (Detection& detection : detections) {
    map_to_picture(preparation, size, detection.box);
    map_to_picture(preparation, size, detection.landmarks);
  }
  return detections;
}

Tensor with_boxes(const Tensor& picture, const std::vector<Detection>& detections,
                  const Settings& settings) {
  Overlay overlay(picture);
  const auto pixel = [&](double x, double y) {
    return vision::PixelPoint{x * static_cast<double>(picture.shape()[1] - 1),
                              y * static_cast<double>(picture.shape()[0] - 1)};
  };
  const auto box_of = [&](const Detection& detection) {
    const auto [left, top] = pixel(detection.box[0], detection.box[1]);
    const auto [right, bottom] = pixel(detection.box[2], detection.box[3]);
    return Overlay::Box{left, top, right, bottom};
  };
  // The best boxes lie on top, and their captions choose their places first.
  for (auto detection = detections.rbegin(); detection != detections.rend(); ++detection) {
    overlay.box(box_of(*detection), colour_number(detection->label));
    const std::vector<float>& landmarks = detection->landmarks;
    for (size_t i = 0; i < landmarks.size(); i += 2) {
      overlay.dot(pixel(landmarks[i], landmarks[i + 1]), colour_number(detection->label + 1));
    }
  }
  for (const Detection& detection : detections) {
    overlay.caption(
        box_of(detection),
        fmt::format("{} {:.0f}%", settings.label(detection.label), 100 * detection.score),
        colour_number(detection.label));
  }
  return overlay.picture();
}

// Ultralytics stores the class names as Python prints a dict: {0: 'person', 1: "cook's hat"}.
std::vector<std::string> stored_labels(const Model& model) {
  const auto stored = model.metadata().find("names");
  if (stored == model.metadata().end()) return {};
  const std::string& text = stored->second;
  std::vector<std::string> labels;
  for (size_t at = 0;;) {
    const std::string key = fmt::format("{}{}: ", labels.empty() ? "{" : ", ", labels.size());
    if (text.compare(at, key.size(), key) != 0) break;
    const size_t quote = at + key.size();
    const size_t end = text.find(text[quote], quote + 1);
    if (end == std::string::npos) break;
    labels.push_back(text.substr(quote + 1, end - quote - 1));
    at = end + 1;
    if (text.compare(at, 2, "}") == 0) return labels;
  }
  return {};
}

Json json_of(const Detection& detection, const Settings& settings) {
  Json json = {{"class", detection.label},
               {"label", settings.label(detection.label)},
               {"score", detection.score},
               {"box", detection.box}};
  for (size_t i = 0; i < detection.landmarks.size(); i += 2) {
    json["landmarks"].push_back({detection.landmarks[i], detection.landmarks[i + 1]});
  }
  return json;
}

}  // namespace

int detect(const Arguments& arguments) {
  Settings settings = load_settings(arguments, {});
  if (!settings.ssd && !settings.yolo && !settings.yunet && !settings.list) {
    refuse("{}: there is no \"ssd\", \"yolo\", \"yunet\" or \"list\" section", arguments.settings);
  }
  const std::vector<std::filesystem::path> pictures = list_pictures(arguments.inputs);
  const Model model = arguments.load_model();
  if (settings.yolo && settings.labels.empty()) settings.labels = stored_labels(model);
  const PictureOutput output(arguments, pictures, "boxes");

  Json results = Json::array();
  const int status = for_each_picture(
      pictures, {}, model.device().threads(),
      [&](const std::filesystem::path& path, const Tensor& picture) {
        const std::vector<Detection> detections = find_objects(model, arguments, settings, picture);
        if (output.is_wanted()) output.write(path, with_boxes(picture, detections, settings));
        Json found = Json::array();
        std::vector<std::vector<std::string>> rows;
        for (const Detection& detection : detections) {
          const auto [left, top, right, bottom] = detection.box;
          found.push_back(json_of(detection, settings));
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
