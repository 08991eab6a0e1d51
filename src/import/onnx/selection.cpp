#include "foveal/ops/selection.hpp"

#include "import/onnx/call.hpp"

namespace foveal::onnx {

namespace {

Terms convert_top_k(Call& call) {
  const Sizes k = call.sizes_in("k", 1);
  expect(k.size() == 1, "k", "one number", k.size());
  return call[0].apply_all(TopK{0, call.axis("axis", -1), call.flag("largest", true)}, {}, k);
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
  expect(call[1].rank() == 3, "scores", "three axes", call[1].sizes());
  const Nms op{static_cast<float>(setting(3, 0)),
               limit <= 0 ? HUGE_VALF : static_cast<float>(setting(4, -HUGE_VAL)),
               std::max<int64_t>(limit, 1)};
  const Terms kept = boxes.apply_all(op, {call[1]});
  return {kept[0], kept[2]};
}

}  // namespace

std::optional<int> counted_axis(const NodeSettings& node) {
  if (node.op_type == "NonZero") return 1;
  if (node.op_type == "NonMaxSuppression") return 0;
  if (node.op_type != "Compress") return std::nullopt;
  const auto axis = node.attributes.find("axis");
  const bool is_given = axis != node.attributes.end() && !axis->second.integers.empty();
  return is_given ? static_cast<int>(axis->second.integers[0]) : 0;
}

Converters selection_converters() {
  return {{"NonMaxSuppression", non_max_suppression, "center_point_box"},
          {"NonZero", convert_nonzero},
          {"TopK", convert_top_k, "axis k largest sorted"}};
}

}  // namespace foveal::onnx
