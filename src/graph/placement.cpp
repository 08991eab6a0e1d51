#include "graph/placement.hpp"

#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "ops/checks.hpp"

namespace foveal::graph {

namespace {

class Placer {
 public:
  Placer(const Ir& ir, const Backend& backend)
      : ir_(ir),
        views_constants_(!backend.has_own_memory()),
        fixed_(ir.values.size()),
        keeps_place_(ir.values.size()),
        placement_{{}, std::vector<bool>(ir.nodes.size()), std::vector<bool>(ir.nodes.size())} {
    for (int value = 0; value < std::ssize(ir.values); ++value) {
      places_.push_back({ir.argument(value), value});
      fixed_[value] = ir.values[value].constant.present() || ir.values[value].is_literal();
    }
    for (const Boundary& input : ir.inputs) fixed_[input.value] = true;
    for (const Boundary& output : ir.outputs) {
      fixed_[output.value] = keeps_place_[output.value] = true;
    }
  }

  // `joined` is the concat's result, which the output copies.
  void grow(const Growth& growth, int joined) {
    const int output = ir_.outputs[growth.output].value;
    Dims order = identity_order(ir_.values[output].example.rank());
    std::rotate(order.begin(), order.begin() + growth.axis, order.begin() + growth.axis + 1);
    for (const int value : {ir_.inputs[growth.input].value, joined, output}) {
      places_[value] = {packed_in_order(ir_.values[value].example, order), output};
      fixed_[value] = keeps_place_[value] = true;
    }
  }

  void optimize() {
    std::vector<bool>& is_view = placement_.is_view;
    for (size_t i = 0; i < ir_.nodes.size(); ++i) is_view[i] = lay_out(ir_.nodes[i]);
    // Backwards, so that a concat has found its own place before its parts look for theirs.
    for (auto node = ir_.nodes.rbegin(); node != ir_.nodes.rend(); ++node) {
      for_each_part(*node, [&](const Part& part, const Place& slot) { move_into(part, slot); });
    }
    for (size_t i = 0; i < ir_.nodes.size(); ++i) {
      const Node& node = ir_.nodes[i];
      // A view follows its input to the new place, or becomes a copy if it cannot.
      if (is_view[i]) is_view[i] = lay_out(node);
      bool is_free = is_view[i] || node.op.as<Concat>() != nullptr;
      for_each_part(node, [&](const Part& part, const Place& slot) {
        const Place& place = places_[part.value];
        if (place.root == slot.root && place.offset == slot.offset && place.info == slot.info) {
          placement_.parts_in_place.push_back(part);
        } else {
          is_free = false;
        }
      });
      placement_.is_free[i] = is_free;
    }
  }

  Placement finish() {
    placement_.places = std::move(places_);
    return std::move(placement_);
  }

 private:
  // Gives a node's outputs the strides that the operator prefers. Returns whether it is a view.
  bool lay_out(const Node& node) {
    if (keeps_place_[node.outputs[0]]) return false;
    std::vector<Argument> inputs;
    for (const int input : node.inputs) {
      inputs.push_back(input == no_value ? Argument() : places_[input].info);
    }
    const ops::Outputs outputs =
        ops::infer_stored(node.op, inputs, ir_.values[node.outputs[0]].example.type);
    for (size_t i = 0; i < outputs.size(); ++i) {
      places_[node.outputs[i]] = {outputs[i], node.outputs[i]};
    }
    const auto view_of = ops::definition_of(node.op).view;
    const std::optional<ops::View> view =
        view_of != nullptr && (views_constants_ || !ir_.values[node.inputs[0]].constant.present())
            ? view_of(node.op, inputs[0], outputs[0].shape)
            : std::nullopt;
    if (!view) return false;
    const Place& viewed = places_[node.inputs[0]];
    places_[node.outputs[0]] = {outputs[0].with_strides(view->strides), viewed.root,
                                viewed.offset + view->offset * size_of(viewed.info.type)};
    return true;
  }

  // Calls `visit(part, slot)` for each part of a concat that is not empty.
  template <class Visit>
  void for_each_part(const Node& node, const Visit& visit) {
    const auto* concat = node.op.as<Concat>();
    if (concat == nullptr) return;
    Place slot = places_[node.outputs[0]];
    Part part{no_value, node.outputs[0], resolve_axis(concat->axis, slot.info.rank()), 0};
    for (const int input : node.inputs) {
      part.value = input;
      slot.info.shape = ir_.values[input].example.shape;
      if (slot.info.elements() > 0) visit(part, slot);
      slot.offset +=
          slot.info.shape[part.axis] * slot.info.strides[part.axis] * size_of(slot.info.type);
      part.position = part.position + ir_.values[input].sizes[part.axis];
    }
  }

  void move_into(const Part& part, const Place& slot) {
    const Place place = places_[part.value];
    if (fixed_[part.value] || fixed_[place.root]) return;
    Place& root = places_[place.root];
    if (place.root == part.value) {
      if (memory_order(place.info) != memory_order(slot.info)) return;
      root = {slot.info, slot.root, slot.offset, part};
    } else {
      // A view of all of a tensor can move too, and takes that tensor with it.
      const bool is_whole =
          ir_.values[part.value].sizes.product().is(ir_.values[place.root].sizes.product()) &&
          !may_overlap_itself(place.info);
      if (!is_whole || place.offset != 0 || place.info != slot.info) return;
      root = {root.info, slot.root, slot.offset, part};
    }
    fixed_[place.root] = true;
  }

  const Ir& ir_;
  // A device's constants are in the kernels that read them.
  bool views_constants_;
  std::vector<Place> places_;
  // What must not move into a concat, and what no node lays out.
  std::vector<bool> fixed_;
  std::vector<bool> keeps_place_;
  Placement placement_;
};

// The copy is a concat of one part, or where that is not defined, a transpose that changes nothing.
void append_output_copies(Ir& ir) {
  for (Boundary& output : ir.outputs) {
    const ValueData& source = ir.values[output.value];
    const int rank = source.example.rank();
    const Op copy = rank == 0 || source.example.quantization.is_per_channel()
                        ? Op(Transpose{identity_order(rank)})
                        : Op(Concat{});
    const int result = ir.add_value({source.example, source.sizes, {}, output.port.name});
    ir.nodes.push_back(
        {copy, {std::exchange(output.value, result)}, {result}, output.port.name, "output"});
  }
}

}  // namespace

std::vector<Growth> find_growths(const Ir& ir) {
  std::map<int, size_t> inputs;
  std::map<int, size_t> outputs;
  for (size_t i = 0; i < ir.inputs.size(); ++i) inputs.emplace(ir.inputs[i].value, i);
  for (size_t i = 0; i < ir.outputs.size(); ++i) outputs.emplace(ir.outputs[i].value, i);
  std::vector<Growth> growths;
  for (const Node& node : ir.nodes) {
    const auto* concat = node.op.as<Concat>();
    if (concat == nullptr || !inputs.contains(node.inputs[0]) ||
        !outputs.contains(node.outputs[0])) {
      continue;
    }
    const Sizes& past = ir.values[node.inputs[0]].sizes;
    const int axis = resolve_axis(concat->axis, past.rank());
    if (past[axis].known()) continue;
    growths.push_back({inputs.extract(node.inputs[0]).mapped(), outputs.at(node.outputs[0]), axis});
  }
  return growths;
}

Placement place_values(Ir& ir, const std::vector<Growth>& growing, const Backend& backend) {
  const std::vector<Boundary> results = ir.outputs;
  append_output_copies(ir);
  Placer placer(ir, backend);
  for (const Growth& growth : growing) placer.grow(growth, results[growth.output].value);
  if (backend.optimizes_graphs()) placer.optimize();
  return placer.finish();
}

}  // namespace foveal::graph
