#include "foveal/ops/selection.hpp"

#include "import/onnx/call.hpp"

namespace foveal::onnx {

namespace {

Terms convert_top_k(Call& call) {
  const std::vector<int64_t> k = call.integers("k", 1);
  expect(k.size() == 1, "k", "one number", k.size());
  return call[0].apply_all(TopK{k[0], call.axis("axis", -1), call.flag("largest", true)});
}

Terms convert_nonzero(Call& call) {
  const Terms found = call[0].apply_all(NonZero{});
  return {found[0].transpose({1, 0}), found[1]};
}

Terms non_max_suppression(Call& call) {
  Term boxes = call[0];
  if (call.flag("center_point_box")) {
    const Term centres = boxes.slice(-1, 0, 2);
    const Term halves = boxes.slice(-1, 2, 4) * 0.5;
    boxes = ops::join_along(-1, {centres - halves, centres + halves});
  }
  const auto setting = [&](size_t index, double fallback) {
    return call[index].present() ? static_cast<double>(call.scalar(index)) : fallback;
  };
  const auto limit = static_cast<int64_t>(std::min(setting(2, 0), 0x1p62));
  expect(call[1].rank() == 3, "scores", "three axes", call[1].shape());
  const Nms op{static_cast<float>(setting(3, 0)),
               limit <= 0 ? HUGE_VALF : static_cast<float>(setting(4, -HUGE_VAL)),
               std::max<int64_t>(limit, 1)};
  const Terms kept = boxes.apply_all(op, {call[1]});
  return {kept[0], kept[2]};
}

}  // namespace

std::optional<int> counted_axis(std::string_view op_type) {
  return op_type == "NonZero"             ? std::optional(1)
         : op_type == "NonMaxSuppression" ? std::optional(0)
                                          : std::nullopt;
}

Converters selection_converters() {
  return {{"NonMaxSuppression", non_max_suppression, "center_point_box"},
          {"NonZero", convert_nonzero},
          {"TopK", convert_top_k, "axis k largest sorted"}};
}

}  // namespace foveal::onnx
