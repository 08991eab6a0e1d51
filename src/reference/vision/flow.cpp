#include <cfloat>

#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

struct Track {
  double x;
  double y;
  bool found = false;
  double error = 0;
};

class Follower {
 public:
  Follower(const vision::RefineFlow& op, const Call& call)
      : op_(op),
        previous_(call, 0, op.border, op.border_value),
        next_(call, 1, op.border, op.border_value) {}

  // Both are in this level's pixels.
  Track follow(const Track& from, Track to) const {
    if (!is_near_image(from)) return to;
    struct Place {
      double y, x, value, dy, dx;
    };
    std::vector<Place> window;
    double xx = 0;
    double xy = 0;
    double yy = 0;
    for_each_index({op_.window.height, op_.window.width}, [&](const Dims& at) {
      const double y = static_cast<double>(at[0]) - static_cast<double>(op_.window.height - 1) / 2;
      const double x = static_cast<double>(at[1]) - static_cast<double>(op_.window.width - 1) / 2;
      const Place& s = window.emplace_back(Place{y, x, previous_.bilinear(from.y + y, from.x + x),
                                                 scharr(from.y + y, from.x + x, 1, 0),
                                                 scharr(from.y + y, from.x + x, 0, 1)});
      xx += s.dx * s.dx;
      xy += s.dx * s.dy;
      yy += s.dy * s.dy;
    });
    const auto area = static_cast<double>(window.size());
    const double determinant = xx * yy - xy * xy;
    const double least = (xx + yy - std::hypot(xx - yy, 2 * xy)) / 2;
    if (least / area / 1024 < op_.min_eigenvalue || determinant < FLT_EPSILON * 0x1p20) return to;

    const auto difference = [&](const Place& s) {
      return next_.bilinear(to.y + s.y, to.x + s.x) - s.value;
    };
    std::array<double, 2> last = {HUGE_VAL, HUGE_VAL};
    for (int i = 0; i < op_.iterations && is_near_image(to); ++i) {
      double bx = 0;
      double by = 0;
      for (const Place& s : window) {
        bx += difference(s) * s.dx;
        by += difference(s) * s.dy;
      }
      const std::array step = {(xy * by - yy * bx) / determinant,
                               (xy * bx - xx * by) / determinant};
      const bool settled = std::hypot(step[0], step[1]) <= op_.epsilon;
      const bool swings =
          !settled && std::abs(step[0] + last[0]) < 0.01 && std::abs(step[1] + last[1]) < 0.01;
      to.x += swings ? step[0] / 2 : step[0];
      to.y += swings ? step[1] / 2 : step[1];
      if (settled || swings) break;
      last = step;
    }
    to.found = is_near_image(to);
    for (const Place& s : window) to.error += to.found ? std::abs(difference(s)) / area : 0;
    return to;
  }

 private:
  bool is_near_image(const Track& point) const {
    const auto near = [](double centre, int64_t window, int64_t side) {
      const double first = centre - static_cast<double>(window - 1) / 2;
      return first >= static_cast<double>(-window) && first < static_cast<double>(side);
    };
    return near(point.x, op_.window.width, next_.width) &&
           near(point.y, op_.window.height, next_.height);
  }

  // The slope along (down, across). It fades to 0 over the first pixel outside the image.
  double scharr(double y, double x, double down, double across) const {
    double sum = 0;
    for (const double side : {-1, 0, 1}) {
      const double row = y + side * across;
      const double column = x + side * down;
      sum += (side == 0 ? 10 : 3) * (previous_.bilinear(row + down, column + across) -
                                     previous_.bilinear(row - down, column - across));
    }
    const auto inside = [](double place, int64_t side) {
      return std::clamp(std::min(place + 1, static_cast<double>(side) - place), 0.0, 1.0);
    };
    return sum / 32 * inside(y, next_.height) * inside(x, next_.width);
  }

  const vision::RefineFlow& op_;
  Picture previous_;
  Picture next_;
};

void run_refine_flow(const vision::RefineFlow& op, const Call& call) {
  const Follower follower(op, call);
  const std::vector<double> points = call.read(2).values;
  std::vector<double> places = call.inputs()[3].present() ? call.read(3).values : points;
  std::vector<double> found;
  std::vector<double> errors;
  for (size_t i = 0; i < points.size(); i += 2) {
    const Track track = follower.follow({points[i] * op.scale, points[i + 1] * op.scale},
                                        {places[i] * op.scale, places[i + 1] * op.scale});
    places[i] = track.x / op.scale;
    places[i + 1] = track.y / op.scale;
    found.push_back(track.found ? 1 : 0);
    errors.push_back(track.error);
  }
  write_values(call, 0, places);
  write_values(call, 1, found);
  write_values(call, 2, errors);
}

}  // namespace

Implementations flow_references() { return {meaning<vision::RefineFlow, run_refine_flow>()}; }

}  // namespace foveal::reference
