#include "foveal/ops/selection.hpp"

#include "foveal/ops/quantized.hpp"
#include "import/tflite/call.hpp"

namespace foveal::tflite {

namespace {

// Stored integers have the order of what they stand for.
Terms top_k_v2(Call& call) {
  const Term x = call.stored(0);
  const Quantization quantization = x.quantization();
  if (quantization.empty()) return x.apply_all(TopK{}, {}, {call.size_in(1)});
  const Terms best = x.apply(Reinterpret{}).apply_all(TopK{}, {}, {call.size_in(1)});
  return {best[0].apply(Reinterpret{quantization}), best[1]};
}

Terms where_true(Call& call) { return call[0].apply_all(NonZero{}); }

// Its lists have room for the most boxes. Only version 5 has a sigma, and gives the scores.
template <bool IsSoft>
Terms suppress_boxes(Call& call) {
  const Size most = call.size_in(2);
  const auto overlap = static_cast<float>(call.scalar(3));
  const auto least_score = static_cast<float>(call.scalar(4));
  const auto sigma = static_cast<float>(IsSoft ? call.scalar(5) : 0);
  expect(most >= 0, "max_output_size", "0 or more", most);
  expect(sigma >= 0, "soft_nms_sigma", "0 or more", sigma);
  expect(call[1].rank() == 1, "scores", "one axis", call[1].sizes());
  if (sigma > 0 && overlap < 1) {
    unsupported("soft suppression is supported only with an iou_threshold of 1");
  }
  // In LiteRT a box goes when it reaches the threshold, so at 0 all but one do.
  const Nms op{.iou_threshold = overlap > 0 ? std::nextafter(overlap, 0.0f) : 0,
               .score_threshold = most == 0 ? HUGE_VALF : least_score,
               .class_capacity = overlap > 0 ? std::max<int64_t>(most.pinned(), 1) : 1,
               .kind = sigma > 0 ? Suppression::gaussian : Suppression::hard,
               .sigma = sigma > 0 ? 2 * sigma : 1};
  const Terms kept = call[0].apply_all(op, {call[1]});
  const auto with_room = [&](const Term& list) { return list.pad({0, most}).slice(0, 0, most); };
  Terms results = {with_room(kept[0]), kept[2].reshape({})};
  if (IsSoft) results.insert(results.begin() + 1, with_room(kept[1]));
  return results;
}

}  // namespace

Converters selection_converters() {
  return {
      {"NON_MAX_SUPPRESSION_V4", suppress_boxes<false>},
      {"NON_MAX_SUPPRESSION_V5", suppress_boxes<true>},
      {"TOPK_V2", top_k_v2, Copies::first},
      {"WHERE", where_true, Copies::none, {}, Trait::counted},
  };
}

}  // namespace foveal::tflite
