#pragma once

#include <map>
#include <string>

#include "core/arithmetic.hpp"
#include "graph/tracer.hpp"

namespace foveal::tflite {

using ops::Term;
using ops::Terms;

// What is kept of an operator once the file is closed.
struct Settings {
  // The options that the file gives. No operator has more than one that is a list.
  std::map<std::string, double, std::less<>> options;
  std::vector<int32_t> list;
  std::vector<float> reals;
  // As they are declared. The inputs that it updates follow its own.
  std::vector<Port> outputs;
  // Per input, and of the first output.
  std::vector<bool> complex_inputs;
  bool gives_complex = false;
  // No other operator of the model has it.
  int64_t number = 0;
};

// Which inputs an operator only moves or compares. LiteRT hands their bytes on, whatever
// quantization the result declares.
enum class Copies { none, first, second, all };

// One operator while it is traced. Converters see floats in place of quantized tensors, and their
// results are quantized as declared. The graph then fuses the casts away.
class Call final : public graph::Builder {
 public:
  Call(const Settings& settings, graph::Tracer& tracer, std::vector<Value> inputs)
      : Builder(tracer.ir()), settings_(settings), tracer_(tracer), inputs_(std::move(inputs)) {}

  size_t input_count() const { return inputs_.size(); }
  // Not present() if it is left out.
  Term stored(size_t index) {
    return index < inputs_.size() ? Term(*this, inputs_[index]) : Term();
  }
  Term operator[](size_t index) { return as_real(stored(index)); }
  Terms all_inputs();
  static Term as_real(const Term& x) {
    return x.present() && x.example().is_quantized() ? x.cast(DataType::f32) : x;
  }
  // An input's values, for deciding shapes.
  Sizes sizes_in(size_t index);
  Size size_in(size_t index);
  // The same, pinned.
  long double scalar(size_t index);
  std::vector<int64_t> integers(size_t index);
  int axis(size_t index);

  // The options, by their names in TFLite's schema. One that is left out has its default.
  float real(std::string_view name) const { return static_cast<float>(option(name, 0)); }
  int integer(std::string_view name, int fallback = 0) const {
    return static_cast<int>(option(name, fallback));
  }
  bool flag(std::string_view name) const { return option(name, 0) != 0; }
  Dims list() const {
    return Dims(std::vector<int64_t>(settings_.list.begin(), settings_.list.end()));
  }
  const std::vector<float>& reals() const { return settings_.reals; }
  // Without a fallback, it is required.
  double option(std::string_view name, std::optional<double> fallback = {}) const;
  size_t output_count() const { return settings_.outputs.size(); }

  const Port& output(size_t index) const { return settings_.outputs[index]; }
  // A complex tensor has a last axis for its two parts.
  bool is_complex(size_t index) const {
    return index < settings_.complex_inputs.size() && settings_.complex_inputs[index];
  }
  bool gives_complex() const { return settings_.gives_complex; }
  int64_t number() const { return settings_.number; }

  // The fused one, or else the identity.
  Activation activation() const;
  Term activated(const Term& x) const;
  Term make(const Op& op) { return {*this, add(op, {}, {})[0]}; }
  // Makes the stored integers of an input stand for other numbers.
  void reinterpret(size_t index, const Quantization& quantization);
  // The same bytes as i8, without a quantization.
  void make_signed(size_t index);
  // Of weights beside floats, LiteRT takes no notice of a zero point, nor of an unsigned type.
  void make_symmetric(size_t index);
  void reinterpret_as_result(Copies copied);
  // In the types that the file declares.
  std::vector<Value> finish(const Terms& results) const;

 private:
  Tensor contents(size_t index);

  const Settings& settings_;
  graph::Tracer& tracer_;
  std::vector<Value> inputs_;
};

inline Term complex_part(const Term& x, int part) {
  return x.slice(-1, part, part + 1).squeeze(-1);
}
inline Term complex_of(const Term& real, const Term& imaginary) {
  return ops::join_along(-1, {real.unsqueeze(-1), imaginary.unsqueeze(-1)});
}

// A field of an operator's options table. A byte is also a bool or an enumeration.
struct Field {
  enum Type { byte, integer, wide, real, list, reals, unread };

  std::string_view name;
  Type type;
};

inline constexpr Field fused_activation{"fused_activation_function", Field::byte};

enum class Trait {
  none,
  // It treats the parts of complex numbers alike, as do all that copy an input.
  linear,
  // Its converter handles complex tensors itself.
  complex,
  // It has the run's seeds as a last input.
  random,
  // It gives a result with room to spare, and the number of rows in use.
  counted,
};

struct Converter {
  // A built-in operator's name, or a custom one's after "CUSTOM ".
  std::string_view name;
  // Null for those that join subgraphs and variables.
  Terms (*convert)(Call&);
  Copies copies = Copies::none;
  // The first fields of its options, in order. A custom operator without any has a map.
  std::vector<Field> fields = {};
  Trait trait = Trait::none;
  // The inputs that it overwrites, if they are variables. Its results end with their new values.
  std::vector<size_t> updates = {};
};

using Converters = std::vector<Converter>;

// Null if there is none.
const Converter* find_converter(std::string_view name);
// One step of a blueprint.
std::vector<Value> expand(const Converter& converter, const Settings& settings,
                          graph::Tracer& tracer, const std::vector<Value>& inputs);

// Written by the build, which finds each function of this folder that gives such a list.
Converters all_families();

}  // namespace foveal::tflite
