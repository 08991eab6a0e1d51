#pragma once

#include <functional>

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
  std::string doc;
  // One that ends in '?' is optional, and one in '*' a sequence.
  std::vector<std::string> inputs;
  std::vector<Parameter> options;
  // From one value per option.
  std::function<Op(const nb::list&)> make;
  // Whether it returns one array, and not a list.
  bool single = true;
};

const std::vector<Function>& all_functions();

// One member of an options struct, as a parameter.
template <class Options, class T>
struct Member {
  const char* name;
  T Options::*pointer;
  bool required = false;

  Function::Parameter parameter(const Options& preset) const {
    return {name, Option<T>::annotation(), required ? "" : Option<T>::show(preset.*pointer)};
  }

  void read(nb::handle value, Options& options) const {
    try {
      options.*pointer = Option<T>::read(value);
    } catch (const std::exception&) {
      refuse(std::string(name) + ": expected " + Option<T>::annotation() + ", got " +
             nb::repr(value).c_str());
    }
  }
};

template <class Options, class T>
Member(const char*, T Options::*) -> Member<Options, T>;

// `preset` gives the defaults, and the options that the function does not show.
template <class Options, class... T>
Function function(std::string_view name, const Options& preset, std::vector<std::string> inputs,
                  std::string doc, Member<Options, T>... members) {
  const auto make = [=]([[maybe_unused]] const nb::list& values) -> Op {
    Options options = preset;
    [[maybe_unused]] size_t next = 0;
    (members.read(values[next++], options), ...);
    return options;
  };
  return {
      std::string(name), std::move(doc), std::move(inputs), {members.parameter(preset)...}, make};
}

inline Function returning_list(Function function) {
  function.single = false;
  return function;
}

}  // namespace foveal::python
