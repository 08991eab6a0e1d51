#pragma once

#include <functional>
#include <map>

#include "options.hpp"

namespace foveal::python {

// A Python function that applies an operator. write_functions.py turns these into source.
struct Function {
  struct Parameter {
    std::string name;
    std::string annotation;
    // Empty if it is required.
    std::string fallback;
  };

  std::string name;
  // Empty for that of the operator's header.
  std::string doc;
  // One that ends in '?' is optional, one in '=' an optional keyword, and one in '*' a sequence.
  std::vector<std::string> inputs;
  std::vector<Parameter> options;
  // It gives the defaults, and the options that the function does not show.
  Op preset;
  // For each option of the operator: its place among `options`, or none.
  std::vector<std::optional<size_t>> places = {};
  bool returns_several = false;
  // Its last output counts the rows in use. Outside a graph, the others are cut to that.
  bool counted = false;
  // On quantized inputs it is wrapped in Quantized, whose two options come last.
  bool quantizable = false;
  // For an operator whose outputs are a list and its length: the rows in use, outside a graph.
  std::function<KeyPoints(const Op&, const std::vector<Tensor>&, const Device&)> find = {};

  // From one value per option.
  Op make(const nb::list& values) const;
};

const std::vector<Function>& all_functions();
std::vector<Function> detection_functions();
std::vector<Function> feature_functions();
std::vector<Function> signal_functions();
std::vector<Function> vision_functions();

// Where a function differs from its operator. Options go by their names in C++.
struct Form {
  using Names = std::vector<std::string_view>;

  std::vector<std::string> inputs = {};
  // In this order.
  Names only = {};
  Names without = {};
  Names required = {};
  std::map<std::string_view, std::string_view> renamed = {};
};

Function function(std::string_view name, const Op& preset, std::string doc, const Form& form = {});

inline Function returning_several(Function function) {
  function.returns_several = true;
  return function;
}

inline Function returning_counted(Function function) {
  function.returns_several = function.counted = true;
  return function;
}

Function quantizable(Function function);

inline const std::string capacity_note =
    " `return_count` adds how many there are in all. A graph needs a `capacity`, and always gives "
    "the list, filled up with zeros, and that count.";

inline Function returning_found(Function function, decltype(Function::find) find) {
  function.find = std::move(find);
  return function;
}

}  // namespace foveal::python
