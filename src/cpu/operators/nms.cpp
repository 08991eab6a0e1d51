// Candidates are taken best first, and each is tested against a vector of kept boxes at a time. A
// candidate is the position of its score within its image.

#include <numeric>

#include "cpu/engines/box_strips.hpp"
#include "cpu/engines/ranking.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/boxes.hpp"
#include "cpu/kernels/scan.hpp"
#include "foveal/ops/selection.hpp"

namespace foveal::cpu {

namespace {

class NmsKernel final : public Kernel {
 public:
  explicit NmsKernel(Request& request)
      : op_(request.options<Nms>()),
        scan_(kernels_for<ScanKernels>(request)),
        boxes_(kernels_for<BoxKernels>(request)),
        plain_(request.inputs[1].rank() == 1),
        has_labels_(request.inputs[2].present()),
        images_(plain_ ? 1 : request.inputs[1].shape[0]),
        classes_(plain_ ? 1 : request.inputs[1].shape[1]),
        count_(request.inputs[1].shape.back()),
        box_sets_(request.inputs[0].rank() == 4 ? classes_ : 1),
        rows_(request.outputs[1].elements()),
        keys_(reserve<uint64_t>(images_ * classes_ * count_)),
        scores_(reserve<float>(images_ * classes_ * count_)),
        kept_counts_(reserve<int64_t>(images_ * classes_)),
        spare_(reserve<uint64_t>(classes_ * count_)),
        positions_(reserve<int64_t>(count_, workers_of(request))),
        columns_(reserve<float>(BoxStrips::room * count_, workers_of(request))) {
    want_f32(request.inputs[0]);
    want_f32(request.inputs[1]);
    want_type(request.inputs[2], DataType::i64);
    for (Argument& input : request.inputs) want_dense(input);
    for (Argument& output : request.outputs) want_dense(output);
  }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, images_ * classes_, 50 + 5 * static_cast<double>(count_),
                 [&](Window lists, int worker) {
                   for (int64_t list = lists.begin; list < lists.end; ++list) {
                     kept_counts_.in(context)[list] = suppress_list(context, list, worker);
                   }
                 });
    const int64_t width = plain_ ? 1 : 3;
    auto* indices = context.output<int64_t>(0);
    int64_t row = 0;
    for (int64_t image = 0; image < images_; ++image) {
      for (const uint64_t key : best_of_image(context, image)) {
        const std::array place = {image, index_in(key) / count_, index_in(key) % count_};
        std::copy(place.end() - width, place.end(), indices + row * width);
        context.output<float>(1)[row++] =
            scores_.in(context)[image * classes_ * count_ + index_in(key)];
      }
    }
    std::fill(indices + row * width, indices + rows_ * width, 0);
    std::fill(context.output<float>(1) + row, context.output<float>(1) + rows_, 0.0f);
    *context.output<int64_t>(2) = row;
  }

 private:
  // One class of one image. Its boxes and scores are indexed by candidate, less `first`.
  struct List {
    const float* boxes;
    float* scores;
    int64_t first;
    float* columns;
  };

  std::array<float, 4> box_of(const List& list, uint64_t key) const {
    const float* given = list.boxes + (index_in(key) - list.first) * 4;
    const float extra = op_.plus_one ? 1 : 0;
    return {std::min(given[0], given[2]), std::min(given[1], given[3]),
            std::max(given[0], given[2]) + extra, std::max(given[1], given[3]) + extra};
  }

  bool is_full(int64_t kept) const {
    return (kept == op_.class_capacity || kept == op_.capacity) && kept > 0;
  }

  // Leaves the kept ones at the start of the list's keys, and returns their number.
  int64_t suppress_list(const RunContext& context, int64_t number, int worker) const {
    const List list{
        context.input<float>(0) + (box_sets_ == 1 ? number / classes_ : number) * count_ * 4,
        scores_.in(context) + number * count_, number % classes_ * count_,
        columns_.in(context, worker)};
    const float* scores = context.input<float>(1) + number * count_;
    int64_t* positions = positions_.in(context, worker);
    uint64_t* keys = keys_.in(context) + number * count_;
    uint64_t* end = keys;
    for (const int64_t i :
         std::span(positions, scan_.find_above(scores, count_, op_.score_threshold, positions))) {
      list.scores[i] = scores[i];
      *end = best_first(scores[i], list.first + i);
      const std::array<float, 4> box = box_of(list, *end);
      end += std::min(box[2] - box[0], box[3] - box[1]) < op_.min_size ? 0 : 1;
    }
    const auto label = [&](uint64_t key) {
      return has_labels_ ? context.input<int64_t>(2)[index_in(key)] : 0;
    };
    if (has_labels_) {
      std::sort(keys, end, [&](uint64_t a, uint64_t b) {
        return std::pair(label(a), a) < std::pair(label(b), b);
      });
    } else {
      sort_keys({keys, end}, end - keys, reinterpret_cast<uint64_t*>(positions));
    }
    uint64_t* kept = keys;
    for (uint64_t* first = keys; first != end;) {
      uint64_t* last =
          std::find_if(first, end, [&](uint64_t key) { return label(key) != label(*first); });
      const int64_t count = op_.kind == Suppression::hard ? suppress(list, {first, last})
                                                          : decay(list, {first, last});
      kept = kept == first ? first + count : std::copy_n(first, count, kept);
      first = last;
    }
    return kept - keys;
  }

  int64_t suppress(const List& list, std::span<uint64_t> keys) const {
    BoxStrips others(
        std::ssize(keys), [&](int64_t i) { return box_of(list, keys[i]); }, list.columns);
    float threshold = op_.iou_threshold;
    int64_t kept = 0;
    for (const uint64_t key : keys) {
      if (is_full(kept)) break;
      const std::array<float, 4> box = box_of(list, key);
      if (others.overlaps(boxes_, box, threshold)) continue;
      keys[kept++] = key;
      others.add(box);
      if (threshold > 0.5f) threshold *= op_.eta;
    }
    return kept;
  }

  // The waiting boxes stand in the same order as their keys, which follow the kept ones.
  int64_t decay(const List& list, std::span<uint64_t> keys) const {
    BoxColumns waiting{};
    for (int64_t i = 0; i < 4; ++i) waiting.corner[i] = list.columns + i * count_;
    for (const uint64_t key : keys) append(waiting, box_of(list, key).data());
    float* overlaps = list.columns + 4 * count_;
    float threshold = op_.iou_threshold;
    int64_t kept = 0;
    for (; waiting.count > 0 && !is_full(kept); ++kept) {
      const std::span<uint64_t> rest = keys.subspan(kept);
      const int64_t best = std::min_element(rest.begin(), rest.end()) - rest.begin();
      if (!(list.scores[index_in(rest[best]) - list.first] > op_.score_threshold)) break;
      std::swap(rest[0], rest[best]);
      for (float*& corner : waiting.corner) std::swap(corner[best], *corner), ++corner;
      --waiting.count;
      boxes_.overlaps(box_of(list, rest[0]).data(), waiting, overlaps);
      for (int64_t i = 0; i < waiting.count; ++i) {
        const float overlap = overlaps[i];
        if (!(overlap > (op_.kind == Suppression::linear ? threshold : 0))) continue;
        float& score = list.scores[index_in(rest[i + 1]) - list.first];
        score *= op_.kind == Suppression::linear ? 1 - overlap
                                                 : std::exp(-overlap * overlap / op_.sigma);
        rest[i + 1] = best_first(score, index_in(rest[i + 1]));
      }
      if (threshold > 0.5f) threshold *= op_.eta;
    }
    return kept;
  }

  std::span<const uint64_t> best_of_image(const RunContext& context, int64_t image) const {
    uint64_t* begin = spare_.in(context);
    uint64_t* end = begin;
    for (int64_t list = image * classes_; list < (image + 1) * classes_; ++list) {
      end = std::copy_n(keys_.in(context) + list * count_, kept_counts_.in(context)[list], end);
    }
    const bool too_many = op_.capacity > 0 && end - begin > op_.capacity;
    if (too_many) {
      std::nth_element(begin, begin + op_.capacity, end);
      end = begin + op_.capacity;
    }
    if (too_many || has_labels_ || op_.kind != Suppression::hard) {
      std::sort(begin, end, [&](uint64_t a, uint64_t b) {
        return std::pair(index_in(a) / count_, a) < std::pair(index_in(b) / count_, b);
      });
    }
    return {begin, end};
  }

  Nms op_;
  const ScanKernels& scan_;
  const BoxKernels& boxes_;
  bool plain_;
  bool has_labels_;
  int64_t images_;
  int64_t classes_;
  int64_t count_;
  int64_t box_sets_;
  int64_t rows_;
  Scratch<uint64_t> keys_;
  Scratch<float> scores_;
  Scratch<int64_t> kept_counts_;
  Scratch<uint64_t> spare_;
  Scratch<int64_t> positions_;
  Scratch<float> columns_;
};

}  // namespace

Implementations nms_implementations() { return {implement<Nms, NmsKernel>("simd")}; }

}  // namespace foveal::cpu
