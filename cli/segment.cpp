#include "class_map.hpp"
#include "commands.hpp"
#include "inputs.hpp"
#include "output.hpp"
#include "overlay.hpp"
#include "picture_output.hpp"
#include "pictures.hpp"

namespace foveal::cli {

namespace {

struct Area {
  int64_t label;
  std::string name;
  // Of the pixels that the model saw.
  double share;
};

std::string class_name(const ClassMap& map, const Settings& settings, int64_t index) {
  if (!map.is_binary || settings.labels.size() > 1) return settings.label(index);
  return index == 0 ? "background" : settings.labels.empty() ? "foreground" : settings.labels[0];
}

// The largest comes first.
std::vector<Area> areas_of(const ClassMap& map, const Settings& settings) {
  std::vector<int64_t> counts;
  double total = 0;
  for (const int32_t index : std::span(map.classes.data<const int32_t>(), map.classes.elements())) {
    if (index < 0) continue;
    if (index >= std::ssize(counts)) counts.resize(index + 1);
    ++counts[index];
    ++total;
  }
  if (map.count == 0) {
    settings.expect_label_for(std::ssize(counts) - 1);
  } else if (!map.is_binary || settings.labels.size() != 1) {
    settings.expect_classes(map.count);
  }
  std::vector<Area> areas;
  for (int64_t index = 0; index < std::ssize(counts); ++index) {
    if (counts[index] == 0) continue;
    areas.push_back(
        {index, class_name(map, settings, index), static_cast<double>(counts[index]) / total});
  }
  std::ranges::stable_sort(areas, std::greater(), &Area::share);
  return areas;
}

std::string percent_of(const Area& area) { return fmt::format("{:.1f}%", 100 * area.share); }

Tensor with_classes(const Tensor& picture, const ClassMap& map, std::vector<Area> areas,
                    const Settings& settings, double opacity) {
  std::erase_if(areas, [&](const Area& area) {
    return area.label == settings.segmentation.background_class;
  });
  Overlay overlay(picture);
  for (const Area& area : areas) {
    const Tensor mask =
        binary(map.classes, Tensor::scalar(static_cast<int32_t>(area.label)), {BinaryKind::equal});
    overlay.region(cast(mask, {DataType::u8}), colour_number(area.label), opacity);
  }
  for (const Area& area : areas) {
    overlay.legend(area.name + " " + percent_of(area), colour_number(area.label));
  }
  return overlay.picture();
}

}  // namespace

int segment(const Arguments& arguments) {
  const Settings settings = load_settings(arguments, {});
  const std::vector<std::filesystem::path> pictures = list_pictures(arguments.inputs);
  const Model model = arguments.load_model();
  const Port& port = picture_port(model);
  const PictureOutput output(arguments, pictures, "classes");

  Json results = Json::array();
  const int status = for_each_picture(
      pictures, {}, model.device().threads(),
      [&](const std::filesystem::path& path, const Tensor& picture) {
        const Size2D size{picture.shape()[0], picture.shape()[1]};
        const PrepareImage preparation = fit_to_port(settings.image, port, size);
        const ClassMap map = read_class_map(
            settings.segmentation, preparation, size,
            model.run({{port.name, picture_input(picture, preparation, port, model.device())}},
                      arguments.run_options(model)));
        const std::vector<Area> areas = areas_of(map, settings);
        if (output.is_wanted()) {
          output.write(path, with_classes(picture, map, areas, settings, arguments.opacity));
        }
        return [&, path, areas] {
          Json found = Json::array();
          std::vector<std::vector<std::string>> rows;
          for (const Area& area : areas) {
            found.push_back({{"class", area.label}, {"label", area.name}, {"share", area.share}});
            rows.push_back({area.name, percent_of(area)});
          }
          if (arguments.json) {
            return results.push_back({{"image", path.string()}, {"classes", found}});
          }
          if (pictures.size() > 1) fmt::print("{}\n", printable(path.string()));
          print_table("lr", rows);
        };
      });
  if (arguments.json) print_json(results);
  return status;
}

}  // namespace foveal::cli
