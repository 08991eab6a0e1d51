#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

// The values of a window, channel by channel.
std::vector<double> window_values(const Picture& image, int64_t top, int64_t left,
                                  const Picture& pattern, bool without_means) {
  std::vector<double> values;
  const int64_t area = pattern.height * pattern.width;
  for (int64_t c = 0; c < image.channels; ++c) {
    double sum = 0;
    for (int64_t i = 0; i < area; ++i) {
      sum += values.emplace_back(image(top + i / pattern.width, left + i % pattern.width, c));
    }
    for (int64_t i = 0; without_means && i < area; ++i) {
      values[c * area + i] -= sum / static_cast<double>(area);
    }
  }
  return values;
}

void run_match_template(const vision::MatchTemplate& op, const Call& call) {
  using enum vision::MatchScore;
  const Picture image(call, 0);
  const Picture pattern(call, 1);
  const std::vector<double> p = window_values(pattern, 0, 0, pattern, op.score >= covariance);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t /*channel*/) {
    const std::vector<double> w = window_values(image, y, x, pattern, op.score >= covariance);
    double sum = 0;
    std::array<double, 2> squares{};
    for (size_t i = 0; i < p.size(); ++i) {
      sum += op.score < correlation ? (p[i] - w[i]) * (p[i] - w[i]) : p[i] * w[i];
      squares = {squares[0] + p[i] * p[i], squares[1] + w[i] * w[i]};
    }
    if (op.score == squared_difference || op.score == correlation || op.score == covariance) {
      return sum;
    }
    const double lengths = std::sqrt(squares[0] * squares[1]);
    if (lengths > 0) return std::min(sum / lengths, 1.0);
    // As in OpenCV, a flat pattern is alike everywhere.
    return op.score < correlation || (op.score == normalized_covariance && squares[0] == 0) ? 1.0
                                                                                            : 0.0;
  });
}

}  // namespace

Implementations template_references() {
  return {meaning<vision::MatchTemplate, run_match_template>()};
}

}  // namespace foveal::reference
