#include <cmath>

#include "cpu/families.hpp"
#include "cpu/kernels/boxes.hpp"
#include "cpu/kernels/scan.hpp"
#include "foveal/ops/detection.hpp"

namespace foveal::cpu {

namespace {

// Scores are scanned first, and only the few candidates are decoded. A candidate is the position
// of its score: prior × classes + class.
class DetectionOutputKernel final : public Kernel {
 public:
  explicit DetectionOutputKernel(Request& request)
      : op_(request.options<DetectionOutput>()),
        scan_(kernels_for<ScanKernels>(request)),
        boxes_(kernels_for<BoxKernels>(request)),
        batch_(request.inputs[1].shape[0]),
        priors_(request.inputs[1].shape[1]),
        classes_(request.inputs[1].shape[2]),
        shares_offsets_(request.inputs[0].rank() == 3),
        candidates_(reserve<int64_t>(priors_ * classes_, workers_of(request))),
        kept_boxes_(reserve<float>(4 * op_.capacity, workers_of(request))) {
    for (Argument& input : request.inputs) want_dense(input);
    for (Argument& output : request.outputs) want_dense(output);
  }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, batch_, static_cast<double>(priors_ * classes_),
                 [&](Window images, int worker) {
                   for (int64_t image = images.begin; image < images.end; ++image) {
                     detect(context, image, worker);
                   }
                 });
  }

 private:
  std::array<float, 4> decode(const RunContext& context, int64_t image, int64_t candidate) const {
    const int64_t position = image * priors_ * classes_ + candidate;
    const float* offset =
        context.input<float>(0) + (shares_offsets_ ? position / classes_ : position) * 4;
    const float* prior = context.input<float>(2) + candidate / classes_ * 4;
    static constexpr std::array<float, 4> ones = {1, 1, 1, 1};
    const float* variance = op_.variances_applied ? ones.data() : prior + priors_ * 4;
    std::array<float, 4> box{};
    for (int axis = 0; axis < 2; ++axis) {
      const float side = prior[axis + 2] - prior[axis];
      if (op_.coding != BoxCoding::center_size) {
        for (const int i : {axis, axis + 2}) {
          box[i] =
              prior[i] + variance[i] * offset[i] * (op_.coding == BoxCoding::corner ? 1 : side);
        }
        continue;
      }
      const float centre =
          (prior[axis] + prior[axis + 2]) / 2 + variance[axis] * offset[axis] * side;
      const float half = std::exp(variance[axis + 2] * offset[axis + 2]) * side / 2;
      box[axis] = centre - half;
      box[axis + 2] = centre + half;
    }
    return box;
  }

  // Moves those of one class's sorted candidates that survive to `kept`, and returns their end.
  int64_t* suppress(const RunContext& context, int64_t image, std::span<const int64_t> candidates,
                    int64_t* kept, int worker) const {
    BoxColumns others{};
    for (int i = 0; i < 4; ++i) {
      others.corner[i] = kept_boxes_.in(context, worker) + i * op_.capacity;
    }
    if (op_.top_k > 0 && std::ssize(candidates) > op_.top_k) {
      candidates = candidates.first(op_.top_k);
    }
    float threshold = op_.iou_threshold;
    for (const int64_t candidate : candidates) {
      if (others.count == op_.capacity ||
          (others.count == op_.class_capacity && others.count > 0)) {
        break;
      }
      const std::array<float, 4> box = decode(context, image, candidate);
      if (boxes_.overlaps_any(box.data(), others, threshold)) continue;
      append(others, box.data());
      if (threshold > 0.5f) threshold *= op_.eta;
      *kept++ = candidate;
    }
    return kept;
  }

  void detect(const RunContext& context, int64_t image, int worker) const {
    const float* scores = context.input<float>(1) + image * priors_ * classes_;
    int64_t* begin = candidates_.in(context, worker);
    int64_t* end = begin + scan_.find_above(scores, priors_ * classes_, op_.score_threshold, begin);
    const auto label = [&](int64_t candidate) { return candidate % classes_; };
    end = std::remove_if(
        begin, end, [&](int64_t candidate) { return label(candidate) == op_.background_class; });
    std::sort(begin, end, [&](int64_t a, int64_t b) {
      return std::tuple(label(a), -scores[a], a) < std::tuple(label(b), -scores[b], b);
    });

    int64_t* kept = begin;
    for (int64_t* first = begin; first != end;) {
      int64_t* last = std::find_if(
          first, end, [&](int64_t candidate) { return label(candidate) != label(*first); });
      kept = suppress(context, image, {first, last}, kept, worker);
      first = last;
    }
    std::sort(begin, kept, [&](int64_t a, int64_t b) {
      return std::tuple(-scores[a], label(a), a) < std::tuple(-scores[b], label(b), b);
    });

    const int64_t count = std::min<int64_t>(kept - begin, op_.capacity);
    float* row = context.output<float>(0) + image * op_.capacity * 6;
    for (const int64_t candidate : std::span(begin, count)) {
      *row++ = static_cast<float>(label(candidate));
      *row++ = scores[candidate];
      row = std::copy_n(decode(context, image, candidate).begin(), 4, row);
    }
    std::fill_n(row, (op_.capacity - count) * 6, 0.0f);
    context.output<int64_t>(1)[image] = count;
    if (!op_.indices) return;
    int64_t* priors = context.output<int64_t>(2) + image * op_.capacity;
    for (int64_t i = 0; i < op_.capacity; ++i) priors[i] = i < count ? begin[i] / classes_ : 0;
  }

  DetectionOutput op_;
  const ScanKernels& scan_;
  const BoxKernels& boxes_;
  int64_t batch_;
  int64_t priors_;
  int64_t classes_;
  bool shares_offsets_;
  Scratch<int64_t> candidates_;
  Scratch<float> kept_boxes_;
};

}  // namespace

Implementations detection_implementations() {
  return {implement<DetectionOutput, DetectionOutputKernel>("simd")};
}

}  // namespace foveal::cpu
