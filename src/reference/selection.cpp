#include "foveal/ops/selection.hpp"

#include <map>
#include <numeric>

#include "reference/boxes.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

void run_top_k(const TopK& op, const Call& call) {
  const ExactArray x = call.read<Exact>(0);
  const int axis = resolve_axis(op.axis, x.shape.size());
  ExactArray values(call.output_shape());
  ExactArray indices(call.output_shape());
  Shape lines = x.shape;
  lines[axis] = 1;
  for_each_index(lines, [&](Dims index) {
    std::vector<std::pair<Exact, int64_t>> line;
    for (index[axis] = 0; index[axis] < x.shape[axis]; ++index[axis]) {
      line.emplace_back(x[index], index[axis]);
    }
    const auto below = [](Exact a, Exact b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
    std::stable_sort(line.begin(), line.end(), [&](const auto& a, const auto& b) {
      return op.largest ? below(b.first, a.first) : below(a.first, b.first);
    });
    for (index[axis] = 0; index[axis] < op.k; ++index[axis]) {
      std::tie(values[index], indices[index]) = line[index[axis]];
    }
  });
  call.write(values, 0);
  call.write(indices, 1);
}

void write_count(const Call& call, size_t output, size_t count) {
  Array counts(Shape{1});
  counts.values[0] = static_cast<double>(count);
  call.write(counts, output);
}

void run_nonzero(const NonZero& /*op*/, const Call& call) {
  const ExactArray x = call.read<Exact>(0);
  Array rows(call.output_shape());
  size_t count = 0;
  for_each_index(x.shape, [&](const Dims& index) {
    if (x[index] != 0) {
      std::copy(index.begin(), index.end(),
                rows.values.begin() + static_cast<int64_t>(count++) * index.size());
    }
  });
  call.write(rows);
  write_count(call, 1, count);
}

struct Candidate {
  // Its image, class and number.
  std::array<int64_t, 3> place;
  double score;
  Box box;
};

std::vector<Candidate> survivors_of(const Nms& op, std::vector<Candidate> left) {
  std::vector<Candidate> kept;
  float threshold = op.iou_threshold;
  while (!left.empty() && (op.class_capacity == 0 || std::ssize(kept) < op.class_capacity)) {
    const auto best =
        std::max_element(left.begin(), left.end(),
                         [](const Candidate& a, const Candidate& b) { return a.score < b.score; });
    const Candidate taken = *best;
    left.erase(best);
    const auto hides = [&](const Candidate& other) {
      return intersection_over_union(other.box, taken.box) > threshold;
    };
    if (taken.score <= op.score_threshold ||
        (op.kind == Suppression::hard && std::any_of(kept.begin(), kept.end(), hides))) {
      continue;
    }
    kept.push_back(taken);
    for (Candidate& other : left) {
      const double overlap = intersection_over_union(other.box, taken.box);
      if (op.kind == Suppression::linear && overlap > threshold) other.score *= 1 - overlap;
      if (op.kind == Suppression::gaussian && overlap > 0) {
        other.score *= std::exp(-overlap * overlap / op.sigma);
      }
    }
    if (threshold > 0.5f) threshold *= op.eta;
  }
  return kept;
}

void run_nms(const Nms& op, const Call& call) {
  const Array boxes = call.read(0);
  const Array scores = call.read(1);
  const Array labels = call.read(2);
  const bool plain = scores.shape.size() == 1;
  const Shape sizes = plain ? Shape{1, 1, scores.shape[0]} : scores.shape;
  std::vector<Candidate> all;
  for (int64_t image = 0; image < sizes[0]; ++image) {
    std::map<double, std::vector<Candidate>> groups;
    for_each_index(sizes.slice(1, 3), [&](const Dims& index) {
      Candidate candidate{{image, index[0], index[1]}, scores[{image, index[0], index[1]}]};
      const auto corner = [&](int i) {
        return boxes.shape.size() == 4 ? boxes[{image, index[0], index[1], i}]
                                       : boxes[{image, index[1], i}];
      };
      Box& box = candidate.box;
      for (int i = 0; i < 2; ++i) {
        box[i] = std::min(corner(i), corner(i + 2));
        box[i + 2] = std::max(corner(i), corner(i + 2)) + (op.plus_one ? 1 : 0);
      }
      if (candidate.score > op.score_threshold &&
          !(std::min(box[2] - box[0], box[3] - box[1]) < op.min_size)) {
        groups[labels.present() ? labels[{index[1]}] : static_cast<double>(index[0])].push_back(
            candidate);
      }
    });
    std::vector<Candidate> kept;
    for (const auto& group : groups) {
      std::ranges::copy(survivors_of(op, group.second), std::back_inserter(kept));
    }
    std::sort(kept.begin(), kept.end(), [](const Candidate& a, const Candidate& b) {
      return std::pair(-a.score, a.place) < std::pair(-b.score, b.place);
    });
    if (op.capacity > 0) kept.resize(std::min(std::ssize(kept), op.capacity));
    std::stable_sort(kept.begin(), kept.end(), [](const Candidate& a, const Candidate& b) {
      return a.place[1] < b.place[1];
    });
    all.insert(all.end(), kept.begin(), kept.end());
  }
  Array indices(call.output_shape(0));
  Array kept_scores(call.output_shape(1));
  auto next = indices.values.begin();
  for (size_t i = 0; i < all.size(); ++i) {
    next = std::copy(all[i].place.begin() + (plain ? 2 : 0), all[i].place.end(), next);
    kept_scores.values[i] = all[i].score;
  }
  call.write(indices, 0);
  call.write(kept_scores, 1);
  write_count(call, 2, all.size());
}

}  // namespace

Implementations selection_references() {
  return {meaning<TopK, run_top_k>(), meaning<NonZero, run_nonzero>(), meaning<Nms, run_nms>()};
}

}  // namespace foveal::reference
