#include "reference/backend.hpp"

#include "core/fork.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

class ReferenceBackend final : public Backend {
 public:
  std::string name() const override { return "reference"; }
  std::string description() const override {
    return "plain loops in double precision, for checking results";
  }
  bool optimizes_graphs() const override { return false; }

  const ImplementationIndex& implementations() const override {
    return computed_once([] { return ImplementationIndex(all_families()); });
  }
};

}  // namespace

std::shared_ptr<Backend> make_backend() { return std::make_shared<ReferenceBackend>(); }

}  // namespace foveal::reference
