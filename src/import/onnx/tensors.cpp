#include "import/onnx/tensors.hpp"

#include <charconv>
#include <cstring>

#include "core/arithmetic.hpp"
#include "core/bools.hpp"
#include "core/mapped_file.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "graph/folding.hpp"
#include "import/onnx/small_types.hpp"

namespace foveal::onnx {

namespace {

void copy_bytes(std::string_view bytes, const Tensor& tensor, FunctionRef<void()> release_pages) {
  constexpr size_t piece = 4 << 20;
  for (size_t at = 0; at < bytes.size(); at += piece) {
    bytes.copy(reinterpret_cast<char*>(tensor.raw_data()) + at, piece, at);
    if (bytes.size() > piece / 8) release_pages();
  }
}

// Allocates only once the data is known to be there, whatever the shape claims.
Tensor from_bytes(std::string_view bytes, const TensorInfo& info,
                  FunctionRef<void()> release_pages) {
  if (std::ssize(bytes) != info.bytes()) {
    invalid("{} takes {} bytes, but has {}", info, info.bytes(), bytes.size());
  }
  Tensor tensor(info);
  copy_bytes(bytes, tensor, release_pages);
  return tensor;
}

// A model must not be able to read, and then reveal, a file elsewhere. Where the model is a link,
// as in the Hugging Face cache, its target's folder is its own too.
std::filesystem::path beside(const std::filesystem::path& model, std::string_view location) {
  namespace fs = std::filesystem;
  const fs::path given = fs::path(location).lexically_normal();
  std::error_code error;
  const std::array folders = {model.parent_path(), fs::canonical(model, error).parent_path()};
  const bool is_moved =
      !fs::exists(folders[0] / given, error) && fs::exists(folders[1] / given, error);
  fs::path path = folders[is_moved ? 1 : 0] / given;
  const auto leaves = [](const fs::path& relative) {
    return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
  };
  if (leaves(given) || std::all_of(folders.begin(), folders.end(), [&](const fs::path& folder) {
        return folder.empty() || leaves(fs::relative(path, folder, error));
      })) {
    invalid("its external data \"{}\" is not inside the model's folder", location);
  }
  return path;
}

Tensor from_external(const TensorProto& proto, const TensorInfo& info, const Source& source) {
  if (source.files.empty()) {
    invalid("it has external data, so the model must be loaded from its path");
  }
  const auto entry = [&](std::string_view key) {
    return proto.external_data.contains(key) ? proto.external_data.at(key) : "";
  };
  const auto number = [&](std::string_view key, size_t value) {
    const std::string_view text = entry(key);
    if (!text.empty() && std::from_chars(text.begin(), text.end(), value).ec != std::errc()) {
      invalid("its {} \"{}\" is not a number", key, text);
    }
    return value;
  };
  const std::filesystem::path path = beside(source.files.front(), entry("location"));
  if (path != source.files.back()) source.files.push_back(path);
  return in_context(path.string(), [&] {
    const MappedFile file(path);
    const std::string_view bytes = file.content().substr(
        std::min(number("offset", 0), file.content().size()), number("length", info.bytes()));
    return from_bytes(bytes, info, [&] { file.release_pages(); });
  });
}

template <class T>
Tensor from_list(const std::vector<T>& values, const TensorInfo& info) {
  if (std::ssize(values) != info.elements()) {
    invalid("{} takes {} values, but has {}", info, info.elements(), values.size());
  }
  // Narrow types, 16-bit floats too, are the low bytes of the listed integers.
  Tensor tensor(info);
  const int64_t size = size_of(info.type);
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(tensor.raw_data() + i * size, &values[i], size);
  }
  return tensor;
}

std::string context_of(const TensorProto& proto) {
  return fmt::format("tensor \"{}\"", proto.name);
}

Tensor stored_values(const TensorProto& proto, const TensorInfo& info, const Source& source) {
  Tensor tensor = proto.is_external ? from_external(proto, info, source)
                  : proto.raw_data  ? from_bytes(*proto.raw_data, info, source.release_pages)
                  : info.type == DataType::f32 ? from_list(proto.floats, info)
                  : info.type == DataType::f64 ? from_list(proto.doubles, info)
                                               : from_list(proto.integers, info);
  normalize_bools(tensor);
  return tensor;
}

// The bytes that hold codes of that many bits, the first in the lowest.
Tensor stored_codes(const TensorProto& proto, int bits, const Source& source) {
  const int64_t count = TensorInfo(DataType::u8, Shape(proto.dims)).elements();
  return stored_values(proto, {DataType::u8, {ceil_div(count * bits, 8)}}, source);
}

Tensor from_codes(const TensorProto& proto, const SmallType& type, const Source& source) {
  const bool is_listed = !proto.is_external && !proto.raw_data;
  const int step = is_listed && 8 % type.bits != 0 ? 8 : type.bits;
  const Tensor stored = stored_codes(proto, step, source);
  std::vector<float> values;
  while (std::ssize(values) < 1 << type.bits) {
    values.push_back(type.value_of(static_cast<int>(values.size())));
  }
  const Tensor table =
      graph::evaluate(Cast{type.carrier()}, {Tensor::from(values, {std::ssize(values)})})[0];
  Tensor tensor({type.carrier(), Shape(proto.dims)});
  const auto look_up = [&]<class Word>(Word) {
    const auto* bytes = stored.data<const uint8_t>();
    const auto* from = reinterpret_cast<const Word*>(table.raw_data());
    auto* to = reinterpret_cast<Word*>(tensor.raw_data());
    for (int64_t i = 0, count = tensor.elements(); i < count; ++i) {
      const int64_t first = i * step;
      const int both = bytes[first / 8] | bytes[(first + step - 1) / 8] << 8;
      to[i] = from[(both >> first % 8) & ((1 << type.bits) - 1)];
    }
  };
  type.is_integer() ? look_up(uint8_t{}) : look_up(uint16_t{});
  return tensor;
}

// Each index is an offset, or a row of coordinates.
Tensor from_sparse(const TensorProto& proto, const Source& source) {
  const Tensor values = load_tensor(proto.sparse_parts[0], source);
  const Tensor indices = load_tensor(proto.sparse_parts[1], source);
  const TensorInfo dense(values.type(), Shape(proto.dims));
  const Shape range = indices.rank() == 2 ? dense.shape : Shape{dense.elements()};
  const int64_t count = values.elements();
  expect(indices.type() == DataType::i64 && indices.elements() == count * range.size(), "indices",
         "i64 for each value", indices.info());
  std::vector<int64_t> offsets(count);
  for (int64_t i = 0; i < indices.elements(); ++i) {
    const int64_t index = indices.data<const int64_t>()[i];
    const int64_t size = range[i % range.size()];
    expect(index >= 0 && index < size, "indices", fmt::format("0 to {}", size - 1), index);
    offsets[i / range.size()] = offsets[i / range.size()] * size + index;
  }
  const Tensor zeros = graph::evaluate(Fill{{dense.elements()}, 0, dense.type}, {})[0];
  return graph::evaluate(Scatter{},
                         {zeros, Tensor::from(offsets, {count}), values.reshaped({count})})[0]
      .reshaped(dense.shape);
}

}  // namespace

std::optional<DataType> data_type(int64_t onnx_type) {
  using T = DataType;
  static constexpr std::array types = {T::none, T::f32, T::u8,   T::i8,      T::u16, T::i16,
                                       T::i32,  T::i64, T::none, T::boolean, T::f16, T::f64,
                                       T::u32,  T::u64, T::none, T::none,    T::bf16};
  if (onnx_type < 0 || onnx_type >= std::ssize(types) || types[onnx_type] == T::none) {
    return std::nullopt;
  }
  return types[onnx_type];
}

DataType required_data_type(int64_t onnx_type) {
  if (const std::optional<DataType> type = data_type(onnx_type)) return *type;
  unsupported("the element type {} is not supported", type_name(onnx_type));
}

std::string type_name(int64_t onnx_type) {
  if (const SmallType* small = find_small_type(onnx_type)) return std::string(small->name);
  const std::map<int64_t, std::string> names = {
      {0, "undefined"}, {8, "string"}, {14, "complex64"}, {15, "complex128"}};
  return names.contains(onnx_type) ? names.at(onnx_type) : fmt::format("number {}", onnx_type);
}

DataType data_type_named(std::string_view name) {
  static constexpr std::array<std::string_view, 14> names = {
      "UNDEFINED", "FLOAT",  "UINT8", "INT8",    "UINT16", "INT16",  "INT32",
      "INT64",     "STRING", "BOOL",  "FLOAT16", "DOUBLE", "UINT32", "UINT64"};
  const auto number = std::find(names.begin(), names.end(), name) - names.begin();
  expect(number < std::ssize(names), "to", "the name of a type", name);
  return required_data_type(number);
}

std::optional<ops::Nibbles> nibbles_of(const TensorProto& proto) {
  const SmallType* type = find_small_type(proto.type);
  if (type == nullptr || !type->is_integer() || type->bits != 4 || !proto.sparse_parts.empty()) {
    return std::nullopt;
  }
  return ops::Nibbles{Shape(proto.dims), type->carrier() == DataType::i8};
}

Tensor load_tensor(const TensorProto& proto, const Source& source) {
  return in_context(context_of(proto), [&] {
    if (!proto.sparse_parts.empty()) return from_sparse(proto, source);
    if (const SmallType* small = find_small_type(proto.type)) {
      return from_codes(proto, *small, source);
    }
    return stored_values(proto, {required_data_type(proto.type), Shape(proto.dims)}, source);
  });
}

Tensor load_nibbles(const TensorProto& proto, const Source& source) {
  return in_context(context_of(proto), [&] { return stored_codes(proto, 4, source); });
}

}  // namespace foveal::onnx
