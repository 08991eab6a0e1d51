#include "import/tflite/model_file.hpp"

#include <flatbuffers/flexbuffers.h>

#include "core/bools.hpp"
#include "import/tflite/builtins.hpp"
#include "import/tflite/sparse.hpp"

namespace foveal::tflite {

namespace {

struct ElementType {
  std::string_view name;
  DataType type = DataType::none;
  // Of integers that are packed into bytes, lowest first.
  int packed_bits = 0;
  bool is_complex = false;
};

// In the order of their numbers.
constexpr std::array<ElementType, 23> element_types = {{
    {"FLOAT32", DataType::f32},
    {"FLOAT16", DataType::f16},
    {"INT32", DataType::i32},
    {"UINT8", DataType::u8},
    {"INT64", DataType::i64},
    {"strings"},
    {"BOOL", DataType::boolean},
    {"INT16", DataType::i16},
    {"COMPLEX64", DataType::f32, 0, true},
    {"INT8", DataType::i8},
    {"FLOAT64", DataType::f64},
    {"COMPLEX128", DataType::f64, 0, true},
    {"UINT64", DataType::u64},
    {"RESOURCE"},
    {"VARIANT"},
    {"UINT32", DataType::u32},
    {"UINT16", DataType::u16},
    {"INT4", DataType::i8, 4},
    {"BFLOAT16", DataType::bf16},
    {"INT2", DataType::i8, 2},
    {"UINT4", DataType::u8, 4},
    {"FLOAT8_E4M3FN"},
    {"FLOAT8_E5M2"},
}};

Dims dims_of(const std::vector<int32_t>& values) {
  return Dims(std::vector<int64_t>(values.begin(), values.end()));
}

Tensor stored_values(const TensorInfo& info, int packed_bits, std::string_view data) {
  const int64_t bytes = packed_bits == 0 ? info.bytes() : (info.elements() * packed_bits + 7) / 8;
  if (std::ssize(data) != bytes) invalid("{} takes {} bytes, but has {}", info, bytes, data.size());
  Tensor values(info);
  char* to = reinterpret_cast<char*>(values.raw_data());
  if (packed_bits == 0) {
    data.copy(to, data.size());
    normalize_bools(values);
    return values;
  }
  const int sign = info.type == DataType::i8 ? 1 << (packed_bits - 1) : 0;
  for (int64_t i = 0, count = info.elements(); i < count; ++i) {
    const int64_t bit = i * packed_bits;
    const int bits = static_cast<uint8_t>(data[bit / 8]) >> bit % 8 & ((1 << packed_bits) - 1);
    to[i] = static_cast<char>((bits ^ sign) - sign);
  }
  return values;
}

std::string name_of_code(const Table& code) {
  const std::string name =
      builtin_name(std::max<int>(code.scalar<uint8_t>(field::old_code).value_or(0),
                                 code.scalar<int32_t>(field::code).value_or(0)));
  return name == "CUSTOM" ? fmt::format("CUSTOM {}", code.bytes(field::custom_name)) : name;
}

void read_builtin_options(const Table& op, const std::vector<Field>& fields, Settings& settings) {
  std::optional<Table> options = op.table(field::options);
  if (!options) options = op.table(field::options_2);
  for (int i = 0; options && i < std::ssize(fields); ++i) {
    std::optional<double> value;
    switch (fields[i].type) {
      case Field::byte: value = options->scalar<int8_t>(i); break;
      case Field::integer: value = options->scalar<int32_t>(i); break;
      case Field::wide: value = options->scalar<int64_t>(i); break;
      case Field::real: value = options->scalar<float>(i); break;
      case Field::list: settings.list = options->list<int32_t>(i); break;
      case Field::reals: settings.reals = options->list<float>(i); break;
      case Field::unread: break;
    }
    if (value) settings.options.emplace(fields[i].name, *value);
  }
}

// MediaPipe's options are the bytes of a C struct of ints, whose paddings count from 1.
void read_struct_options(const Table& op, const std::vector<Field>& fields, Settings& settings) {
  std::string_view bytes = op.bytes(field::custom_options);
  Table::check(bytes.size() >= fields.size() * sizeof(int32_t));
  for (const Field& member : fields) {
    int32_t value = 0;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
    const bool is_padding = member.name == "padding";
    expect(!is_padding || value == 1 || value == 2, "padding", "same or valid", value);
    settings.options.emplace(member.name, is_padding ? value - 1 : value);
  }
}

void read_map_options(const Table& op, Settings& settings) {
  // A copy is aligned.
  const std::vector<uint8_t> bytes = op.list<uint8_t>(field::custom_options);
  Table::check(flexbuffers::VerifyBuffer(bytes.data(), bytes.size()));
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  for (size_t i = 0; i < map.size(); ++i) {
    settings.options[map.Keys()[i].AsKey()] = map.Values()[i].AsDouble();
  }
}

}  // namespace

ModelFile::ModelFile(std::string_view content)
    : content_(content),
      file_(content),
      root_(Table::root(file_, reinterpret_cast<const uint8_t*>(content.data()))),
      buffers_(root_.tables(field::buffers)),
      codes_(root_.tables(field::operator_codes)),
      subgraphs_(root_.tables(field::subgraphs)) {
  if (subgraphs_.empty()) invalid("the TFLite file holds no graph");
}

const Table& ModelFile::subgraph(int64_t index) const {
  Table::check(index >= 0 && index < subgraph_count());
  return subgraphs_[index];
}

std::string_view ModelFile::buffer_at(uint32_t index) const {
  if (index == 0 && buffers_.empty()) return {};
  Table::check(index < buffers_.size());
  const uint64_t offset = buffers_[index].scalar<uint64_t>(field::data_offset).value_or(0);
  if (offset <= 1) return buffers_[index].bytes(field::data);
  Table::check(offset <= content_.size());
  return content_.substr(offset, buffers_[index].scalar<uint64_t>(field::data_size).value_or(0));
}

Quantization ModelFile::quantization_of(const Table& tensor, DataType type, const Shape& shape) {
  const std::optional<Table> table = tensor.table(field::quantization);
  if (!table || !is_integer(type)) return {};
  if (table->scalar<uint8_t>(field::details_type).value_or(0) != 0) {
    missing_.insert("block or custom quantization");
  }
  std::vector<float> scales = table->list<float>(field::scales);
  const std::vector<int64_t> wide = table->list<int64_t>(field::zero_points);
  if (std::count(scales.begin(), scales.end(), 0.0f) == std::ssize(scales)) return {};
  // A channel whose weights are all 0 may have the scale 0.
  for (float& scale : scales) {
    scale = scale >= 0 ? std::max(scale, std::numeric_limits<float>::min()) : scale;
  }
  std::vector<int32_t> zero_points(wide.begin(), wide.end());
  if (zero_points.size() <= 1) {
    zero_points.resize(scales.size(), wide.empty() ? 0 : zero_points[0]);
  }
  if (scales.size() == 1) return {scales[0], zero_points[0]};
  // Some converters give a bias its weights' axis.
  return Quantization::per_channel(
      shape.size() == 1 ? 0 : table->scalar<int32_t>(field::quantized_axis).value_or(0), scales,
      zero_points);
}

void ModelFile::read_tensor(const Table& tensor, DeclaredTensor& declared) {
  const uint8_t code = tensor.scalar<uint8_t>(field::type).value_or(0);
  const ElementType element =
      code < element_types.size() ? element_types[code] : ElementType{"unknown element types"};
  const auto shape_in = [&](int list) {
    Shape shape = dims_of(tensor.list<int32_t>(list));
    if (element.is_complex) shape.push_back(2);
    return shape;
  };
  Port& port = declared.port;
  declared.is_complex = element.is_complex;
  declared.is_variable = tensor.scalar<uint8_t>(field::is_variable).value_or(0) != 0;
  const Shape& shape = declared.stored_shape = shape_in(field::shape);
  port.type = element.type;
  port.shape = declared.is_variable || tensor.list<int32_t>(field::shape_signature).empty()
                   ? shape
                   : shape_in(field::shape_signature);
  port.quantization = quantization_of(tensor, port.type, shape);
  if (tensor.scalar<uint32_t>(field::external_buffer).value_or(0) != 0) {
    missing_.insert("external weights");
  }
  if (port.type == DataType::none) {
    // A resource is the handle of a variable.
    if (element.name != "RESOURCE") missing_.emplace(element.name);
    return;
  }
  const std::string_view data = buffer_at(tensor.scalar<uint32_t>(field::buffer).value_or(0));
  const std::optional<Table> sparsity = tensor.table(field::sparsity);
  if (element.packed_bits != 0 && (data.empty() || sparsity)) {
    missing_.insert(fmt::format("{} other than dense weights", element.name));
    return;
  }
  if (data.empty() && shape.product() != 0) return;
  const TensorInfo info(port.type, shape, port.quantization);
  declared.constant =
      sparsity ? densified(*sparsity, info, data) : stored_values(info, element.packed_bits, data);
}

const std::vector<DeclaredTensor>& ModelFile::tensors_of(int64_t index) {
  const auto [found, is_new] = tensors_.try_emplace(index);
  std::vector<DeclaredTensor>& all = found->second;
  if (!is_new) return all;
  for (const Table& tensor : subgraph(index).tables(field::tensors)) {
    count_made(sizeof(DeclaredTensor));
    std::string name(tensor.bytes(field::name));
    // Ports go by name, so each needs its own.
    while (name.empty() || !names_.insert(name).second) {
      name += fmt::format("_{}", names_.size());
    }
    in_context(fmt::format("tensor \"{}\"", name),
               [&] { read_tensor(tensor, all.emplace_back(DeclaredTensor{{name}})); });
  }
  return all;
}

std::string ModelFile::name_of(const Table& op) const {
  const uint32_t index = op.scalar<uint32_t>(field::code_index).value_or(0);
  Table::check(index < codes_.size());
  return name_of_code(codes_[index]);
}

bool ModelFile::has_operator(std::string_view name) const {
  return std::any_of(codes_.begin(), codes_.end(),
                     [&](const Table& code) { return name_of_code(code) == name; });
}

void ModelFile::read_options(const Table& op, const Converter& converter, Settings& settings) {
  if (!converter.name.starts_with("CUSTOM ")) {
    return read_builtin_options(op, converter.fields, settings);
  }
  converter.fields.empty() ? read_map_options(op, settings)
                           : read_struct_options(op, converter.fields, settings);
}

void ModelFile::refuse_what_is_missing() const {
  if (misses_anything()) unsupported("unsupported in this TFLite model: {}", join(missing_));
}

}  // namespace foveal::tflite
