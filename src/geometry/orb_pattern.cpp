// Random tests often tell the same thing twice. So each is the best of a few: the one that is least
// correlated with those before it, in a model of a blurred photo.

#include "geometry/orb_pattern.hpp"

#include <cmath>
#include <vector>

#include "geometry/split_mix.hpp"

namespace foveal::geometry {

namespace {

constexpr uint64_t pattern_seed = 1;
// More would favour short tests, which noise flips.
constexpr int candidates_per_test = 6;
constexpr int least_test_length = 3;

struct Offset {
  int x;
  int y;
};

struct PixelTest {
  Offset first;
  Offset second;
};

int squared_distance(Offset a, Offset b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

Offset random_offset(SplitMix& random) {
  constexpr int radius = OrbPattern::radius;
  const auto coordinate = [&] { return static_cast<int>(random.below(2 * radius + 1)) - radius; };
  while (true) {
    const Offset offset{coordinate(), coordinate()};
    if (squared_distance(offset, {}) <= radius * radius) return offset;
  }
}

PixelTest random_test(SplitMix& random) {
  while (true) {
    const PixelTest test{random_offset(random), random_offset(random)};
    if (squared_distance(test.first, test.second) >= least_test_length * least_test_length) {
      return test;
    }
  }
}

// The variance of two pixels' difference grows with their distance, and within the blur's reach
// with its square.
class Variogram {
 public:
  Variogram() {
    constexpr double blur = 3;
    for (size_t i = 0; i < by_square_.size(); ++i) {
      by_square_[i] = std::sqrt(static_cast<double>(i) + blur * blur) - blur;
    }
  }

  double squared_correlation(const PixelTest& a, const PixelTest& b) const {
    const double covariance = between(a.first, b.second) + between(a.second, b.first) -
                              between(a.first, b.first) - between(a.second, b.second);
    return covariance * covariance / (4 * between(a.first, a.second) * between(b.first, b.second));
  }

 private:
  double between(Offset a, Offset b) const { return by_square_[squared_distance(a, b)]; }

  std::array<double, 4 * OrbPattern::radius * OrbPattern::radius + 1> by_square_;
};

}  // namespace

OrbPattern make_orb_pattern() {
  const Variogram variogram;
  SplitMix random(pattern_seed);
  std::vector<PixelTest> chosen;
  while (chosen.size() < OrbPattern::tests) {
    PixelTest best{};
    double least = HUGE_VAL;
    for (int i = 0; i < candidates_per_test; ++i) {
      const PixelTest candidate = random_test(random);
      // Fourth powers, so that one near twin outweighs many distant relatives.
      double redundancy = 0;
      for (const PixelTest& other : chosen) {
        const double square = variogram.squared_correlation(candidate, other);
        redundancy += square * square;
      }
      if (redundancy >= least) continue;
      best = candidate;
      least = redundancy;
    }
    chosen.push_back(best);
  }
  OrbPattern pattern{};
  for (size_t i = 0; i < pattern.x.size(); ++i) {
    const Offset offset = i % 2 == 0 ? chosen[i / 2].first : chosen[i / 2].second;
    pattern.x[i] = static_cast<float>(offset.x);
    pattern.y[i] = static_cast<float>(offset.y);
  }
  return pattern;
}

}  // namespace foveal::geometry
