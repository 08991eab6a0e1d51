#include "import/onnx/tensors.hpp"

#include <charconv>
#include <cstring>

#include "core/arithmetic.hpp"
#include "core/bools.hpp"
#include "core/mapped_file.hpp"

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
  const std::map<int64_t, std::string> names = {{0, "undefined"},     {8, "string"},
                                                {14, "complex64"},    {15, "complex128"},
                                                {17, "float8e4m3fn"}, {18, "float8e4m3fnuz"},
                                                {19, "float8e5m2"},   {20, "float8e5m2fnuz"},
                                                {21, "uint4"},        {22, "int4"},
                                                {23, "float4e2m1"},   {24, "float8e8m0"},
                                                {25, "uint2"},        {26, "int2"}};
  return names.contains(onnx_type) ? names.at(onnx_type) : fmt::format("number {}", onnx_type);
}

std::optional<ops::Nibbles> nibbles_of(const TensorProto& proto) {
  enum { uint4 = 21, int4 };
  if (proto.type != uint4 && proto.type != int4) return std::nullopt;
  return ops::Nibbles{Shape(proto.dims), proto.type == int4};
}

Tensor load_tensor(const TensorProto& proto, const Source& source) {
  return in_context(fmt::format("tensor \"{}\"", proto.name), [&] {
    const bool is_packed = nibbles_of(proto).has_value();
    const TensorInfo declared(is_packed ? DataType::u8 : required_data_type(proto.type),
                              Shape(proto.dims));
    const TensorInfo info =
        is_packed ? TensorInfo(DataType::u8, {ceil_div(declared.elements(), 2)}) : declared;
    Tensor tensor = proto.is_external ? from_external(proto, info, source)
                    : proto.raw_data  ? from_bytes(*proto.raw_data, info, source.release_pages)
                    : info.type == DataType::f32 ? from_list(proto.floats, info)
                    : info.type == DataType::f64 ? from_list(proto.doubles, info)
                                                 : from_list(proto.integers, info);
    normalize_bools(tensor);
    return tensor;
  });
}

}  // namespace foveal::onnx
