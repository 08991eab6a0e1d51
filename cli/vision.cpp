#include "canvas.hpp"
#include "commands.hpp"
#include "foveal/io.hpp"
#include "output.hpp"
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

Json draw_corners(const Canvas& canvas, const KeyPoints& corners) {
  Json list = Json::array();
  for (const KeyPoint& point : corners.points.to_vector<KeyPoint>()) {
    canvas.ring({static_cast<double>(point.x), static_cast<double>(point.y)}, colour_number(1));
    list.push_back({{"x", point.x}, {"y", point.y}, {"strength", point.strength}});
  }
  return list;
}

Json draw_tracks(const Canvas& canvas, const Tensor& starts, const vision::Tracks& tracks) {
  Json list = Json::array();
  for (int64_t i = 0; i < tracks.found.elements(); ++i) {
    if (!tracks.found.data<const bool>()[i]) continue;
    const float* from = starts.data<const float>() + 2 * i;
    const float* to = tracks.points.data<const float>() + 2 * i;
    canvas.arrow({from[0], from[1]}, {to[0], to[1]}, colour_number(3));
    list.push_back({{"from", {from[0], from[1]}},
                    {"to", {to[0], to[1]}},
                    {"error", tracks.error.data<const float>()[i]}});
  }
  return list;
}

}  // namespace

int apply_vision(const Arguments& arguments) {
  const std::vector<VisionStep> steps(arguments.steps.begin(), arguments.steps.end());
  const VisionStep& last = steps.back();
  if ((last.result() == VisionStep::Result::flow) == arguments.next.empty()) {
    refuse("a last step of optical_flow and --next, its second picture, go together");
  }
  const std::string& path = arguments.inputs.at(0);
  expect_other_file(path, arguments.output);
  expect_other_file(arguments.next, arguments.output);
  const Device device = arguments.open_device();
  const NamedTensors first = apply_steps(steps, io::read_image(path), device);
  Tensor picture = first["picture"];
  Json report = {{"image", path},
                 {"output", arguments.output},
                 {"height", picture.shape()[0]},
                 {"width", picture.shape()[1]}};
  std::string found;
  if (last.result() != VisionStep::Result::picture) {
    const Canvas canvas(picture);
    const KeyPoints corners = last.find_corners(first["gray"], device);
    if (last.result() == VisionStep::Result::corners) {
      report["corners"] = draw_corners(canvas, corners);
      found = fmt::format(", with {} corners", corners.count);
    } else {
      const Tensor starts = vision::positions(corners.points);
      const Tensor next = apply_steps(steps, io::read_image(arguments.next), device)["gray"];
      report["tracks"] =
          draw_tracks(canvas, starts,
                      vision::optical_flow(first["gray"], next, starts, last.flow(), {}, device));
      found =
          fmt::format(", with {} of {} corners followed", report["tracks"].size(), corners.count);
    }
    picture = canvas.picture();
  }
  io::write_image(arguments.output, picture);
  if (arguments.json) {
    print_json(report);
  } else {
    fmt::print("Wrote {}, {} wide and {} high{}.\n", printable(arguments.output),
               picture.shape()[1], picture.shape()[0], found);
  }
  return 0;
}

}  // namespace foveal::cli
