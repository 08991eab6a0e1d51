#pragma once

// Reads the parts of a TFLite file: its tensors, and its operators' names and options.

#include <set>

#include "import/tflite/call.hpp"
#include "import/tflite/flatbuffer.hpp"

namespace foveal::tflite {

// The numbers of the fields that are read, from TFLite's schema.
namespace field {
enum { operator_codes = 1, subgraphs = 2, buffers = 4, metadata = 6, signatures };
enum { metadata_name, metadata_buffer };
enum { signature_inputs, signature_outputs, signature_key, signature_subgraph = 4 };
enum { alias, aliased_tensor };
enum { tensors, graph_inputs, graph_outputs, operators };
enum {
  shape,
  type,
  buffer,
  name,
  quantization,
  is_variable,
  sparsity,
  shape_signature,
  external_buffer = 10
};
enum { scales = 2, zero_points, details_type, quantized_axis = 6 };
enum {
  code_index,
  inputs,
  outputs,
  options = 4,
  custom_options,
  intermediates = 8,
  options_2 = 12
};
enum { old_code, custom_name, code = 3 };
enum { data, data_offset, data_size };
enum { container, shared_name };
}  // namespace field

// The index of an input that is left out.
inline constexpr int no_tensor = -1;

struct DeclaredTensor {
  // A complex one has floats, and a last axis for its two parts.
  Port port;
  // With a size for each free axis.
  Shape stored_shape = {};
  Tensor constant = {};
  bool is_variable = false;
  bool is_complex = false;
};

class ModelFile {
 public:
  // The content is aligned to 8 bytes.
  explicit ModelFile(std::string_view content);
  ModelFile(const ModelFile&) = delete;
  ModelFile& operator=(const ModelFile&) = delete;

  const Table& root() const { return root_; }
  int subgraph_count() const { return static_cast<int>(subgraphs_.size()); }
  const Table& subgraph(int64_t index) const;
  std::string_view buffer_at(uint32_t index) const;
  // Each has a name of its own. Those that are read first keep theirs.
  const std::vector<DeclaredTensor>& tensors_of(int64_t index);

  // As converters are named.
  std::string name_of(const Table& op) const;
  bool has_operator(std::string_view name) const;
  static void read_options(const Table& op, const Converter& converter, Settings& settings);

  // For what an importer makes of parts that the file may refer to again and again.
  void count_made(size_t bytes) { file_.count_read(static_cast<int64_t>(bytes)); }
  // What is unsupported is gathered, so that one error lists it all.
  void note_missing(std::string what) { missing_.insert(std::move(what)); }
  bool misses_anything() const { return !missing_.empty(); }
  void refuse_what_is_missing() const;

 private:
  Quantization quantization_of(const Table& tensor, DataType type, const Shape& shape);
  void read_tensor(const Table& tensor, DeclaredTensor& declared);

  std::string_view content_;
  File file_;
  Table root_;
  std::vector<Table> buffers_;
  std::vector<Table> codes_;
  std::vector<Table> subgraphs_;
  std::map<int64_t, std::vector<DeclaredTensor>> tensors_;
  std::set<std::string> names_;
  std::set<std::string> missing_;
};

}  // namespace foveal::tflite
