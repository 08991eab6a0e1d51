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
  // One that ends in '?' is optional, one in '=' an optional keyword, and one in '*' a sequence.
  std::vector<std::string> inputs;
  std::vector<Parameter> options;
  // From one value per option.
  std::function<Op(const nb::list&)> make;
  bool returns_several = false;
  // Its last output counts the rows in use. Outside a graph, the others are cut to that.
  bool counted = false;
  // On quantized inputs it is wrapped in Quantized, whose two options come last.
  bool quantizable = false;
  // For an operator whose outputs are a list and its length: the rows in use, outside a graph.
  std::function<KeyPoints(const Op&, const std::vector<Tensor>&, const Device&)> find = {};
};

const std::vector<Function>& all_functions();
std::vector<Function> detection_functions();
std::vector<Function> signal_functions();
std::vector<Function> vision_functions();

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
template <class Options, class T>
Member(const char*, T Options::*, bool) -> Member<Options, T>;

// The same for a member of a member.
template <class Options, class Inner, class T>
struct Nested {
  Inner Options::*outer;
  Member<Inner, T> member;

  Function::Parameter parameter(const Options& preset) const {
    return member.parameter(preset.*outer);
  }
  void read(nb::handle value, Options& options) const { member.read(value, options.*outer); }
};

template <class Options, class Inner, class T>
Nested(Inner Options::*, Member<Inner, T>) -> Nested<Options, Inner, T>;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name a class and its members.
#define OPTION(Options, member) \
  Member { #member, &Options::member }
#define REQUIRED(Options, member) \
  Member { #member, &Options::member, true }
#define NESTED(Options, outer, member) \
  Nested { &Options::outer, OPTION(decltype(Options::outer), member) }
// NOLINTEND(bugprone-macro-parentheses)

// `preset` gives the defaults, and the options that the function does not show.
template <class Options, class... Members>
Function function(std::string_view name, const Options& preset, std::vector<std::string> inputs,
                  std::string doc, Members... members) {
  const auto make = [=]([[maybe_unused]] const nb::list& values) -> Op {
    Options options = preset;
    [[maybe_unused]] size_t next = 0;
    (members.read(values[next++], options), ...);
    return options;
  };
  return {
      std::string(name), std::move(doc), std::move(inputs), {members.parameter(preset)...}, make};
}

inline Function returning_several(Function function) {
  function.returns_several = true;
  return function;
}

inline Function returning_counted(Function function) {
  function.returns_several = function.counted = true;
  return function;
}

Function quantizable(Function function);

inline Function returning_found(Function function, decltype(Function::find) find) {
  function.find = std::move(find);
  return function;
}

}  // namespace foveal::python
