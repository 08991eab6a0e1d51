#include "graph/placement.hpp"

#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "ops/checks.hpp"

namespace foveal::graph {

namespace {

class Placer {
 public:
  explicit Placer(const Ir& ir)
      : ir_(ir), fixed_(ir.values.size()), is_view_(ir.nodes.size()), is_output_(ir.values.size()) {
    for (int value = 0; value < std::ssize(ir.values); ++value) {
      places_.push_back({ir.argument(value), value});
      fixed_[value] = ir.values[value].constant.present();
    }
    for (const Boundary& input : ir.inputs) fixed_[input.value] = true;
    for (const Boundary& output : ir.outputs) {
      fixed_[output.value] = is_output_[output.value] = true;
    }
  }

  Placement dense() const { return {places_, is_view_}; }

  Placement optimized() {
    for (size_t i = 0; i < ir_.nodes.size(); ++i) is_view_[i] = lay_out(ir_.nodes[i]);
    // Backwards, so that a concat has found its own place before its parts look for theirs.
    for (auto node = ir_.nodes.rbegin(); node != ir_.nodes.rend(); ++node) {
      for_each_slot(*node, [&](int part, const Place& slot) { move_into(part, slot); });
    }
    std::vector<bool> is_free(ir_.nodes.size());
    for (size_t i = 0; i < ir_.nodes.size(); ++i) {
      const Node& node = ir_.nodes[i];
      // A view follows its input to the new place, or becomes a copy if it cannot.
      if (is_view_[i]) is_free[i] = lay_out(node);
      if (node.op.as<Concat>() == nullptr) continue;
      is_free[i] = true;
      for_each_slot(node, [&](int part, const Place& slot) {
        const Place& place = places_[part];
        is_free[i] = is_free[i] && place.root == slot.root && place.offset == slot.offset &&
                     place.info == slot.info;
      });
    }
    return {places_, is_free};
  }

 private:
  // Gives a node's outputs the strides that the operator prefers. Returns whether it is a view.
  bool lay_out(const Node& node) {
    if (is_output_[node.outputs[0]]) return false;
    std::vector<Argument> inputs;
    for (const int input : node.inputs) {
      inputs.push_back(input == no_value ? Argument() : places_[input].info);
    }
    const ops::Outputs outputs = ops::infer(node.op, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      places_[node.outputs[i]] = {outputs[i], node.outputs[i]};
    }
    const auto view_of = ops::definition_of(node.op).view;
    const std::optional<ops::View> view =
        view_of != nullptr ? view_of(node.op, inputs[0], outputs[0].shape) : std::nullopt;
    if (!view) return false;
    const Place& viewed = places_[node.inputs[0]];
    places_[node.outputs[0]] = {outputs[0].with_strides(view->strides), viewed.root,
                                viewed.offset + view->offset * size_of(viewed.info.type)};
    return true;
  }

  // Calls `visit(part, slot)` for each part of a concat.
  template <class Visit>
  void for_each_slot(const Node& node, const Visit& visit) {
    const auto* concat = node.op.as<Concat>();
    if (concat == nullptr) return;
    Place slot = places_[node.outputs[0]];
    const int axis = resolve_axis(concat->axis, slot.info.rank());
    for (const int part : node.inputs) {
      slot.info.shape = ir_.values[part].info.shape;
      if (slot.info.elements() > 0) visit(part, slot);
      slot.offset += slot.info.shape[axis] * slot.info.strides[axis] * size_of(slot.info.type);
    }
  }

  void move_into(int part, const Place& slot) {
    const Place place = places_[part];
    if (fixed_[place.root]) return;
    Place& root = places_[place.root];
    if (place.root == part) {
      if (memory_order(place.info) != memory_order(slot.info)) return;
      root = slot;
    } else {
      // A view of all of a tensor can move too, and takes that tensor with it.
      const bool whole =
          place.info.elements() == root.info.elements() && !may_overlap_itself(place.info);
      if (!whole || place.offset != 0 || place.info != slot.info) return;
      root = {root.info, slot.root, slot.offset};
    }
    fixed_[place.root] = true;
  }

  const Ir& ir_;
  std::vector<Place> places_;
  std::vector<bool> fixed_;
  std::vector<bool> is_view_;
  std::vector<bool> is_output_;
};

// The copy is a concat of one part, or where that is not defined, a transpose that changes nothing.
void append_output_copies(Ir& ir) {
  for (Boundary& output : ir.outputs) {
    const auto append = [&](const Op& op, const TensorInfo& info) {
      const int result = ir.add_value({info, {}, output.port.name});
      ir.nodes.push_back(
          {op, {std::exchange(output.value, result)}, {result}, output.port.name, "output"});
    };
    const TensorInfo info = ir.values[output.value].info;
    if (info.rank() == 0 || info.quantization.is_per_channel()) {
      append(Transpose{identity_order(info.rank())}, info);
    } else {
      append(Concat{}, info);
    }
  }
}

}  // namespace

Placement place_values(Ir& ir, bool optimize) {
  append_output_copies(ir);
  Placer placer(ir);
  return optimize ? placer.optimized() : placer.dense();
}

}  // namespace foveal::graph
