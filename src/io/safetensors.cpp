#include <nlohmann/json.hpp>

#include "core/bools.hpp"
#include "core/mapped_file.hpp"
#include "core/wrong_files.hpp"
#include "foveal/io.hpp"

namespace foveal::io {

namespace {

DataType parse_type(const std::string& name) {
  const std::map<std::string, DataType> types = {
      {"F32", DataType::f32},     {"F16", DataType::f16}, {"BF16", DataType::bf16},
      {"F64", DataType::f64},     {"I8", DataType::i8},   {"U8", DataType::u8},
      {"I16", DataType::i16},     {"U16", DataType::u16}, {"I32", DataType::i32},
      {"U32", DataType::u32},     {"I64", DataType::i64}, {"U64", DataType::u64},
      {"BOOL", DataType::boolean}};
  if (!types.contains(name)) unsupported("the element type {} is not supported", name);
  return types.at(name);
}

Tensor parse_tensor(const nlohmann::json& entry, std::string_view data) {
  const TensorInfo info(parse_type(entry.at("dtype")),
                        Shape(entry.at("shape").get<std::vector<int64_t>>()));
  const auto [begin, end] = entry.at("data_offsets").get<std::array<uint64_t, 2>>();
  if (end > data.size()) {
    invalid("the file is truncated: the data should end at byte {}, but only {} are there", end,
            data.size());
  }
  if (begin > end || std::cmp_not_equal(end - begin, info.bytes())) {
    invalid("{} takes {} bytes, but lies from {} to {}", info, info.bytes(), begin, end);
  }
  Tensor tensor(info);
  data.copy(reinterpret_cast<char*>(tensor.raw_data()), end - begin, begin);
  normalize_bools(tensor);
  return tensor;
}

NamedTensors parse_safetensors(std::string_view content) {
  refuse_failed_download(content);
  uint64_t length = 0;
  if (content.size() <= sizeof length || content[sizeof length] != '{') {
    invalid("this is not a safetensors file");
  }
  content.copy(reinterpret_cast<char*>(&length), sizeof length);
  content.remove_prefix(sizeof length);
  if (length > content.size()) invalid("the file is truncated in its header");
  try {
    NamedTensors tensors;
    uint64_t claimed = 0;
    const nlohmann::json header = nlohmann::json::parse(content.substr(0, length));
    for (const auto& item : header.items()) {
      if (item.key() == "__metadata__") continue;
      tensors.add(item.key(), in_context(fmt::format("tensor \"{}\"", item.key()), [&] {
                    Tensor tensor = parse_tensor(item.value(), content.substr(length));
                    if ((claimed += tensor.info().bytes()) > content.size() - length) {
                      invalid("it overlaps another");
                    }
                    return tensor;
                  }));
    }
    return tensors;
  } catch (const nlohmann::json::exception& error) {
    invalid("the header is damaged: {}", error.what());
  }
}

}  // namespace

NamedTensors read_safetensors(const std::filesystem::path& path) {
  return in_context(path.string(), [&] { return parse_safetensors(MappedFile(path).content()); });
}

}  // namespace foveal::io
