#include "graph/layouts.hpp"

#include "core/strides.hpp"
#include "ops/definition.hpp"

namespace foveal::graph {

namespace {

// The order that gives a tensor without gaps these very strides, even along axes of size 1.
Dims packing_order(const TensorInfo& info) {
  Dims order = identity_order(info.rank());
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return std::pair(info.strides[a], info.shape[a] > 1) >
           std::pair(info.strides[b], info.shape[b] > 1);
  });
  return order;
}

}  // namespace

Layouts::Builder::Builder(Layouts& layouts, const Ir& ir, const Placement& placement,
                          Formulas::Builder& formulas)
    : layouts_(layouts),
      ir_(ir),
      placement_(placement),
      formulas_(formulas),
      of_values_(ir.values.size(), -1) {
  // Parts lie in later results, and views in earlier ones.
  for (size_t i = ir.nodes.size(); i-- > 0;) {
    if (placement.is_view[i]) continue;
    for (const int output : ir.nodes[i].outputs) layout_of(output);
  }
  for (size_t i = 0; i < ir.nodes.size(); ++i) {
    const Node& node = ir.nodes[i];
    if (!placement.is_view[i]) continue;
    of_values_[node.outputs[0]] =
        add({.kind = Rule::Kind::view, .parent = layout_of(node.inputs[0]), .op = op_of(node)});
  }
  for (const Part& part : placement.parts_in_place) {
    const std::optional<Part>& moved = placement.places[part.value].within;
    if (moved && moved->value == part.value && moved->whole == part.whole &&
        moved->position.is(part.position)) {
      continue;
    }
    require_same(layout_of(part.value), add_part(part));
  }
}

int Layouts::Builder::op_of(const Node& node) {
  SizedOp sized{node.op, formulas_.add(node.size_options)};
  const auto [found, is_new] =
      ops_.try_emplace(ops::Key(sized.op, sized.options).bytes(), layouts_.ops_.size());
  if (is_new) layouts_.ops_.push_back(std::move(sized));
  return found->second;
}

int Layouts::Builder::add(Rule rule) {
  ops::Key key(rule.kind, rule.sizes, rule.parent, rule.op, rule.axis);
  if (rule.info.present()) key.add(rule.info, rule.order);
  const auto next = static_cast<int>(layouts_.rules_.size());
  int form = next;
  if (rule.kind == Rule::Kind::part) {
    form = rules_.try_emplace(key.bytes(), next).first->second;
    key.add(rule.position);
  }
  const auto [found, is_new] = rules_.try_emplace(key.bytes(), next);
  if (is_new) {
    layouts_.rules_.push_back(std::move(rule));
    forms_.push_back(form);
  }
  return found->second;
}

int Layouts::Builder::add_part(const Part& part) {
  return add({.kind = Rule::Kind::part,
              .sizes = formulas_.add(ir_.values[part.value].sizes),
              .parent = layout_of(part.whole),
              .axis = part.axis,
              .position = formulas_.add(part.position)});
}

int Layouts::Builder::add_own(int value) {
  const ValueData& data = ir_.values[value];
  const Place& place = placement_.places[value];
  if (data.constant.present()) return add({Rule::Kind::given, place.info});
  if (place.within && place.within->value == value) return add_part(*place.within);
  return add({.kind = Rule::Kind::packed,
              .info = place.info,
              .sizes = formulas_.add(data.sizes),
              .order = packing_order(place.info),
              .parent = place.within ? add_part(*place.within) : -1});
}

int Layouts::Builder::layout_of(int value) {
  if (value == no_value) return -1;
  if (of_values_[value] < 0) of_values_[value] = add_own(value);
  return of_values_[value];
}

void Layouts::Builder::require_same(int layout, int other) {
  if (layout != other) layouts_.same_.emplace(layout, other);
}

bool Layouts::apply(const Rule& rule, std::span<const int64_t> values, Sized& sized) {
  TensorInfo info = rule.kind == Rule::Kind::part ? sized.infos[rule.parent] : rule.info;
  int64_t offset = rule.parent < 0 ? 0 : sized.offsets[rule.parent];
  if (rule.kind == Rule::Kind::packed) {
    info = packed_in_order({info.type, dims_at(rule.sizes, values), info.quantization}, rule.order);
  } else if (rule.kind == Rule::Kind::part) {
    info.shape = dims_at(rule.sizes, values);
    offset += checked_multiply(values[rule.position], info.strides[rule.axis] * size_of(info.type));
  } else if (rule.kind == Rule::Kind::view) {
    const Op& op = sized.ops[rule.op];
    const ops::Definition& definition = ops::definition_of(op);
    const Argument viewed = sized.infos[rule.parent];
    info = definition.infer(op, {&viewed, 1})[0];
    const std::optional<ops::View> view = definition.view(op, viewed, info.shape);
    if (!view) return false;
    info.strides = view->strides;
    offset += view->offset * size_of(info.type);
  }
  sized.infos.push_back(std::move(info));
  sized.offsets.push_back(offset);
  return true;
}

std::optional<Layouts::Sized> Layouts::resize(std::span<const int64_t> values,
                                              const std::vector<bool>& is_new,
                                              const Sized* previous) const {
  const auto has_new = [&](const std::vector<Formulas::Index>& indices) {
    return previous == nullptr ||
           std::any_of(indices.begin(), indices.end(), [&](int index) { return is_new[index]; });
  };
  Sized sized{.is_new_op = std::vector<bool>(ops_.size()),
              .is_new = std::vector<bool>(rules_.size())};
  sized.ops.reserve(ops_.size());
  for (size_t i = 0; i < ops_.size(); ++i) {
    const auto& [op, options] = ops_[i];
    sized.is_new_op[i] = has_new(options);
    sized.ops.push_back(sized.is_new_op[i] ? ops::with_sizes(op, values_at(options, values))
                                           : previous->ops[i]);
  }
  sized.infos.reserve(rules_.size());
  sized.offsets.reserve(rules_.size());
  for (size_t i = 0; i < rules_.size(); ++i) {
    const Rule& rule = rules_[i];
    sized.is_new[i] = has_new(rule.sizes) || (rule.parent >= 0 && sized.is_new[rule.parent]) ||
                      (rule.op >= 0 && sized.is_new_op[rule.op]) ||
                      (rule.kind == Rule::Kind::part && is_new[rule.position]);
    if (!sized.is_new[i]) {
      sized.infos.push_back(previous->infos[i]);
      sized.offsets.push_back(previous->offsets[i]);
    } else if (!apply(rule, values, sized)) {
      return std::nullopt;
    }
  }
  for (const auto& [a, b] : same_) {
    if (sized.offsets[a] != sized.offsets[b] || sized.infos[a] != sized.infos[b]) {
      return std::nullopt;
    }
  }
  return sized;
}

}  // namespace foveal::graph
