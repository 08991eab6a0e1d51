#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "foveal/error.hpp"
#include "foveal/op.hpp"

namespace foveal {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void invalid(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorKind::invalid, format, std::forward<Args>(args)...);
}

template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorKind::unsupported, format, std::forward<Args>(args)...);
}

// Throws "<argument>: expected <expected>, got <given>" unless `holds`.
template <class Expected, class Given>
void expect(bool holds, std::string_view argument, const Expected& expected, const Given& given) {
  if (!holds) invalid("{}: expected {}, got {}", argument, expected, given);
}

// Calls `work`, and puts "<context>: " before the message of any Error that it throws.
template <class Context, class Work>
auto in_context(const Context& context, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", context, error.what());
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::device, "{}: out of memory", context);
  } catch (const std::length_error&) {
    fail(ErrorKind::device, "{}: out of memory", context);
  }
}

struct NodeContext {
  std::string_view name;
};

inline std::string to_string(NodeContext node) { return fmt::format("node \"{}\"", node.name); }

// The same for a model's node. It formats nothing unless there is an error.
template <class Work>
auto in_node_context(std::string_view node, const Work& work) {
  return in_context(NodeContext{node}, work);
}

// "a, b, c"
template <class Range>
std::string join(const Range& parts, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& part : parts) {
    text += fmt::format("{}{}", first ? "" : separator, part);
    first = false;
  }
  return text;
}

struct ToStringFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace foveal

template <>
struct fmt::formatter<foveal::Dims> : foveal::ToStringFormatter {};
template <>
struct fmt::formatter<foveal::DataType> : foveal::ToStringFormatter {};
template <>
struct fmt::formatter<foveal::TensorInfo> : foveal::ToStringFormatter {};
template <>
struct fmt::formatter<foveal::Argument> : foveal::ToStringFormatter {};
template <>
struct fmt::formatter<foveal::NodeContext> : foveal::ToStringFormatter {};
