#include "import/tflite/importer.hpp"

#include <flatbuffers/flexbuffers.h>

#include <cmath>
#include <set>

#include "core/bools.hpp"
#include "core/fork.hpp"
#include "import/tflite/builtins.hpp"
#include "import/tflite/call.hpp"
#include "import/tflite/flatbuffer.hpp"
#include "import/tflite/sparse.hpp"

namespace foveal::tflite {

namespace {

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
enum { code_index, inputs, outputs, options = 4, custom_options };
enum { old_code, custom_name, code = 3 };
enum { data, data_offset, data_size };
}  // namespace field

const Converter* find_converter(std::string_view name) {
  const Converters& all = computed_once([] { return all_families(); });
  const auto found = std::find_if(
      all.begin(), all.end(), [&](const Converter& converter) { return converter.name == name; });
  return found == all.end() ? nullptr : &*found;
}

Dims dims_of(const std::vector<int32_t>& values) {
  return Dims(std::vector<int64_t>(values.begin(), values.end()));
}

void read_options(const Table& op, const std::vector<Field>& fields, Settings& settings) {
  const std::optional<Table> options = op.table(field::options);
  for (int i = 0; options && i < std::ssize(fields); ++i) {
    std::optional<double> value;
    switch (fields[i].type) {
      case Field::byte: value = options->scalar<int8_t>(i); break;
      case Field::integer: value = options->scalar<int32_t>(i); break;
      case Field::real: value = options->scalar<float>(i); break;
      case Field::list: settings.list = options->list<int32_t>(i); break;
      case Field::unread: break;
    }
    if (value) settings.options.emplace(fields[i].name, *value);
  }
}

void read_custom_options(const Table& op, Settings& settings) {
  // A copy is aligned.
  const std::vector<uint8_t> bytes = op.list<uint8_t>(field::custom_options);
  Table::check(flexbuffers::VerifyBuffer(bytes.data(), bytes.size()));
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  for (size_t i = 0; i < map.size(); ++i) {
    settings.options[map.Keys()[i].AsKey()] = map.Values()[i].AsDouble();
  }
}

// "serving_default", or else the only signature, or else that of the first subgraph.
std::optional<Table> default_signature(const Table& model) {
  const std::vector<Table> signatures = model.tables(field::signatures);
  std::optional<Table> other;
  for (const Table& signature : signatures) {
    if (signature.bytes(field::signature_key) == "serving_default") return signature;
    if (signatures.size() == 1 ||
        signature.scalar<uint32_t>(field::signature_subgraph).value_or(0) == 0) {
      other = signature;
    }
  }
  return other;
}

// One that is already some port's name would be ambiguous, and is left out.
void add_aliases(const std::vector<Table>& aliases, const std::vector<int>& slots,
                 std::vector<Port>& ports) {
  if (std::max(aliases.size(), ports.size()) > max_ports) return;
  for (const Table& entry : aliases) {
    const std::string_view alias = entry.bytes(field::alias);
    const auto slot = std::find(slots.begin(), slots.end(),
                                int64_t{entry.scalar<uint32_t>(field::aliased_tensor).value_or(0)});
    const auto is_named_so = [&](const Port& port) { return port.is_named(alias); };
    if (slot != slots.end() && std::none_of(ports.begin(), ports.end(), is_named_so)) {
      ports[slot - slots.begin()].alias = alias;
    }
  }
}

class Importer {
 public:
  explicit Importer(std::string_view content) : content_(content), file_(content) {}

  graph::Blueprint run() {
    const Table model = Table::root(file_, reinterpret_cast<const uint8_t*>(content_.data()));
    buffers_ = model.tables(field::buffers);
    codes_ = model.tables(field::operator_codes);
    const std::vector<Table> graphs = model.tables(field::subgraphs);
    if (graphs.empty()) invalid("the TFLite file holds no graph");
    const std::optional<Table> signature = default_signature(model);
    const uint32_t index =
        signature ? signature->scalar<uint32_t>(field::signature_subgraph).value_or(0) : 0;
    Table::check(index < graphs.size());
    const Table& graph = graphs[index];
    for (const Table& tensor : graph.tables(field::tensors)) add_tensor(tensor);
    const auto add_ports = [&](int list, int aliases, std::vector<Port>& ports,
                               std::vector<int>& slots) {
      slots = slots_of(graph, list);
      for (const int slot : slots) ports.push_back(port_at(slot));
      if (signature) add_aliases(signature->tables(aliases), slots, ports);
    };
    add_ports(field::graph_inputs, field::signature_inputs, blueprint_.inputs,
              blueprint_.main.inputs);
    add_ports(field::graph_outputs, field::signature_outputs, blueprint_.outputs,
              blueprint_.main.outputs);
    make_variable(blueprint_.main.inputs);
    for (const Table& op : graph.tables(field::operators)) add_operator(op);
    for (const Table& entry : model.tables(field::metadata)) add_metadata(entry);
    if (!missing_.empty()) unsupported("unsupported in this TFLite model: {}", join(missing_));
    if (blueprint_.outputs.empty()) invalid("the model has no output");
    return std::move(blueprint_);
  }

 private:
  std::vector<int> slots_of(const Table& table, int list) const {
    std::vector<int> slots = table.list<int32_t>(list);
    for (const int slot : slots) Table::check(slot >= graph::no_slot && slot < std::ssize(ports_));
    return slots;
  }

  const Port& port_at(int slot) const {
    Table::check(slot != graph::no_slot);
    return ports_[slot];
  }

  // What is fed or computed is no constant, even if its stored shape is empty and so needs no data.
  void make_variable(const std::vector<int>& slots) {
    for (const int slot : slots) blueprint_.slots[slot].constant = {};
  }

  DataType type_of(const Table& tensor) {
    using T = DataType;
    static constexpr std::array types = {
        T::f32, T::f16,  T::i32, T::u8,   T::i64,  T::none, T::boolean, T::i16,  T::none, T::i8,
        T::f64, T::none, T::u64, T::none, T::none, T::u32,  T::u16,     T::none, T::bf16};
    const uint8_t code = tensor.scalar<uint8_t>(field::type).value_or(0);
    if (code < types.size() && types[code] != T::none) return types[code];
    enum { string = 5, int4 = 17 };
    missing_.insert(code == string ? "strings"
                    : code == int4 ? "4-bit integers"
                                   : fmt::format("the element type number {}", code));
    return T::none;
  }

  Quantization quantization_of(const Table& tensor, DataType type, const Shape& shape) {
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

  std::string_view buffer_at(uint32_t index) const {
    if (index == 0 && buffers_.empty()) return {};
    Table::check(index < buffers_.size());
    const uint64_t offset = buffers_[index].scalar<uint64_t>(field::data_offset).value_or(0);
    if (offset <= 1) return buffers_[index].bytes(field::data);
    Table::check(offset <= content_.size());
    return content_.substr(offset, buffers_[index].scalar<uint64_t>(field::data_size).value_or(0));
  }

  // Most entries are FlatBuffers of their own, for other tools. Text is filled up with zeros.
  void add_metadata(const Table& entry) {
    const std::string_view data =
        buffer_at(entry.scalar<uint32_t>(field::metadata_buffer).value_or(0));
    file_.count_read(std::ssize(data));
    const std::string_view text = data.substr(0, data.find_last_not_of('\0') + 1);
    const auto is_control = [](uint8_t letter) {
      return letter < ' ' && letter != '\t' && letter != '\n' && letter != '\r';
    };
    if (std::none_of(text.begin(), text.end(), is_control)) {
      blueprint_.metadata.emplace(entry.bytes(field::metadata_name), text);
    }
  }

  void add_tensor(const Table& tensor) {
    Port& port = ports_.emplace_back(Port{std::string(tensor.bytes(field::name))});
    // Ports go by name, so each needs its own.
    while (port.name.empty() || !names_.insert(port.name).second) {
      port.name += fmt::format("_{}", ports_.size() - 1);
    }
    graph::Slot& slot = blueprint_.slots.emplace_back(graph::Slot{port.name});
    in_context(fmt::format("tensor \"{}\"", port.name), [&] {
      const Shape shape = dims_of(tensor.list<int32_t>(field::shape));
      const Shape signature = dims_of(tensor.list<int32_t>(field::shape_signature));
      port.type = type_of(tensor);
      port.shape = signature.empty() ? shape : signature;
      port.quantization = quantization_of(tensor, port.type, shape);
      if (tensor.scalar<uint32_t>(field::external_buffer).value_or(0) != 0) {
        missing_.insert("external weights");
      }
      const std::string_view data = buffer_at(tensor.scalar<uint32_t>(field::buffer).value_or(0));
      if (port.type == DataType::none || (data.empty() && shape.product() != 0)) return;
      const TensorInfo info(port.type, shape, port.quantization);
      if (const std::optional<Table> sparsity = tensor.table(field::sparsity)) {
        slot.constant = densified(*sparsity, info, data);
        return;
      }
      if (std::ssize(data) != info.bytes()) {
        invalid("{} takes {} bytes, but has {}", info, info.bytes(), data.size());
      }
      slot.constant = Tensor(info);
      data.copy(reinterpret_cast<char*>(slot.constant.raw_data()), data.size());
      normalize_bools(slot.constant);
    });
  }

  void add_operator(const Table& op) {
    graph::check_node_count(blueprint_.main.steps.size() + 1);
    const uint32_t index = op.scalar<uint32_t>(field::code_index).value_or(0);
    Table::check(index < codes_.size());
    const int code = std::max<int>(codes_[index].scalar<uint8_t>(field::old_code).value_or(0),
                                   codes_[index].scalar<int32_t>(field::code).value_or(0));
    std::string name = builtin_name(code);
    const bool is_custom = name == "CUSTOM";
    if (is_custom) name += fmt::format(" {}", codes_[index].bytes(field::custom_name));
    const Converter* converter = find_converter(name);
    if (converter == nullptr) return void(missing_.insert(name));

    auto settings = std::make_shared<Settings>();
    is_custom ? read_custom_options(op, *settings) : read_options(op, converter->fields, *settings);
    const std::vector<int> outputs = slots_of(op, field::outputs);
    Table::check(!outputs.empty());
    for (const int slot : outputs) settings->outputs.push_back(port_at(slot));
    make_variable(outputs);
    blueprint_.main.steps.push_back(
        {settings->outputs[0].name, slots_of(op, field::inputs), outputs,
         [converter, settings](graph::Tracer& tracer, const std::vector<Value>& values) {
           Call call(*settings, tracer, values);
           call.reinterpret_as_result(converter->copies);
           return call.finish(converter->convert(call));
         }});
  }

  std::string_view content_;
  File file_;
  std::vector<Table> buffers_;
  std::vector<Table> codes_;
  // One for each tensor.
  std::vector<Port> ports_;
  std::set<std::string> names_;
  std::set<std::string> missing_;
  graph::Blueprint blueprint_;
};

}  // namespace

graph::Blueprint import_model(std::string_view content) {
  if (reinterpret_cast<uintptr_t>(content.data()) % 8 == 0) return Importer(content).run();
  // The verifier takes the start to be aligned.
  const std::string aligned(content);
  return Importer(aligned).run();
}

}  // namespace foveal::tflite
