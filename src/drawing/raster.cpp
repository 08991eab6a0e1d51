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
template <class Depth>
void blend_span(Brush& brush, int64_t y, Span columns, const Depth& depth) {
  for (int64_t x = columns.begin; x < columns.end; ++x) {
    const double cover = std::clamp(depth(static_cast<double>(x)) + 0.5, 0.0, 1.0);
    brush.blend(y, x, static_cast<int>(cover * full_cover));
  }
}

// How many pixels a stroke covers on each side of its middle one.
double reach_of(int thickness) {
  const int pixels = thickness == 1 ? 0 : (thickness + 1) / 2;
  return pixels;
}

// Bresenham's line from left to right, begun where it enters the image's rows or columns.
template <bool IsSteep>
void plot_line(Brush& brush, PixelPoint left, PixelPoint right) {
  const auto major = [](PixelPoint p) { return static_cast<int64_t>(IsSteep ? p.y : p.x); };
  const auto minor = [](PixelPoint p) { return static_cast<int64_t>(IsSteep ? p.x : p.y); };
  const int64_t major_size = IsSteep ? brush.height() : brush.width();
  const int64_t minor_size = IsSteep ? brush.width() : brush.height();
  const int64_t run = std::max<int64_t>(std::abs(major(right) - major(left)), 1);
  const int64_t rise = std::abs(minor(right) - minor(left));
  const int64_t major_step = major(right) < major(left) ? -1 : 1;
  const int64_t minor_step = minor(right) < minor(left) ? -1 : 1;

  const int64_t skipped =
      std::max<int64_t>(major_step > 0 ? -major(left) : major(left) - (major_size - 1), 0);
  int64_t along = major(left) + skipped * major_step;
  const int64_t last =
      major_step > 0 ? std::min(major(right), major_size - 1) : std::max<int64_t>(major(right), 0);
  int64_t across = minor(left);
  int64_t error = run - 1;
  if (skipped > 0) {
    error += 2 * rise * skipped;
    across += error / (2 * run) * minor_step;
    error %= 2 * run;
  }
  for (int64_t rest = (last - along) * major_step; rest >= 0; --rest, along += major_step) {
    if (across >= 0 && across < minor_size)
      brush.plot(IsSteep ? along : across, IsSteep ? across : along);
    error += 2 * rise;
    const int64_t carry = error >= 2 * run ? -1 : 0;
    error -= 2 * run & carry;
    across += minor_step & carry;
  }
}

void thin_line(Brush& brush, PixelPoint a, PixelPoint b) {
  if (b.x < a.x) std::swap(a, b);
  // Below this, single pixels are quicker than a copy.
  constexpr double long_run = 8;
  if (a.y == b.y && b.x - a.x >= long_run) return fill_box(brush, a, b);
  std::abs(b.y - a.y) > b.x - a.x ? plot_line<true>(brush, a, b) : plot_line<false>(brush, a, b);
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
  const Segment segment(a, b);
  // With the pixels that thin lines along its sides would have.
  const double half_width =
      reach + std::max(std::abs(segment.unit.x), std::abs(segment.unit.y)) / 2;
  const Band band(segment, half_width, 0);
  const Span rows = rows_between(brush, a.y, b.y, half_width);
  for (int64_t y = rows.begin; y < rows.end; ++y)
    fill_span(brush, y, band.columns(y, brush.width()));
}

void smooth_line(Brush& brush, PixelPoint a, PixelPoint b, double reach) {
  const Segment segment(a, b);
  const Band touched(segment, reach + 1, reach + 1);
  const Band solid(segment, reach, 0);
  const Span rows = rows_between(brush, a.y, b.y, reach + 1);
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    const Span middle = reach > 0 ? solid.columns(y, brush.width()) : Span{};
    if (reach > 0) fill_span(brush, y, middle);
    around_hole(touched.columns(y, brush.width()), middle, [&](Span edge) {
      blend_span(brush, y, edge, [&](double x) {
        return reach + 0.5 - segment.distance(x, static_cast<double>(y));
      });
    });
  }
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
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    const double height = static_cast<double>(y) - center.y;
    const Span middle = chord(brush, center, (is_disc ? outer : inner) - 0.5, y);
    if (is_disc) fill_span(brush, y, middle);
    around_hole(chord(brush, center, outer + 0.5, y), middle, [&](Span rim) {
      blend_span(brush, y, rim, [&](double x) {
        const double distance = std::sqrt((x - center.x) * (x - center.x) + height * height);
        return std::min(outer - distance, distance - inner);
      });
    });
  }
}

// The two quarters of the midpoint circle that have one pixel in each row, or in each column.
template <bool ByRows>
void plot_arcs(Brush& brush, PixelPoint center, int64_t radius) {
  const auto middle = static_cast<int64_t>(ByRows ? center.y : center.x);
  const auto axis = static_cast<int64_t>(ByRows ? center.x : center.y);
  const int64_t size = ByRows ? brush.height() : brush.width();
  const int64_t other_size = ByRows ? brush.width() : brush.height();
  const int64_t nearest = std::max({int64_t{0}, -middle, middle - (size - 1)});
  const int64_t farthest = std::max(middle, size - 1 - middle);
  if (nearest > radius) return;
  int64_t reach =
      static_cast<int64_t>(std::sqrt(static_cast<double>(radius * radius - nearest * nearest))) + 1;
  for (int64_t offset = nearest; offset <= farthest; ++offset) {
    while (reach >= offset && reach * reach + offset * offset > radius * radius) --reach;
    if (reach < offset) break;
    const auto plot = [&](int64_t along, int64_t across) {
      if (along < 0 || along >= size || across < 0 || across >= other_size) return;
      brush.plot(ByRows ? along : across, ByRows ? across : along);
    };
    plot(middle - offset, axis - reach);
    plot(middle - offset, axis + reach);
    plot(middle + offset, axis - reach);
    plot(middle + offset, axis + reach);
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
      if (rows.begin < rows.end)
        edges.push_back({rows, top, (bottom.x - top.x) / (bottom.y - top.y)});
    }
  }
  std::ranges::sort(edges, {}, [](const Edge& edge) { return edge.rows.begin; });
  return edges;
}

}  // namespace

void stroke_path(Brush& brush, std::span<const PixelPoint> path, bool closed,
                 vision::Stroke stroke) {
  const double reach = reach_of(stroke.thickness);
  for (size_t i = 0; i < path.size(); ++i) {
    if (reach > 0 && !stroke.antialias) fill_ring(brush, path[i], -1, reach);
    // A lone point is a line to itself, and two points have one line between them.
    if (i == 0 && path.size() > 1 && (!closed || path.size() == 2)) continue;
    const PixelPoint previous = i == 0 ? path.back() : path[i - 1];
    if (stroke.antialias) {
      smooth_line(brush, previous, path[i], reach);
    } else if (reach > 0) {
      thick_line(brush, previous, path[i], reach);
    } else {
      thin_line(brush, previous, path[i]);
    }
  }
}

void fill_paths(Brush& brush, std::span<const Path> paths, bool antialias) {
  const std::vector<Edge> edges = edges_of(paths, brush.height());
  std::vector<Edge> active;
  auto next = edges.begin();
  for (int64_t y = 0; next != edges.end() || !active.empty(); ++y) {
    if (active.empty()) y = next->rows.begin;
    std::erase_if(active, [&](const Edge& edge) { return edge.rows.end == y; });
    for (; next != edges.end() && next->rows.begin == y; ++next) active.push_back(*next);
    for (Edge& edge : active)
      edge.crossing = edge.top.x + (static_cast<double>(y) - edge.top.y) * edge.slope;
    // Most rows keep the order of the one above.
    if (!std::ranges::is_sorted(active, {}, &Edge::crossing))
      std::ranges::sort(active, {}, &Edge::crossing);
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
    plot_arcs<true>(brush, center, static_cast<int64_t>(radius));
    plot_arcs<false>(brush, center, static_cast<int64_t>(radius));
  }
}

}  // namespace foveal::drawing
