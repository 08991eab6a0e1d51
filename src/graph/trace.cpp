#include "graph/trace.hpp"

#include "graph/literals.hpp"
#include "graph/passes/passes.hpp"

namespace foveal::graph {

Trace::Trace(Traced traced, Backend& backend, WeightCache& weights)
    : backend_(backend),
      weights_(weights),
      links_(std::move(traced.links)),
      ir_(std::move(traced.ir)) {
  optimize(ir_, backend, weights);
  drop_unread_inputs();
  if (backend.optimizes_graphs() && !backend.has_own_memory()) growths_ = find_growths(ir_);
  for (const auto& [slot, constant] : links_.constants) weights.keep(constant);
  Formulas::Builder formulas(*ir_.symbols);
  for (const auto& [slot, value] : traced.literals) {
    literals_.push_back({slot, value.example, formulas.add(value.literal)});
  }
  formulas_ = formulas.finish();
}

// Those whose shapes alone matter need not be copied or uploaded.
void Trace::drop_unread_inputs() {
  const std::vector<bool> is_read = needed_values(ir_);
  size_t kept = 0;
  for (size_t i = 0; i < ir_.inputs.size(); ++i) {
    if (!is_read[ir_.inputs[i].value]) continue;
    ir_.inputs[kept] = ir_.inputs[i];
    links_.input_slots[kept++] = links_.input_slots[i];
  }
  ir_.inputs.resize(kept);
  links_.input_slots.resize(kept);
}

bool Trace::read_variables(Bindings& bindings, std::vector<int64_t>& variables) const {
  for (const auto& [slot, example] : links_.imports) {
    const TensorInfo& info = bindings[slot].tensor.info();
    if (info.type != example.type || info.rank() != example.rank() ||
        info.quantization != example.quantization) {
      return false;
    }
  }
  variables.clear();
  for (const auto& [slot, is_element, index] : links_.variables) {
    const Tensor& tensor = is_element ? bindings.on_host(slot) : bindings[slot].tensor;
    if (is_element && index >= tensor.elements()) return false;
    variables.push_back(is_element ? element_at(tensor, index) : tensor.shape()[index]);
  }
  return true;
}

std::shared_ptr<const Trace::Sized> Trace::find(const std::vector<int64_t>& variables) const {
  const auto latest = sized_.list();
  for (const std::shared_ptr<const Sized>& sized : *latest) {
    if (sized->variables == variables) return sized;
  }
  return nullptr;
}

std::shared_ptr<const Trace::Sized> Trace::resize(const std::vector<int64_t>& variables) {
  const std::optional<std::vector<int64_t>> values = formulas_.evaluate(variables);
  if (!values) return nullptr;
  std::vector<Growth> growing;
  for (size_t i = 0; i < growths_.size(); ++i) {
    if (variables[links_.variables.size() + i] != 0) growing.push_back(growths_[i]);
  }
  std::optional<Executable> known = resize_known(variables, growing);
  auto sized = std::make_shared<Sized>(
      Sized{variables, known ? std::move(*known) : add_program(variables, growing), {}});
  for (const auto& [slot, info, elements] : literals_) {
    sized->literals.emplace_back(slot, tensor_of(info, values_at(elements, *values)));
  }
  sized_.add(sized);
  return sized;
}

std::optional<Executable> Trace::resize_known(std::span<const int64_t> variables,
                                              const std::vector<Growth>& growing) const {
  const auto programs = programs_.list();
  const auto latest = sized_.list();
  for (const std::shared_ptr<const Program>& program : *programs) {
    if (program->growths() != growing) continue;
    const auto previous = std::find_if(latest->begin(), latest->end(), [&](const auto& sized) {
      return &sized->executable.program() == program.get();
    });
    std::optional<Executable> resized = Executable::resize(
        program, variables, previous != latest->end() ? &(*previous)->executable : nullptr);
    if (resized) return resized;
  }
  return std::nullopt;
}

Executable Trace::add_program(std::span<const int64_t> variables,
                              const std::vector<Growth>& growing) {
  const std::scoped_lock lock(mutex_);
  if (std::optional<Executable> known = resize_known(variables, growing)) return std::move(*known);
  // With no variable there will be no other, so its weights may go as soon as they are packed.
  const bool is_only = variables.empty();
  ir_.symbols->take_guards();
  ir_.symbols->assign(variables);
  auto program =
      std::make_shared<Program>(is_only ? std::move(ir_) : ir_, growing, backend_, weights_);
  Executable executable = Executable::first_of(program, variables, is_only);
  programs_.add(std::move(program));
  return executable;
}

}  // namespace foveal::graph
