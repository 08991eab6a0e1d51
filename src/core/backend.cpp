#include "core/backend.hpp"

namespace foveal {

ImplementationIndex::ImplementationIndex(Implementations all) {
  const auto rank = [](const Implementation& one) {
    return std::pair(one.accepts != nullptr, one.priority);
  };
  std::stable_sort(all.begin(), all.end(),
                   [&](const auto& a, const auto& b) { return rank(a) > rank(b); });
  for (const Implementation& one : all) by_op_[one.op].push_back(one);
}

std::span<const Implementation> ImplementationIndex::of(std::string_view op) const {
  const auto found = by_op_.find(op);
  return found != by_op_.end() ? found->second : std::span<const Implementation>();
}

const Implementation* Backend::choose(const Request& request) const {
  for (const Implementation& listed : implementations().of(request.op.name())) {
    if (listed.accepts == nullptr || listed.accepts(request)) return &listed;
  }
  return nullptr;
}

}  // namespace foveal
