#pragma once

#include "import/tflite/model_file.hpp"

namespace foveal::tflite {

// The variables of a whole file: resources, which go by name, and tensors that are marked as such.
// Their numbers are the same for each signature, so that one state can serve them all.
class Variables {
 public:
  struct Entry {
    // Whether anything may write it but what CALL_ONCE calls.
    bool changes = false;
    // What that leaves in it, as plain numbers.
    Tensor initial = {};
  };

  explicit Variables(const ModelFile& file);

  size_t count() const { return entries_.size(); }
  Entry& operator[](size_t number) { return entries_[number]; }
  // That of a VAR_HANDLE operator.
  size_t resource_of(const Table& op);
  size_t of_tensor(int subgraph, int tensor) const { return tensors_.at({subgraph, tensor}); }
  // The subgraphs that CALL_ONCE calls.
  const std::set<int>& initializers() const { return initializers_; }

 private:
  void find_initializers(const ModelFile& file, const Table& subgraph);
  // Returns false if it writes a resource whose handle it was given.
  bool note_resources(const ModelFile& file, const Table& subgraph, bool is_initializer);

  std::vector<Entry> entries_;
  std::map<std::pair<std::string_view, std::string_view>, size_t> resources_;
  std::map<std::pair<int, int>, size_t> tensors_;
  std::set<int> initializers_;
};

}  // namespace foveal::tflite
