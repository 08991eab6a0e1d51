// Finds the sample that most pairs agree with, and then refits to its inliers until they stay the
// same.

#include "foveal/vision/matrices.hpp"
#include "geometry/fitting.hpp"
#include "geometry/split_mix.hpp"
#include "ops/vision/image.hpp"

namespace foveal::geometry {

namespace {

struct MatrixFamily {
  std::string_view function;
  int64_t sample_size;
  // None for a degenerate sample.
  std::optional<Matrix3> (*solve)(Pairs);
  std::optional<Matrix3> (*fit)(Pairs);
  std::string_view degeneracy;
};

constexpr int64_t largest_sample = 4;

constexpr MatrixFamily similarities = {"vision.find_similarity", 2, fit_similarity, fit_similarity,
                                       "the source points, or the target points, coincide"};
constexpr MatrixFamily affine_maps = {
    "vision.find_affine", 3,
    [](Pairs sample) {
      return has_collinear_triple(sample) ? std::nullopt : std::optional(solve_affine(sample));
    },
    fit_affine, "the source points, or the target points, lie on one line"};
constexpr MatrixFamily homographies = {
    "vision.find_homography", 4,
    [](Pairs sample) {
      return is_folded(sample) || has_collinear_triple(sample)
                 ? std::nullopt
                 : std::optional(solve_homography(sample));
    },
    fit_homography, "in each four, three lie on one line or the targets are in another order"};

// How far a source lands from its target, times w. That spares the test for an inlier a division.
template <bool IsAffine = false>
std::array<double, 3> residual_of(const Matrix3& m, const Pair& p) {
  const double w = IsAffine ? 1 : m[6] * p.x + m[7] * p.y + m[8];
  return {m[0] * p.x + m[1] * p.y + m[2] - p.u * w, m[3] * p.x + m[4] * p.y + m[5] - p.v * w, w};
}

double squared_error(const Matrix3& m, Pairs pairs) {
  double sum = 0;
  for (const Pair& pair : pairs) {
    const auto [du, dv, w] = residual_of(m, pair);
    sum += (du * du + dv * dv) / (w * w);
  }
  return sum;
}

class Consensus {
 public:
  Consensus(const MatrixFamily& family, std::vector<Pair> pairs, const vision::Ransac& options)
      : family_(family), pairs_(std::move(pairs)), options_(options), random_(options.seed) {
    expect(options.threshold > 0, "threshold", "above 0", options.threshold);
    ops::expect_between(options.iterations, 1, HUGE_VAL, "iterations");
    ops::expect_between(options.confidence, 0, 1, "confidence");
    if (count() < family.sample_size) {
      invalid("expected at least {} pairs of points, got {}", family.sample_size, count());
    }
  }

  Matrix3 best_sample() {
    // Degenerate samples are not counted, so they need a limit of their own.
    constexpr int64_t max_degenerate_run = 10000;
    std::optional<Matrix3> best;
    int64_t most = -1;
    double needed = options_.iterations;
    for (int64_t tried = 0, run = 0;
         static_cast<double>(tried) < needed && run < max_degenerate_run;) {
      const std::optional<Matrix3> matrix = next_sample();
      run = matrix ? 0 : run + 1;
      if (!matrix) continue;
      ++tried;
      const int64_t inliers = count_inliers(*matrix, most);
      if (inliers <= most) continue;
      best = matrix;
      most = inliers;
      needed = std::min(needed, samples_needed(inliers));
    }
    if (!best) invalid("the points are degenerate: {}", family_.degeneracy);
    return *best;
  }

  vision::RansacFit<Matrix3> refined(const Matrix3& start) const {
    constexpr int max_rounds = 10;
    vision::RansacFit<Matrix3> fit{start, Tensor({DataType::boolean, {count()}})};
    bool* const mask = fit.inliers.data<bool>();
    std::fill_n(mask, count(), false);
    std::vector<Pair> inliers;
    inliers.reserve(count());
    for (int round = 0; select(fit.matrix, mask, inliers) && round < max_rounds; ++round) {
      const bool has_spare = std::ssize(inliers) > family_.sample_size;
      const std::optional<Matrix3> better = has_spare ? family_.fit(inliers) : std::nullopt;
      // A homography's fit can end in a minimum that is only local.
      if (!better || !(squared_error(*better, inliers) <= squared_error(fit.matrix, inliers))) {
        break;
      }
      fit.matrix = *better;
    }
    return fit;
  }

 private:
  int64_t count() const { return std::ssize(pairs_); }

  std::optional<Matrix3> next_sample() {
    std::array<int64_t, largest_sample> chosen{};
    std::array<Pair, largest_sample> sample{};
    for (int64_t i = 0; i < family_.sample_size;) {
      chosen[i] = random_.below(count());
      sample[i] = pairs_[chosen[i]];
      if (std::count(chosen.begin(), chosen.begin() + i, chosen[i]) == 0) ++i;
    }
    return family_.solve(Pairs(sample).first(family_.sample_size));
  }

  template <bool IsAffine = false>
  bool is_inlier(const Matrix3& m, const Pair& p) const {
    const auto [du, dv, w] = residual_of<IsAffine>(m, p);
    const double allowed = options_.threshold * w;
    return du * du + dv * dv <= allowed * allowed;
  }

  // It gives up once there cannot be more than `rival`.
  int64_t count_inliers(const Matrix3& m, int64_t rival) const {
    constexpr int64_t block = 32;
    const bool is_affine = m[6] == 0 && m[7] == 0 && m[8] == 1;
    int64_t inliers = 0;
    for (int64_t i = 0; i < count() && inliers + count() - i > rival; i += block) {
      const Pairs part = Pairs(pairs_).subspan(i, std::min(block, count() - i));
      for (const Pair& pair : part) {
        inliers += is_affine ? is_inlier<true>(m, pair) : is_inlier(m, pair);
      }
    }
    return inliers;
  }

  double samples_needed(int64_t inliers) const {
    if (inliers == count()) return 0;
    if (inliers < family_.sample_size) return HUGE_VAL;
    // That a sample has no outlier.
    double chance = 1;
    for (int64_t i = 0; i < family_.sample_size; ++i) {
      chance *= static_cast<double>(inliers - i) / static_cast<double>(count() - i);
    }
    return std::log1p(-options_.confidence) / std::log1p(-chance);
  }

  // Returns whether the mask has changed.
  bool select(const Matrix3& m, bool* mask, std::vector<Pair>& inliers) const {
    inliers.resize(count());
    int64_t found = 0;
    int64_t changes = 0;
    for (int64_t i = 0; i < count(); ++i) {
      const bool agrees = is_inlier(m, pairs_[i]);
      changes += std::exchange(mask[i], agrees) != agrees;
      inliers[found] = pairs_[i];
      found += agrees;
    }
    inliers.resize(found);
    return changes > 0;
  }

  const MatrixFamily& family_;
  std::vector<Pair> pairs_;
  vision::Ransac options_;
  SplitMix random_;
};

vision::RansacFit<Matrix3> find_matrix(const MatrixFamily& family, const vision::PointList& source,
                                       const vision::PointList& target,
                                       const vision::Ransac& options) {
  return in_context(family.function, [&] {
    Consensus consensus(family, pairs_of(source, target), options);
    return consensus.refined(consensus.best_sample());
  });
}

vision::RansacFit<vision::AffineMatrix> as_affine(const vision::RansacFit<Matrix3>& fit) {
  return {affine_part(fit.matrix), fit.inliers};
}

}  // namespace

}  // namespace foveal::geometry

namespace foveal::vision {

RansacFit<AffineMatrix> find_similarity(const PointList& source_points,
                                        const PointList& target_points, const Ransac& options) {
  return geometry::as_affine(
      geometry::find_matrix(geometry::similarities, source_points, target_points, options));
}

RansacFit<AffineMatrix> find_affine(const PointList& source_points, const PointList& target_points,
                                    const Ransac& options) {
  return geometry::as_affine(
      geometry::find_matrix(geometry::affine_maps, source_points, target_points, options));
}

RansacFit<PerspectiveMatrix> find_homography(const PointList& source_points,
                                             const PointList& target_points,
                                             const Ransac& options) {
  return geometry::find_matrix(geometry::homographies, source_points, target_points, options);
}

}  // namespace foveal::vision
