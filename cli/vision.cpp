#include <cmath>

#include "commands.hpp"
#include "output.hpp"
#include "overlay.hpp"
#include "picture_output.hpp"
#include "pictures.hpp"
#include "vision_steps.hpp"

namespace foveal::cli {

namespace {

// The picture after the steps that give one, and for a last step that finds points, also in grey.
NamedTensors apply_steps(const std::vector<VisionStep>& steps, const Tensor& picture,
                         const Device& device) {
  Graph graph;
  Value image = graph.input("picture", picture.info());
  for (const VisionStep& step : steps) {
    if (step.result() == VisionStep::Result::picture) {
      image = step.add_to(graph, image);
    } else if (&step == &steps.back()) {
      graph.output("gray", add_gray(graph, add_bytes(graph, image)));
    } else {
      refuse("{} finds points, so it must be the last step", step.name());
    }
  }
  graph.output("picture", image);
  return Model(graph, device).run({{"picture", picture}});
}

Json draw_corners(const Overlay& overlay, const KeyPoints& corners) {
  Json list = Json::array();
  std::vector<vision::PixelPoint> centres;
  for (const KeyPoint& point : corners.points.to_vector<KeyPoint>()) {
    centres.emplace_back(point.x, point.y);
    list.push_back({{"x", point.x}, {"y", point.y}, {"strength", point.strength}});
  }
  overlay.rings(centres, {60, 255, 90});
  return list;
}

// A whole factor that makes most arrows long enough to be seen. From one frame of a video to the
// next, things move by a pixel or two.
double fitting_magnification(const std::vector<Overlay::Arrow>& arrows, double clear_length) {
  // Below this it is noise.
  constexpr double least_motion = 0.2;
  std::vector<double> lengths;
  for (const auto& [from, to] : arrows) {
    const double length = std::hypot(to.x - from.x, to.y - from.y);
    if (length >= least_motion) lengths.push_back(length);
  }
  if (lengths.empty()) return 1;
  std::ranges::sort(lengths);
  return std::clamp(std::round(clear_length / lengths[lengths.size() / 2]), 1.0, 20.0);
}

void draw_tracks(Overlay& overlay, const Tensor& starts, const vision::Tracks& tracks,
                 double magnify, Json& report) {
  Json& list = report["tracks"] = Json::array();
  std::vector<Overlay::Arrow> arrows;
  for (int64_t i = 0; i < tracks.found.elements(); ++i) {
    if (!tracks.found.data<const bool>()[i]) continue;
    const float* from = starts.data<const float>() + 2 * i;
    const float* to = tracks.points.data<const float>() + 2 * i;
    arrows.push_back({{from[0], from[1]}, {to[0], to[1]}});
    list.push_back({{"from", {from[0], from[1]}},
                    {"to", {to[0], to[1]}},
                    {"error", tracks.error.data<const float>()[i]}});
  }
  if (magnify == 0) magnify = fitting_magnification(arrows, overlay.clear_length());
  report["magnify"] = magnify;
  for (auto& [from, to] : arrows) {
    to = {std::lerp(from.x, to.x, magnify), std::lerp(from.y, to.y, magnify)};
  }
  const vision::Color yellow{255, 230, 0};
  overlay.arrows(arrows, yellow);
  if (magnify != 1) overlay.legend(fmt::format("motion × {:g}", magnify), yellow);
}

}  // namespace

int apply_vision(const Arguments& arguments) {
  const std::vector<VisionStep> steps(arguments.steps.begin(), arguments.steps.end());
  const VisionStep& last = steps.back();
  if ((last.result() == VisionStep::Result::flow) == arguments.next.empty()) {
    refuse("a last step of optical_flow and --next, its second picture, go together");
  }
  const std::string& path = arguments.inputs.at(0);
  if (path == standard_stream && arguments.next == standard_stream) {
    refuse("stdin holds only one picture");
  }
  const PictureOutput output(arguments, {path, arguments.next});
  const Device device = arguments.open_device();
  const NamedTensors first = apply_steps(steps, read_picture(path), device);
  Tensor picture = first["picture"];
  Json report = {{"image", path},
                 {"output", arguments.output},
                 {"height", picture.shape()[0]},
                 {"width", picture.shape()[1]}};
  std::string found;
  if (last.result() != VisionStep::Result::picture) {
    Overlay overlay(picture);
    const KeyPoints corners = last.find_corners(first["gray"], device);
    if (last.result() == VisionStep::Result::corners) {
      report["corners"] = draw_corners(overlay, corners);
      found = fmt::format(", with {} corners", corners.count);
    } else {
      const Tensor starts = vision::positions(corners.points);
      const Tensor next = apply_steps(steps, read_picture(arguments.next), device)["gray"];
      draw_tracks(overlay, starts,
                  vision::optical_flow(first["gray"], next, starts, last.flow(), {}, device),
                  last.magnification(), report);
      found =
          fmt::format(", with {} of {} corners followed", report["tracks"].size(), corners.count);
    }
    picture = overlay.picture();
  }
  output.write(path, picture);
  if (arguments.json) {
    print_json(report);
  } else if (arguments.output != standard_stream) {
    fmt::print("Wrote {}, {} wide and {} high{}.\n", printable(arguments.output),
               picture.shape()[1], picture.shape()[0], found);
  }
  return 0;
}

}  // namespace foveal::cli
