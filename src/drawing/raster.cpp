#include "drawing/raster.hpp"

#include <algorithm>
#include <cmath>

namespace foveal::drawing {

namespace {

using vision::PixelPoint;

// Rows or columns, from `begin` up to, but without, `end`. It is empty if they are out of order.
struct Span {
  int64_t begin;
  int64_t end;
};

// The whole numbers from `low` to `high` that are indices below `size`.
Span indices_between(double low, double high, int64_t size) {
  const auto limit = static_cast<double>(size);
  // Conversion rounds down what is not negative.
  return {size - static_cast<int64_t>(std::clamp(limit - low, 0.0, limit)),
          static_cast<int64_t>(std::clamp(high + 1, 0.0, limit))};
}

Span rows_between(const Brush& brush, double a, double b, double margin = 0) {
  return indices_between(std::min(a, b) - margin, std::max(a, b) + margin, brush.height());
}

void fill_span(Brush& brush, int64_t y, Span columns) { brush.fill(y, columns.begin, columns.end); }

// Calls `visit` with the parts of `whole` to the left and to the right of `hole`.
template <class Visit>
void around_hole(Span whole, Span hole, const Visit& visit) {
  if (hole.begin >= hole.end) return visit(whole);
  visit(Span{whole.begin, hole.begin});
  visit(Span{hole.end, whole.end});
}

// `depth` is how far each pixel's centre lies within the shape's edge.
template <class AnyPen, class Depth>
void blend_span(AnyPen pen, int64_t y, Span columns, const Depth& depth) {
  for (int64_t x = columns.begin; x < columns.end; ++x) {
    const double cover = std::min(std::max(depth(static_cast<double>(x)) + 0.5, 0.0), 1.0);
    pen.mix(pen.at(y, x), pen.weight_of(static_cast<float>(cover)));
  }
}

// How many pixels a stroke covers on each side of its middle one.
double reach_of(int thickness) {
  const int pixels = thickness == 1 ? 0 : (thickness + 1) / 2;
  return pixels;
}

// Bresenham's line, from left to right. Offsets and strides count bytes.
struct LineWalk {
  LineWalk(const Raster& raster, PixelPoint a, PixelPoint b) {
    if (b.x < a.x) std::swap(a, b);
    const auto x = static_cast<int64_t>(a.x);
    const auto y = static_cast<int64_t>(a.y);
    const int64_t across = static_cast<int64_t>(b.x) - x;
    const int64_t down = static_cast<int64_t>(b.y) - y;
    const int64_t row_stride = down < 0 ? -raster.row_step : raster.row_step;
    const bool is_steep = std::abs(down) > across;
    offset = y * raster.row_step + x * raster.pixel_step;
    run = std::max(across, std::abs(down));
    rise = std::min(across, std::abs(down));
    major_stride = is_steep ? row_stride : raster.pixel_step;
    minor_stride = is_steep ? raster.pixel_step : row_stride;
    pixels = run + 1;
    error = 2 * rise - run - 1;
    if (x < 0 || x + across >= raster.width || std::min(y, y + down) < 0 ||
        std::max(y, y + down) >= raster.height) {
      const Span columns{-x, raster.width - x};
      const Span rows = down < 0 ? Span{y - raster.height + 1, y + 1} : Span{-y, raster.height - y};
      clip(is_steep ? rows : columns, is_steep ? columns : rows);
    }
  }

  // To the distances along each axis that lie in the image. After i steps, the line has risen by
  // (run - 1 + 2·rise·i) / (2·run), rounded down.
  [[gnu::noinline]] void clip(Span major, Span minor) {
    pixels = 0;
    if (run == 0 || minor.begin > rise || minor.end <= 0) return;
    const auto steps_to_rise = [&](int64_t height) {
      return (2 * run * height - run + 2 * rise) / (2 * rise);
    };
    const int64_t begin =
        std::max({major.begin, minor.begin > 0 ? steps_to_rise(minor.begin) : 0, int64_t{0}});
    const int64_t end = std::min(major.end, minor.end <= rise ? steps_to_rise(minor.end) : run + 1);
    if (begin >= end) return;
    const int64_t risen = (run - 1 + 2 * rise * begin) / (2 * run);
    pixels = end - begin;
    offset += begin * major_stride + risen * minor_stride;
    error += 2 * (rise * begin - run * risen);
  }

  int64_t offset;
  int64_t run;
  int64_t rise;
  int64_t major_stride;
  int64_t minor_stride;
  int64_t pixels;
  // It is negative unless the next step rises.
  int64_t error;
};

template <class AnyPen>
void thin_line(AnyPen pen, PixelPoint a, PixelPoint b) {
  const auto [offset, run, rise, major_stride, minor_stride, pixels, error] =
      LineWalk(pen.raster(), a, b);
  for (int64_t rest = pixels, at = offset, sum = error; rest > 0; --rest) {
    pen.set(pen.raster().origin + at);
    const int64_t stays = sum >> 63;
    at += major_stride + (minor_stride & ~stays);
    sum += 2 * (rise - run) + (2 * run & stays);
  }
}

// Wu's line: each step is shared between the two nearest pixels. A slanted one gets more ink, since
// its steps are longer.
template <class AnyPen>
void smooth_thin_line(AnyPen pen, PixelPoint a, PixelPoint b) {
  Raster raster = pen.raster();
  if (std::abs(b.y - a.y) > std::abs(b.x - a.x)) {
    a = {a.y, a.x};
    b = {b.y, b.x};
    std::swap(raster.height, raster.width);
    std::swap(raster.row_step, raster.pixel_step);
  }
  if (b.x < a.x) std::swap(a, b);
  const double slope = b.x > a.x ? (b.y - a.y) / (b.x - a.x) : 0;
  const double step_length = std::sqrt(1 + slope * slope);
  const Span columns = indices_between(a.x - 0.999, b.x + 0.999, raster.width);
  for (int64_t x = columns.begin; x < columns.end; ++x) {
    const double along = static_cast<double>(x) - a.x;
    // One more than the line's y, so that conversion rounds it down.
    const double below = a.y + along * slope + 1;
    const auto y = static_cast<int64_t>(below);
    if (below < 0 || y > raster.height) continue;
    const double ink = step_length * (1 + std::min({along, b.x - static_cast<double>(x), 0.0}));
    const double lower_ink = ink * (below - static_cast<double>(y));
    const auto blend = [&](int64_t row, double cover) {
      pen.mix(raster.origin + row * raster.row_step + x * raster.pixel_step,
              pen.weight_of(static_cast<float>(std::min(cover, 1.0))));
    };
    if (y > 0) blend(y - 1, ink - lower_ink);
    if (y < raster.height) blend(y, lower_ink);
  }
}

// The points whose distance from `origin`, in the direction of `unit`, is from `low` to `high`.
class Slab {
 public:
  Slab(PixelPoint origin, PixelPoint unit, double low, double high) : top_(origin.y) {
    // A level slab is tilted by a trace, which spares each row a special case.
    constexpr double least = 1e-18;
    const double inverse = 1 / (std::abs(unit.x) < least ? least : unit.x);
    const double margin = 1e-7;
    left_ = origin.x + (inverse > 0 ? low - margin : high + margin) * inverse;
    right_ = origin.x + (inverse > 0 ? high + margin : low - margin) * inverse;
    slope_ = -unit.y * inverse;
  }

  double left(double y) const { return left_ + (y - top_) * slope_; }
  double right(double y) const { return right_ + (y - top_) * slope_; }

 private:
  double top_;
  double left_;
  double right_;
  double slope_;
};

struct Segment {
  Segment(PixelPoint a, PixelPoint b)
      : start(a), length(std::sqrt((b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y))) {
    if (length > 0) unit = {(b.x - a.x) / length, (b.y - a.y) / length};
  }

  double distance(double x, double y) const {
    const double along = (x - start.x) * unit.x + (y - start.y) * unit.y;
    const double across = (y - start.y) * unit.x - (x - start.x) * unit.y;
    const double beyond = std::max(-along, along - length);
    return beyond > 0 ? std::sqrt(across * across + beyond * beyond) : std::abs(across);
  }

  PixelPoint start;
  double length;
  PixelPoint unit{1, 0};
};

// A rectangle about a segment.
class Band {
 public:
  Band(const Segment& segment, double half_width, double overhang)
      : along_(segment.start, segment.unit, -overhang, segment.length + overhang),
        across_(segment.start, {-segment.unit.y, segment.unit.x}, -half_width, half_width) {}

  Span columns(int64_t row, int64_t width) const {
    const auto y = static_cast<double>(row);
    return indices_between(std::max(along_.left(y), across_.left(y)),
                           std::min(along_.right(y), across_.right(y)), width);
  }

 private:
  Slab along_;
  Slab across_;
};

// Without its round ends.
void thick_line(Brush& brush, PixelPoint a, PixelPoint b, double reach) {
  if (a.y == b.y) return fill_box(brush, {a.x, a.y - reach}, {b.x, b.y + reach});
  if (a.x == b.x) return fill_box(brush, {a.x - reach, a.y}, {b.x + reach, b.y});
  const double half_width = reach + 0.5;
  const Band band(Segment(a, b), half_width, 0);
  const Span rows = rows_between(brush, a.y, b.y, half_width);
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    fill_span(brush, y, band.columns(y, brush.width()));
  }
}

void smooth_line(Brush& brush, PixelPoint a, PixelPoint b, double reach) {
  const Segment segment(a, b);
  const Band touched(segment, reach + 1, reach + 1);
  const Band solid(segment, reach, 0);
  const Span rows = rows_between(brush, a.y, b.y, reach + 1);
  brush.with_pen([&](auto pen) {
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      const Span middle = solid.columns(y, brush.width());
      fill_span(brush, y, middle);
      around_hole(touched.columns(y, brush.width()), middle, [&](Span edge) {
        blend_span(pen, y, edge, [&](double x) {
          return reach + 0.5 - segment.distance(x, static_cast<double>(y));
        });
      });
    }
  });
}

// The columns of a row that lie within `radius`.
Span chord(const Brush& brush, PixelPoint center, double radius, int64_t y) {
  const double height = std::abs(static_cast<double>(y) - center.y);
  if (height > radius) return {};
  const double half = std::sqrt((radius - height) * (radius + height));
  return indices_between(center.x - half, center.x + half, brush.width());
}

// A negative `inner` makes it a disc.
void fill_ring(Brush& brush, PixelPoint center, double inner, double outer) {
  const Span rows = rows_between(brush, center.y, center.y, outer);
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    around_hole(chord(brush, center, outer, y), chord(brush, center, inner, y),
                [&](Span part) { fill_span(brush, y, part); });
  }
}

// Likewise.
void smooth_ring(Brush& brush, PixelPoint center, double inner, double outer) {
  const bool is_disc = inner < 0;
  const Span rows = rows_between(brush, center.y, center.y, outer + 0.5);
  brush.with_pen([&](auto pen) {
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      const double height = static_cast<double>(y) - center.y;
      const Span middle = chord(brush, center, (is_disc ? outer : inner) - 0.5, y);
      if (is_disc) fill_span(brush, y, middle);
      around_hole(chord(brush, center, outer + 0.5, y), middle, [&](Span rim) {
        blend_span(pen, y, rim, [=](double x) {
          const double distance = std::sqrt((x - center.x) * (x - center.x) + height * height);
          return std::min(outer - distance, distance - inner);
        });
      });
    }
  });
}

// Calls `visit` with each pair of offsets in `range` that the midpoint circle has in one octant.
// `reach` gives the greater offset, or a bound on it, for the first.
template <class Visit>
void walk_octant(int64_t radius, Span range, int64_t reach, const Visit& visit) {
  for (int64_t offset = range.begin; offset < range.end; ++offset) {
    while (reach >= offset && reach * reach + offset * offset > radius * radius) --reach;
    if (reach < offset) return;
    visit(offset, reach);
  }
}

// How far from `center` the indices below `size` are.
Span distances_from(int64_t center, int64_t size) {
  return {std::max({int64_t{0}, -center, center - (size - 1)}),
          std::max(center + 1, size - center)};
}

void thin_circle(const Brush& brush, int64_t y, int64_t x, int64_t radius) {
  const int64_t height = brush.height();
  const int64_t width = brush.width();
  if (std::min({y, x, height - 1 - y, width - 1 - x}) >= radius) {
    return brush.with_pen([=](auto pen) {
      const auto mirror = [&](int64_t down, int64_t across) {
        pen.set(pen.at(y - down, x - across));
        pen.set(pen.at(y - down, x + across));
        pen.set(pen.at(y + down, x - across));
        pen.set(pen.at(y + down, x + across));
      };
      walk_octant(radius, {0, radius + 1}, radius, [&](int64_t offset, int64_t reach) {
        mirror(offset, reach);
        mirror(reach, offset);
      });
    });
  }
  // The sides have a pixel in each row, and the top and bottom one in each column.
  for (const bool by_rows : {true, false}) {
    const Span range = by_rows ? distances_from(y, height) : distances_from(x, width);
    if (range.begin > radius) continue;
    const double reach =
        std::sqrt(static_cast<double>(radius * radius - range.begin * range.begin));
    brush.with_pen([=](auto pen) {
      walk_octant(radius, range, static_cast<int64_t>(reach) + 1,
                  [&](int64_t down, int64_t across) {
                    if (!by_rows) std::swap(down, across);
                    for (const int64_t row : {y - down, y + down}) {
                      for (const int64_t column : {x - across, x + across}) {
                        if (row >= 0 && row < height && column >= 0 && column < width) {
                          pen.set(pen.at(row, column));
                        }
                      }
                    }
                  });
    });
  }
}

// A lone point is a line to itself, and two points have one line between them.
template <class Visit>
void for_each_side(std::span<const PixelPoint> path, bool closed, const Visit& visit) {
  const bool wraps = path.size() == 1 || (closed && path.size() > 2);
  for (size_t i = wraps ? 0 : 1; i < path.size(); ++i) {
    visit(i == 0 ? path.back() : path[i - 1], path[i]);
  }
}

// A side of a polygon. It has the row of its top and not that of its bottom, so that every row
// crosses an even number of them.
struct Edge {
  Span rows;
  PixelPoint top;
  double slope;
  double crossing = 0;
};

std::vector<Edge> edges_of(std::span<const Path> paths, int64_t height) {
  std::vector<Edge> edges;
  for (const Path& path : paths) {
    for (size_t i = 0, previous = path.size() - 1; i < path.size(); previous = i++) {
      const auto [top, bottom] = std::minmax(path[previous], path[i],
                                             [](PixelPoint a, PixelPoint b) { return a.y < b.y; });
      const Span rows{indices_between(top.y, top.y, height).begin,
                      indices_between(bottom.y, bottom.y, height).begin};
      if (rows.begin < rows.end) {
        edges.push_back({rows, top, (bottom.x - top.x) / (bottom.y - top.y)});
      }
    }
  }
  std::ranges::sort(edges, {}, [](const Edge& edge) { return edge.rows.begin; });
  return edges;
}

}  // namespace

void stroke_path(Brush& brush, std::span<const PixelPoint> path, bool closed,
                 vision::Stroke stroke) {
  const double reach = reach_of(stroke.thickness);
  if (reach > 0) {
    for_each_side(path, closed, [&](PixelPoint a, PixelPoint b) {
      stroke.antialias ? smooth_line(brush, a, b, reach) : thick_line(brush, a, b, reach);
    });
    for (size_t i = 0; i < path.size() && !stroke.antialias; ++i) {
      fill_ring(brush, path[i], -1, reach);
    }
    return;
  }
  brush.with_pen([&](auto pen) {
    for_each_side(path, closed, [&](PixelPoint a, PixelPoint b) {
      // Below this, single pixels are quicker than a copy.
      constexpr double long_run = 24;
      if (stroke.antialias) return smooth_thin_line(pen, a, b);
      std::abs(b.x - a.x) >= long_run&& a.y == b.y ? fill_box(brush, a, b) : thin_line(pen, a, b);
    });
  });
}

void fill_paths(Brush& brush, std::span<const Path> paths, bool antialias) {
  const std::vector<Edge> edges = edges_of(paths, brush.height());
  std::vector<Edge> active;
  auto next = edges.begin();
  for (int64_t y = 0; next != edges.end() || !active.empty(); ++y) {
    if (active.empty()) y = next->rows.begin;
    std::erase_if(active, [&](const Edge& edge) { return edge.rows.end == y; });
    for (; next != edges.end() && next->rows.begin == y; ++next) active.push_back(*next);
    for (Edge& edge : active) {
      edge.crossing = edge.top.x + (static_cast<double>(y) - edge.top.y) * edge.slope;
    }
    // Most rows keep the order of the one above.
    if (!std::ranges::is_sorted(active, {}, &Edge::crossing)) {
      std::ranges::sort(active, {}, &Edge::crossing);
    }
    for (size_t i = 1; i < active.size(); i += 2) {
      fill_span(brush, y,
                indices_between(active[i - 1].crossing, active[i].crossing, brush.width()));
    }
  }
  for (const Path& path : paths) stroke_path(brush, path, true, {.antialias = antialias});
}

void fill_box(Brush& brush, PixelPoint corner, PixelPoint opposite) {
  const Span rows = rows_between(brush, corner.y, opposite.y);
  const Span columns = indices_between(std::min(corner.x, opposite.x),
                                       std::max(corner.x, opposite.x), brush.width());
  for (int64_t y = rows.begin; y < rows.end; ++y) fill_span(brush, y, columns);
}

void stroke_circle(Brush& brush, PixelPoint center, double radius, vision::Stroke stroke) {
  const bool is_filled = stroke.thickness == vision::filled;
  const double half_width = (is_filled ? 0 : reach_of(stroke.thickness)) + 0.5;
  if (stroke.antialias) {
    smooth_ring(brush, center, is_filled ? -1 : radius - half_width, radius + half_width);
  } else if (is_filled) {
    fill_ring(brush, center, -1, radius);
  } else if (stroke.thickness > 1) {
    fill_ring(brush, center, radius - half_width, radius + half_width);
  } else {
    thin_circle(brush, static_cast<int64_t>(center.y), static_cast<int64_t>(center.x),
                static_cast<int64_t>(radius));
  }
}

}  // namespace foveal::drawing
