#include "geometry/fitting.hpp"

#include <Eigen/Cholesky>

namespace foveal::geometry {

namespace {

// A triangle whose height is no more than this share of its sides counts as flat.
constexpr double flatness = 1e-6;

Pair operator-(const Pair& a, const Pair& b) {
  return {a.x - b.x, a.y - b.y, a.u - b.u, a.v - b.v};
}

// Twice the signed areas of a triangle of sources, and of their targets.
std::array<double, 2> signed_areas(const Pair& a, const Pair& b, const Pair& c) {
  const Pair p = b - a;
  const Pair q = c - a;
  return {p.x * q.y - p.y * q.x, p.u * q.v - p.v * q.u};
}

constexpr std::array<std::array<size_t, 3>, 4> triples = {
    {{0, 1, 2}, {0, 1, 3}, {0, 2, 3}, {1, 2, 3}}};

Pair mean_of(Pairs pairs) {
  Pair sum{};
  for (const Pair& p : pairs) sum = {sum.x + p.x, sum.y + p.y, sum.u + p.u, sum.v + p.v};
  const auto count = static_cast<double>(pairs.size());
  return {sum.x / count, sum.y / count, sum.u / count, sum.v / count};
}

// The 2×2 matrix, with the shift that takes the anchor's source to its target.
Matrix3 anchored(const std::array<double, 4>& m, const Pair& anchor) {
  return {m[0], m[1], anchor.u - m[0] * anchor.x - m[1] * anchor.y,
          m[2], m[3], anchor.v - m[2] * anchor.x - m[3] * anchor.y,
          0,    0,    1};
}

// Sums of products about the mean.
struct Scatter {
  Pair mean;
  double xx = 0, xy = 0, yy = 0;
  double ux = 0, uy = 0, vx = 0, vy = 0;
  // Of u² + v².
  double targets = 0;

  explicit Scatter(Pairs pairs) : mean(mean_of(pairs)) {
    for (const Pair& pair : pairs) {
      const auto [x, y, u, v] = pair - mean;
      xx += x * x;
      xy += x * y;
      yy += y * y;
      ux += u * x;
      uy += u * y;
      vx += v * x;
      vy += v * y;
      targets += u * u + v * v;
    }
  }
};

// The last entry becomes 1, unless the origin goes to infinity. Then the largest does.
Matrix3 with_unit_corner(Matrix3 m) {
  double largest = 0;
  for (const double entry : m) largest = std::max(largest, std::abs(entry));
  const double unit = std::abs(m[8]) > DBL_EPSILON * largest ? m[8] : largest;
  for (double& entry : m) entry /= unit;
  return m;
}

// Takes the projective basis to four points, of which the first is the origin.
Matrix3 from_basis(const std::array<double, 3>& x, const std::array<double, 3>& y) {
  const double b = x[2] * y[1] - y[2] * x[1];
  const double c = x[0] * y[2] - y[0] * x[2];
  const double a = x[0] * y[1] - y[0] * x[1] - b - c;
  return {0, b * x[0], c * x[1], 0, b * y[0], c * y[1], a, b, c};
}

// A homography between points that were moved to the anchor and scaled, for the points as they
// were.
Matrix3 denormalized(const Matrix3& m, const Pair& anchor, double source_scale,
                     double target_scale) {
  const Matrix3 before = anchored({source_scale, 0, 0, source_scale}, {anchor.x, anchor.y, 0, 0});
  const Matrix3 after = {1 / target_scale, 0, anchor.u, 0, 1 / target_scale, anchor.v, 0, 0, 1};
  return with_unit_corner(ops::matrix_product(after, ops::matrix_product(m, before)));
}

// A homography but for its last entry, which is 1.
using Parameters = Eigen::Matrix<double, 8, 1>;

// The normal equations for a step from `h`. At an h of 0 and `about_targets`, they are those of the
// direct linear transform.
class NormalEquations {
 public:
  NormalEquations(Pairs pairs, const Parameters& h, bool about_targets) {
    // With a = (x, y, 1) / w, the Jacobian's rows are (a, 0, −u·a) and (0, a, −v·a). So all its
    // blocks are sums of a·aᵀ, weighted by 1, −u, −v or u² + v².
    double blocks[6][4] = {};
    double slopes[3][3] = {};
    double cost = 0;
    for (const Pair& pair : pairs) {
      const double per_w = 1 / (h[6] * pair.x + h[7] * pair.y + 1);
      const double a[] = {pair.x * per_w, pair.y * per_w, per_w};
      const double reached_u = h[0] * a[0] + h[1] * a[1] + h[2] * a[2];
      const double reached_v = h[3] * a[0] + h[4] * a[1] + h[5] * a[2];
      const double u = about_targets ? pair.u : reached_u;
      const double v = about_targets ? pair.v : reached_v;
      const double du = pair.u - reached_u;
      const double dv = pair.v - reached_v;
      const double weights[] = {1, -u, -v, u * u + v * v};
      const double residuals[] = {du, dv, -u * du - v * dv};
      for (int i = 0; i < 3; ++i) {
        for (int j = 0; j <= i; ++j) {
          for (int k = 0; k < 4; ++k) blocks[packed(i, j)][k] += a[i] * a[j] * weights[k];
        }
        for (int k = 0; k < 3; ++k) slopes[k][i] += a[i] * residuals[k];
      }
      cost += du * du + dv * dv;
    }
    cost_ = cost;
    for (int i = 0; i < 8; ++i) {
      slope_[i] = slopes[i / 3][i % 3];
      for (int j = 0; j < 8; ++j) {
        const double* sums = blocks[packed(i % 3, j % 3)];
        const int low = std::min(i, j) / 3;
        const int high = std::max(i, j) / 3;
        curvature_(i, j) = high == 2 ? sums[1 + low] : low == high ? sums[0] : 0;
      }
    }
  }

  double cost() const { return cost_; }

  std::optional<Parameters> step(double damping) const {
    Eigen::Matrix<double, 8, 8> damped = curvature_;
    for (int i = 0; i < 8; ++i) damped(i, i) *= 1 + damping;
    const Eigen::LLT<Eigen::Matrix<double, 8, 8>> factors(damped);
    if (factors.info() != Eigen::Success) return std::nullopt;
    return factors.solve(slope_);
  }

 private:
  // The place in a symmetric matrix's lower triangle.
  static constexpr int packed(int i, int j) {
    return std::max(i, j) * (std::max(i, j) + 1) / 2 + std::min(i, j);
  }

  Eigen::Matrix<double, 8, 8> curvature_;
  Parameters slope_;
  double cost_;
};

Parameters levenberg_marquardt(Pairs pairs, Parameters h) {
  constexpr int max_steps = 20;
  // The points have a spread of 1.
  constexpr double negligible_step = 1e-9;
  NormalEquations here(pairs, h, false);
  double damping = 1e-6;
  for (int i = 0; i < max_steps; ++i) {
    const std::optional<Parameters> step = here.step(damping);
    if (!step || step->norm() < negligible_step) break;
    const NormalEquations there(pairs, h + *step, false);
    const bool is_better = there.cost() < here.cost();
    damping *= is_better ? 0.1 : 100;
    if (!is_better) continue;
    h += *step;
    here = there;
  }
  return h;
}

}  // namespace

bool has_collinear_triple(Pairs pairs) {
  return std::any_of(triples.begin(), triples.end(), [&](const auto& triple) {
    if (triple[2] >= pairs.size()) return false;
    const Pair p = pairs[triple[1]] - pairs[triple[0]];
    const Pair q = pairs[triple[2]] - pairs[triple[0]];
    const auto [source, target] = signed_areas({}, p, q);
    return !(std::abs(source) > flatness * (p.x * p.x + p.y * p.y + q.x * q.x + q.y * q.y) &&
             std::abs(target) > flatness * (p.u * p.u + p.v * p.v + q.u * q.u + q.v * q.v));
  });
}

bool is_folded(Pairs four) {
  const auto mirrored = std::count_if(triples.begin(), triples.end(), [&](const auto& triple) {
    const auto [source, target] = signed_areas(four[triple[0]], four[triple[1]], four[triple[2]]);
    return (source < 0) != (target < 0);
  });
  return mirrored != 0 && mirrored != std::ssize(triples);
}

Matrix3 solve_affine(Pairs three) {
  const Pair p = three[1] - three[0];
  const Pair q = three[2] - three[0];
  const double area = p.x * q.y - p.y * q.x;
  return anchored({(p.u * q.y - q.u * p.y) / area, (q.u * p.x - p.u * q.x) / area,
                   (p.v * q.y - q.v * p.y) / area, (q.v * p.x - p.v * q.x) / area},
                  three[0]);
}

Matrix3 solve_homography(Pairs four) {
  const Pair p = four[1] - four[0];
  const Pair q = four[2] - four[0];
  const Pair r = four[3] - four[0];
  const Matrix3 to_basis = ops::adjugate(from_basis({p.x, q.x, r.x}, {p.y, q.y, r.y}));
  return denormalized(ops::matrix_product(from_basis({p.u, q.u, r.u}, {p.v, q.v, r.v}), to_basis),
                      four[0], 1, 1);
}

std::optional<Matrix3> fit_similarity(Pairs pairs) {
  const Scatter s(pairs);
  const double cosine = (s.ux + s.vy) / (s.xx + s.yy);
  const double sine = (s.vx - s.uy) / (s.xx + s.yy);
  if (!std::isnormal(cosine * cosine + sine * sine)) return std::nullopt;
  return anchored({cosine, -sine, sine, cosine}, s.mean);
}

std::optional<Matrix3> fit_affine(Pairs pairs) {
  const Scatter s(pairs);
  const double determinant = s.xx * s.yy - s.xy * s.xy;
  if (!(determinant > flatness * flatness * s.xx * s.yy)) return std::nullopt;
  return anchored(
      {(s.ux * s.yy - s.uy * s.xy) / determinant, (s.uy * s.xx - s.ux * s.xy) / determinant,
       (s.vx * s.yy - s.vy * s.xy) / determinant, (s.vy * s.xx - s.vx * s.xy) / determinant},
      s.mean);
}

std::optional<Matrix3> fit_homography(Pairs pairs) {
  // Hartley's normalisation keeps the equations well conditioned.
  const Scatter s(pairs);
  const auto count = static_cast<double>(pairs.size());
  const double source_scale = std::sqrt(count / (s.xx + s.yy));
  const double target_scale = std::sqrt(count / s.targets);
  std::vector<Pair> normalized(pairs.size());
  std::transform(pairs.begin(), pairs.end(), normalized.begin(), [&](const Pair& pair) {
    const auto [x, y, u, v] = pair - s.mean;
    return Pair{x * source_scale, y * source_scale, u * target_scale, v * target_scale};
  });
  const std::optional<Parameters> linear =
      NormalEquations(normalized, Parameters::Zero(), true).step(0);
  if (!linear || !std::isfinite(linear->norm())) return std::nullopt;
  const Parameters h = levenberg_marquardt(normalized, *linear);
  return denormalized({h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7], 1}, s.mean, source_scale,
                      target_scale);
}

}  // namespace foveal::geometry
