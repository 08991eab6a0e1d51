#include "inputs.hpp"

#include <charconv>
#include <random>

#include "foveal/io.hpp"
#include "output.hpp"
#include "pictures.hpp"
#include "settings.hpp"

namespace foveal::cli {

namespace {

// Matches each "NAME=VALUE" or "VALUE" with an input. Those without a name go in order.
std::map<std::string, std::string> by_input(const Model& model,
                                            const std::vector<std::string>& entries) {
  const std::vector<Port>& ports = model.inputs();
  std::map<std::string, std::string> values;
  std::vector<std::string> unnamed;
  for (const std::string& entry : entries) {
    const auto named = std::find_if(ports.begin(), ports.end(), [&](const Port& port) {
      return entry.starts_with(port.name + "=") ||
             (!port.alias.empty() && entry.starts_with(port.alias + "="));
    });
    if (named != ports.end()) {
      const std::string& name = entry.starts_with(named->name + "=") ? named->name : named->alias;
      if (!values.emplace(named->name, entry.substr(name.size() + 1)).second) {
        refuse("the input \"{}\" is given twice", named->name);
      }
    } else if (std::error_code ignored;
               entry.find('=') != std::string::npos && !std::filesystem::exists(entry, ignored)) {
      refuse("the model has no input \"{}\"", entry.substr(0, entry.find('=')));
    } else {
      unnamed.push_back(entry);
    }
  }
  auto next = unnamed.begin();
  for (const Port& port : ports) {
    if (next != unnamed.end() && !values.contains(port.name)) values[port.name] = *next++;
  }
  if (next != unnamed.end()) {
    refuse("the model has {} inputs, so there is none for {}", ports.size(), *next);
  }
  return values;
}

Shape parse_shape(const std::string& text) {
  Shape shape;
  const char* end = text.data() + text.size();
  for (const char* next = text.data(); next < end;) {
    int64_t size = 0;
    const auto [rest, error] = std::from_chars(next, end, size);
    if (error != std::errc() || (rest != end && *rest != 'x' && *rest != ',')) {
      refuse("--shape: expected sizes such as 1x3x224x224, got {}", text);
    }
    shape.push_back(size);
    next = rest + 1;
  }
  return shape;
}

// Open sizes are 1 for the batch, 224 for the sides of a picture, and otherwise 16.
Shape usual_shape(const Port& port) {
  if (!port.shape) {
    refuse("the input \"{}\" has no declared shape: give one with --shape", port.name);
  }
  Shape shape = *port.shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == any_size) shape[axis] = axis == 0 ? 1 : shape.size() == 4 ? 224 : 16;
  }
  if (shape != *port.shape) {
    fmt::print(stderr, "The input \"{}\" has open sizes. Using {}; --shape chooses others.\n",
               printable(port.name), to_string(shape));
  }
  return shape;
}

Tensor seeded_input(const Port& port, const Shape& shape, std::mt19937& random) {
  const Tensor values({DataType::f32, shape});
  // Wide integers are usually indices, and 0 or 1 fits most tables.
  const float limit = port.type == DataType::u8 || port.type == DataType::i8 ? 127 : 1;
  std::normal_distribution<float> normal;
  std::uniform_real_distribution<float> uniform(0, limit);
  std::generate_n(values.data<float>(), values.elements(), [&] {
    return is_float(port.type) ? normal(random) : std::round(uniform(random));
  });
  return cast(values, {port.type});
}

// NumPy's default types are wider than most models'.
Tensor array_input(const Tensor& array, const Port& port) {
  if (array.type() == port.type ||
      !(is_float(array.type()) ? is_float(port.type)
                               : is_integer(array.type()) && is_integer(port.type))) {
    return array;
  }
  Tensor converted = cast(array, {port.type});
  if (is_integer(port.type) && cast(converted, {DataType::f64}).to_vector<double>() !=
                                   cast(array, {DataType::f64}).to_vector<double>()) {
    refuse("input \"{}\": some values do not fit in {}", port.name, to_string(port.type));
  }
  return converted;
}

Tensor file_input(const std::filesystem::path& path, const Port& port, const Arguments& arguments) {
  const std::string extension = lower_case_extension(path);
  if (extension == ".npy" || extension == ".npz") return array_input(io::read_npy(path), port);
  const Tensor picture = read_picture(path);
  const PrepareImage settings = load_settings(arguments, {}).image;
  return picture_input(picture,
                       fit_to_port(settings, port, {picture.shape()[0], picture.shape()[1]}), port,
                       arguments.open_device());
}

}  // namespace

PrepareImage fit_to_port(PrepareImage settings, const Port& port, Size2D fallback) {
  const Shape shape = port.shape.value_or(Shape{1, 3, any_size, any_size});
  const auto holds_channels = [&](int axis) {
    return shape.size() == 4 && (shape[axis] == 1 || shape[axis] == 3);
  };
  const bool first =
      holds_channels(1) || (shape.size() == 4 && shape[1] == any_size && !holds_channels(3));
  if (!first && !holds_channels(3)) {
    refuse("the input \"{}\" is {}, which is not a picture with 1 or 3 channels", port.name,
           to_string(port));
  }
  settings.layout = first ? Layout::nchw : Layout::nhwc;
  if (shape[first ? 1 : 3] == 1) settings.channels = ChannelOrder::gray;
  const auto side = [](int64_t given, int64_t declared, int64_t other) {
    return given != 0 ? given : declared != any_size ? declared : other;
  };
  settings.size = {side(settings.size.height, shape[first ? 2 : 1], fallback.height),
                   side(settings.size.width, shape[first ? 3 : 2], fallback.width)};
  // Bytes span the pixels' range, and their quantization does the normalising.
  if (port.type == DataType::u8 || port.type == DataType::i8) {
    settings.mean.fill(port.type == DataType::i8 ? 128 : 0);
    settings.deviation.fill(1);
  }
  return settings;
}

Tensor picture_input(const Tensor& picture, const PrepareImage& settings, const Port& port,
                     const Device& device) {
  Tensor values = prepare_image(picture, settings, device);
  if (port.type == DataType::f32) return values;
  return cast(is_float(port.type) ? values : unary(values, {UnaryKind::round}), {port.type});
}

const Port& picture_port(const Model& model) {
  if (model.inputs().size() != 1) {
    refuse("expected a model with one input, but it has {}", model.inputs().size());
  }
  return model.inputs()[0];
}

NamedTensors gather_inputs(const Model& model, const Arguments& arguments, bool invent) {
  const auto files = by_input(model, arguments.inputs);
  const auto shapes = by_input(model, arguments.shapes);
  std::mt19937 random(1);
  NamedTensors inputs;
  for (const Port& port : model.inputs()) {
    if (files.contains(port.name)) {
      inputs.add(port.name, file_input(files.at(port.name), port, arguments));
    } else if (invent) {
      inputs.add(port.name,
                 seeded_input(port,
                              shapes.contains(port.name) ? parse_shape(shapes.at(port.name))
                                                         : usual_shape(port),
                              random));
    } else {
      refuse("the input \"{}\" is missing: it takes {}", port.name, to_string(port));
    }
  }
  return inputs;
}

}  // namespace foveal::cli
