#include "graph/schedule.hpp"

#include "ops/key.hpp"

namespace foveal::graph {

namespace {

class Scheduler {
 public:
  using Location = Schedule::Location;

  Scheduler(Schedule& schedule, const Ir& ir, const Placement& placement,
            Formulas::Builder& formulas, WeightCache& weights)
      : schedule_(schedule),
        ir_(ir),
        placement_(placement),
        formulas_(formulas),
        weights_(weights),
        layouts_(schedule.layouts, ir, placement, formulas),
        roots_(ir.values.size()),
        sources_(ir.values.size()) {}

  void run(int64_t block_bytes, bool overlaps) {
    schedule_.arena = Arena(ir_, placement_, layouts_, formulas_, block_bytes, overlaps);
    for (const Boundary& input : ir_.inputs) {
      const size_t index = schedule_.input_layouts.size();
      roots_[input.value] = {Location::Kind::input, static_cast<int>(index)};
      sources_[input.value] = ir_.nodes.size() + index;
      schedule_.input_layouts.push_back(layouts_.layout_of(input.value));
    }
    for (const Boundary& output : ir_.outputs) {
      roots_[output.value] = {Location::Kind::output,
                              static_cast<int>(schedule_.output_layouts.size())};
      schedule_.output_layouts.push_back(layouts_.layout_of(output.value));
    }
    schedule_.details.reserve(ir_.nodes.size());
    for (size_t i = 0; i < ir_.nodes.size(); ++i) add_step(i);
  }

 private:
  Location locate_root(int root) {
    const ValueData& data = ir_.values[root];
    if (data.constant.present()) {
      return {.kind = Location::Kind::constant, .constant = data.constant.raw_data()};
    }
    if (!data.is_literal()) return {Location::Kind::arena, schedule_.arena.buffer_of(root)};
    // Each layer of a model computes the same few.
    Schedule::Literal literal{layouts_.layout_of(root), formulas_.add(data.literal)};
    const auto [found, is_new] = literals_.emplace(
        ops::Key(literal.layout, literal.elements).bytes(), schedule_.literals.size());
    if (is_new) schedule_.literals.push_back(std::move(literal));
    return {Location::Kind::literal, found->second};
  }

  Location locate(int value) {
    if (value == no_value) return {};
    const int root = placement_.places[value].root;
    if (roots_[root].kind == Location::Kind::nowhere) roots_[root] = locate_root(root);
    Location location = roots_[root];
    location.layout = layouts_.layout_of(value);
    return location;
  }

  Schedule::Details details_of(const Node& node) {
    Schedule::Details details{{.name = node.name, .op = node.label}};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == no_value) continue;
      const ValueData& input = ir_.values[node.inputs[i]];
      if (input.constant.present()) {
        details.constants.emplace_back(i, input.constant);
        weights_.add_source(input.constant);
      } else if (!input.is_literal()) {
        details.layer.inputs.push_back(input.name);
        details.sources.push_back(sources_[node.inputs[i]]);
      }
    }
    for (const int output : node.outputs) {
      sources_[output] = schedule_.steps.size();
      details.output_names.push_back(ir_.values[output].name);
    }
    return details;
  }

  void add_step(size_t index) {
    const Node& node = ir_.nodes[index];
    const Schedule::Details& details = schedule_.details.emplace_back(details_of(node));
    schedule_.creations.emplace_back();
    Schedule::Step& step = schedule_.steps.emplace_back(
        Schedule::Step{.node_class = -1,
                       .is_free = placement_.is_free[index],
                       .first_operand = static_cast<int>(schedule_.operands.size()),
                       .input_count = static_cast<int>(node.inputs.size()),
                       .output_count = static_cast<int>(node.outputs.size())});
    const int op = layouts_.op_of(node);
    ops::Key key(op, step.is_free, step.input_count);
    for (const auto* values : {&node.inputs, &node.outputs}) {
      for (const int value : *values) {
        key.add(layouts_.form_of(schedule_.operands.emplace_back(locate(value)).layout));
      }
    }
    schedule_.most_operands =
        std::max<int64_t>(schedule_.most_operands, step.input_count + step.output_count);
    if (placement_.is_view[index]) {
      for (const auto& [input, constant] : details.constants) weights_.keep(constant);
      return;
    }

    const auto [found, is_new] = classes_.try_emplace(key.bytes(), schedule_.classes.size());
    if (is_new) schedule_.classes.push_back({op});
    Schedule::NodeClass& own = schedule_.classes[step.node_class = found->second];
    step.member = static_cast<int>(own.steps.size());
    own.steps.push_back(static_cast<int>(index));
    for (const auto& [input, constant] : details.constants) {
      own.has_discardable = own.has_discardable || weights_.may_discard(constant);
    }
  }

  Schedule& schedule_;
  const Ir& ir_;
  const Placement& placement_;
  Formulas::Builder& formulas_;
  WeightCache& weights_;
  Layouts::Builder layouts_;
  std::vector<Location> roots_;
  std::vector<size_t> sources_;
  std::unordered_map<std::string, int> classes_;
  std::unordered_map<std::string, int> literals_;
};

}  // namespace

Schedule::Schedule(Ir ir, const std::vector<Growth>& growing, Formulas::Builder& formulas,
                   Backend& backend, WeightCache& weights) {
  const Placement placement = place_values(ir, growing, backend);
  Scheduler(*this, ir, placement, formulas, weights)
      .run(backend.max_allocation() / cache_line * cache_line, has_several_workers(backend));
}

Selection Schedule::steps_for(const Selection& outputs) const {
  if (outputs.empty()) return {};
  Selection needed(steps.size() + input_layouts.size());
  // The last steps are the outputs' copies.
  std::copy(outputs.begin(), outputs.end(),
            needed.begin() + std::ssize(steps) - std::ssize(outputs));
  for (size_t i = steps.size(); i-- > 0;) {
    if (!needed[i]) continue;
    for (const size_t source : details[i].sources) needed[source] = true;
  }
  return needed;
}

}  // namespace foveal::graph
