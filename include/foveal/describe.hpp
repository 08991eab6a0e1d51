#pragma once

#include <string_view>
#include <tuple>

/// Inside a struct of options, lists its members in order. The library derives from this all that
/// goes through options one by one, and checks that none is left out.
#define FOVEAL_OPTIONS(...)                                      \
  static constexpr std::string_view option_names = #__VA_ARGS__; \
  auto options() { return std::tie(__VA_ARGS__); }               \
  auto options() const { return std::tie(__VA_ARGS__); }
