#pragma once

#include <filesystem>
#include <optional>

#include "foveal/executor.hpp"
#include "foveal/tensor.hpp"
#include "import/onnx/proto.hpp"
#include "ops/block_weights.hpp"

namespace foveal::onnx {

// None for types that Foveal lacks.
std::optional<DataType> data_type(int64_t onnx_type);
// Throws for those.
DataType required_data_type(int64_t onnx_type);
std::string type_name(int64_t onnx_type);
// From its name in onnx.proto, as in "FLOAT".
DataType data_type_named(std::string_view name);

// None unless it is a dense tensor of 4-bit integers.
std::optional<ops::Nibbles> nibbles_of(const TensorProto& proto);

// Where a model came from.
struct Source {
  // The model's own, to which those of its external data are added. Empty for a model in memory,
  // which can have none.
  std::vector<std::filesystem::path>& files;
  // Called as its content is copied, so that a mapped file need not stay in memory beside the copy.
  FunctionRef<void()> release_pages;
};

// Copies the values out, so that the file can go. A small type's are put in its carrier.
Tensor load_tensor(const TensorProto& proto, const Source& source);
// The same for one that has nibbles_of(), as a list of its bytes.
Tensor load_nibbles(const TensorProto& proto, const Source& source);

}  // namespace foveal::onnx
