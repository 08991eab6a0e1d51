#include "settings.hpp"

#include <fstream>
#include <set>

#include "foveal/io.hpp"
#include "output.hpp"

namespace foveal::cli {

namespace {

constexpr int format_version = 1;

// A JSON object that knows which of its keys were read, so that a misspelt one is not ignored.
class Section {
 public:
  Section(const Json& json, std::string path) : json_(json), path_(std::move(path)) {
    if (!json.is_object()) {
      refuse("{}: expected an object, got {}", path_.empty() ? "the file" : path_, json.dump());
    }
  }

  const Json* find(const std::string& key) {
    known_.insert(key);
    return json_.contains(key) ? &json_.at(key) : nullptr;
  }

  // Leaves `value` alone if the key is missing.
  template <class T>
  void read(const std::string& key, T& value, std::string_view expected) {
    const Json* given = find(key);
    if (given == nullptr) return;
    try {
      value = given->get<T>();
      // Conversion would drop a fraction, or the end of a list that is too long.
      const Json kept(value);
      if (kept.size() == given->size() && (!std::is_integral_v<T> || kept == *given)) return;
    } catch (const Json::exception&) {
      // Reported below, in the file's own terms.
    }
    refuse("{}: expected {}, got {}", name(key), expected, given->dump());
  }

  void read(const std::string& key, Size2D& size) {
    std::array<int64_t, 2> sides = {size.height, size.width};
    read(key, sides, "[height, width]");
    size = {sides[0], sides[1]};
  }

  template <class T>
  void choose(const std::string& key, T& value, const std::map<std::string, T>& choices) {
    const Json* given = find(key);
    if (given == nullptr) return;
    std::string words;
    for (const auto& [word, meaning] : choices) {
      if (*given == word) return void(value = meaning);
      words += (words.empty() ? "" : " or ") + word;
    }
    refuse("{}: expected {}, got {}", name(key), words, given->dump());
  }

  void finish() const {
    for (const auto& item : json_.items()) {
      if (!known_.contains(item.key())) refuse("there is no setting \"{}\"", name(item.key()));
    }
  }

 private:
  std::string name(const std::string& key) const { return path_.empty() ? key : path_ + "." + key; }

  const Json& json_;
  std::string path_;
  std::set<std::string> known_;
};

void read_image_settings(Section section, PrepareImage& image) {
  section.read("size", image.size);
  section.choose("fit", image.fit,
                 {{"stretch", ImageFit::stretch},
                  {"crop", ImageFit::crop},
                  {"letterbox", ImageFit::letterbox}});
  section.read("bar_value", image.bar_value, "a number");
  section.read("crop_fraction", image.crop_fraction, "a number");
  section.read("antialias", image.antialias, "true or false");
  section.choose("channels", image.channels,
                 {{"rgb", ChannelOrder::rgb}, {"bgr", ChannelOrder::bgr}});
  section.read("mean", image.mean, "three numbers");
  section.read("deviation", image.deviation, "three numbers");
  section.finish();
}

PriorBox read_priors(Section section) {
  PriorBox priors;
  section.read("map_size", priors.map_size);
  section.read("min_sizes", priors.min_sizes, "a list of numbers");
  section.read("max_sizes", priors.max_sizes, "a list of numbers");
  section.read("aspect_ratios", priors.aspect_ratios, "a list of numbers");
  section.read("flip", priors.flip, "true or false");
  section.read("clip", priors.clip, "true or false");
  section.read("variances", priors.variances, "a list of numbers");
  section.read("steps", priors.steps.emplace(), "[y, x]");
  section.read("offset", priors.offset, "a number");
  section.finish();
  return priors;
}

SsdSettings read_ssd(Section section) {
  SsdSettings ssd;
  section.read("offsets", ssd.offsets, "the name of an output");
  section.read("scores", ssd.scores, "the name of an output");
  section.read("softmax", ssd.softmax, "true or false");
  section.read("score_threshold", ssd.output.score_threshold, "a number");
  section.read("iou_threshold", ssd.output.iou_threshold, "a number");
  section.read("background_class", ssd.output.background_class, "a whole number");
  section.read("top_k", ssd.output.top_k, "a whole number");
  section.read("capacity", ssd.output.capacity, "a whole number");
  const Json* maps = section.find("priors");
  section.finish();
  if (maps == nullptr || !maps->is_array() || maps->empty()) {
    refuse("ssd.priors: expected a list with an entry per feature map");
  }
  for (const Json& map : *maps) {
    ssd.priors.push_back(read_priors({map, fmt::format("ssd.priors[{}]", ssd.priors.size())}));
  }
  return ssd;
}

void read_suppression(Section& section, Nms& suppression) {
  section.read("score_threshold", suppression.score_threshold, "a number");
  section.read("iou_threshold", suppression.iou_threshold, "a number");
  section.read("capacity", suppression.capacity, "a whole number");
}

YoloSettings read_yolo(Section section) {
  YoloSettings yolo;
  if (section.find("format") == nullptr) {
    refuse("yolo.format: expected fastestdet or v5 or v8, got none");
  }
  section.choose(
      "format", yolo.format,
      {{"v5", YoloFormat::v5}, {"v8", YoloFormat::v8}, {"fastestdet", YoloFormat::fastestdet}});
  section.read("output", yolo.output, "the name of an output");
  read_suppression(section, yolo.suppression);
  section.finish();
  return yolo;
}

ListSettings read_list(Section section) {
  ListSettings list;
  section.read("boxes", list.boxes, "the name of an output");
  section.read("classes", list.classes, "the name of an output");
  section.read("scores", list.scores, "the name of an output");
  section.choose("order", list.y_first, {{"xyxy", false}, {"yxyx", true}});
  section.choose("unit", list.in_fractions, {{"pixels", false}, {"fractions", true}});
  section.read("score_threshold", list.score_threshold, "a number");
  section.finish();
  return list;
}

YunetSettings read_yunet(Section section) {
  YunetSettings yunet;
  read_suppression(section, yunet.suppression);
  section.finish();
  return yunet;
}

SegmentationSettings read_segmentation(Section section) {
  SegmentationSettings segmentation;
  section.read("output", segmentation.output, "the name of an output");
  section.read("background_class", segmentation.background_class, "a whole number");
  section.read("threshold", segmentation.threshold, "a number");
  section.finish();
  if (segmentation.threshold < 0 || segmentation.threshold > 1) {
    refuse("segmentation.threshold: expected 0 to 1, got {}", segmentation.threshold);
  }
  return segmentation;
}

void read_file(const std::string& path, Settings& settings) {
  std::ifstream file(path);
  if (!file) refuse("cannot read the file: {}", std::generic_category().message(errno));
  // Copying and printing JSON recurse.
  const auto refuse_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 32) refuse("its lists and objects nest more than 32 deep");
    return true;
  };
  const Json json = Json::parse(file, refuse_depth, true, true);
  Section top(json, "");
  int version = 0;
  top.read("version", version, "a whole number");
  if (version != format_version) {
    refuse("version: expected {}, got {}", format_version,
           version == 0 ? "none" : std::to_string(version));
  }
  if (const Json* image = top.find("image")) read_image_settings({*image, "image"}, settings.image);
  if (const Json* ssd = top.find("ssd")) settings.ssd = read_ssd({*ssd, "ssd"});
  if (const Json* yolo = top.find("yolo")) settings.yolo = read_yolo({*yolo, "yolo"});
  if (const Json* list = top.find("list")) settings.list = read_list({*list, "list"});
  if (const Json* yunet = top.find("yunet")) settings.yunet = read_yunet({*yunet, "yunet"});
  if (json.count("ssd") + json.count("yolo") + json.count("yunet") + json.count("list") > 1) {
    refuse("expected only one of the sections ssd, yolo, yunet and list");
  }
  if (const Json* segmentation = top.find("segmentation")) {
    settings.segmentation = read_segmentation({*segmentation, "segmentation"});
  }
  top.read("labels", settings.labels, "a list of names");
  top.finish();
}

void override_channels(const std::vector<float>& given, std::array<float, 3>& values) {
  for (size_t i = 0; i < values.size() && !given.empty(); ++i) values[i] = given[i % given.size()];
}

}  // namespace

void Settings::expect_classes(int64_t count) const {
  if (!labels.empty() && std::ssize(labels) != count) {
    refuse("there are {} labels, but the model has {} classes", labels.size(), count);
  }
}

void Settings::expect_label_for(int64_t index) const {
  if (!labels.empty() && index >= std::ssize(labels)) {
    refuse("there are {} labels, but the model found class {}", labels.size(), index);
  }
}

const Tensor& output_named(const NamedTensors& outputs, const std::string& name) {
  if (!name.empty() && outputs.find(name) == nullptr) {
    refuse("the settings name the output \"{}\", which the model does not have", name);
  }
  return name.empty() ? outputs[0] : outputs[name];
}

std::string Settings::label(int64_t index) const {
  return index >= 0 && index < std::ssize(labels) ? labels[index] : fmt::format("class {}", index);
}

Settings load_settings(const Arguments& arguments, const PrepareImage& defaults) {
  Settings settings{defaults};
  settings.image.size = {};
  try {
    if (!arguments.settings.empty()) read_file(arguments.settings, settings);
  } catch (const Json::parse_error& error) {
    // What follows the library's own tag says where and why.
    const std::string_view message = error.what();
    refuse("{}: this is not valid JSON:{}", arguments.settings,
           message.substr(message.find(']') + 1));
  } catch (const std::exception& error) {
    refuse("{}: {}", arguments.settings, error.what());
  }
  if (!arguments.size.empty()) {
    settings.image.size = {arguments.size.front(), arguments.size.back()};
  }
  if (arguments.bgr) settings.image.channels = ChannelOrder::bgr;
  override_channels(arguments.mean, settings.image.mean);
  override_channels(arguments.deviation, settings.image.deviation);
  if (!arguments.labels.empty()) settings.labels = io::read_labels(arguments.labels);
  if (const std::optional<float> threshold = arguments.score_threshold) {
    if (settings.ssd) settings.ssd->output.score_threshold = *threshold;
    if (settings.yolo) settings.yolo->suppression.score_threshold = *threshold;
    if (settings.yunet) settings.yunet->suppression.score_threshold = *threshold;
    if (settings.list) settings.list->score_threshold = *threshold;
  }
  return settings;
}

}  // namespace foveal::cli
