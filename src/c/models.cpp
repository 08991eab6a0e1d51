#include "c/models.hpp"

using namespace foveal;
using namespace foveal::c;

static_assert(FOVEAL_ANY == any_size);

namespace {

using MetadataEntry = std::pair<const std::string, std::string>;

std::string_view signature_from(const char* name) { return name == nullptr ? "" : name; }

const Port& port_of(const foveal_port* handle) { return required(handle, "port").port; }

}  // namespace

PortList::PortList(const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    std::vector<std::string> axis_names = port.axis_names;
    axis_names.resize(port.shape ? port.shape->size() : 0);
    ports_.push_back({port, StringList(axis_names)});
  }
  for (const foveal_port& port : ports_) pointers_.push_back(&port);
}

foveal_model::foveal_model(Model loaded)
    : model(std::move(loaded)),
      inputs(model.inputs()),
      outputs(model.outputs()),
      metadata_keys(list_of(model.metadata(), &MetadataEntry::first)),
      metadata_values(list_of(model.metadata(), &MetadataEntry::second)),
      signatures(model.signatures()) {}

foveal_status foveal_model_load(const char* path, const foveal_device* device,
                                const char* signature, foveal_model** model) {
  return create(model, [&] {
    return Model(std::filesystem::path(required_text(path, "path")), device_of(device),
                 signature_from(signature));
  });
}

foveal_status foveal_model_load_bytes(const void* content, size_t size, const foveal_device* device,
                                      const char* signature, foveal_model** model) {
  return create(model, [&] {
    return Model(required_array(static_cast<const std::byte*>(content), size, "content"),
                 device_of(device), signature_from(signature));
  });
}

void foveal_model_free(foveal_model* model) { delete model; }

foveal_status foveal_model_inputs(const foveal_model* model, const foveal_port* const** ports,
                                  size_t* count) {
  return Results(ports, count).from([&] { return required(model, "model").inputs.listed(); });
}

foveal_status foveal_model_outputs(const foveal_model* model, const foveal_port* const** ports,
                                   size_t* count) {
  return Results(ports, count).from([&] { return required(model, "model").outputs.listed(); });
}

foveal_status foveal_model_metadata(const foveal_model* model, const char* const** keys,
                                    const char* const** values, size_t* count) {
  return Results(keys, values, count).from([&] {
    const foveal_model& own = required(model, "model");
    return std::tuple(own.metadata_keys.data(), own.metadata_values.data(),
                      own.metadata_keys.size());
  });
}

foveal_status foveal_model_signatures(const foveal_model* model, const char* const** names,
                                      size_t* count) {
  return Results(names, count).from([&] { return required(model, "model").signatures.listed(); });
}

foveal_status foveal_model_is_stateful(const foveal_model* model, int32_t* is_stateful) {
  return Results(is_stateful).from([&] { return required(model, "model").model.is_stateful(); });
}

foveal_status foveal_port_name(const foveal_port* port, const char** name) {
  return Results(name).from([&] { return port_of(port).name.c_str(); });
}

foveal_status foveal_port_alias(const foveal_port* port, const char** alias) {
  return Results(alias).from([&] { return port_of(port).alias.c_str(); });
}

foveal_status foveal_port_type(const foveal_port* port, foveal_type* type) {
  return Results(type).from([&] { return type_number(port_of(port).type); });
}

foveal_status foveal_port_shape(const foveal_port* port, const int64_t** shape,
                                const char* const** axis_names, int32_t* rank) {
  return Results(shape, axis_names, rank).from([&] {
    const std::optional<Shape>& sizes = port_of(port).shape;
    return std::tuple(sizes ? sizes->begin() : nullptr, port->axis_names.data(),
                      sizes ? sizes->size() : FOVEAL_ANY);
  });
}

foveal_status foveal_port_quantization(const foveal_port* port, int32_t* axis, const float** scales,
                                       const int32_t** zero_points, size_t* count) {
  return Results(axis, scales, zero_points, count).from([&] {
    return parts_of(port_of(port).quantization);
  });
}

foveal_status foveal_state_create(const foveal_model* model, const char* const* outputs,
                                  const char* const* inputs, size_t count, foveal_state** state) {
  return create(state, [&] {
    const std::span from = required_array(outputs, count, "outputs");
    const std::span to = required_array(inputs, count, "inputs");
    Feedback feedback;
    for (size_t i = 0; i < count; ++i) {
      feedback.emplace_back(required_text(from[i], "outputs"), required_text(to[i], "inputs"));
    }
    return foveal_state{required(model, "model").model.new_state(feedback)};
  });
}

void foveal_state_free(foveal_state* state) { delete state; }

foveal_status foveal_state_reset(foveal_state* state) {
  return guarded([&] { required(state, "state").state.reset(); });
}
