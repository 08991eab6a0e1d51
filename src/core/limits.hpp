#pragma once

// What a file may ask for, far above real use. docs/limits.md lists these for users.

#include <cstdint>

namespace foveal {

// It leaves room for working copies in wider types, so that their sizes need no checks.
inline constexpr int64_t max_elements = int64_t{1} << 40;
inline constexpr int64_t max_pixels = int64_t{1} << 29;
// Each scan of a progressive JPEG passes over the whole image.
inline constexpr int max_jpeg_scans = 500;

// With functions inlined.
inline constexpr int64_t max_nodes = 1'000'000;
// A model's inputs, and its outputs.
inline constexpr int64_t max_ports = 10'000;
// Of subgraphs, function calls and JSON.
inline constexpr int max_nesting = 32;
// Over all the loops of one run.
inline constexpr int64_t max_loop_trips = 100'000;
// How much a model may grow by referring to the same part of its file again.
inline constexpr int64_t max_repeated_bytes = int64_t{1} << 28;

}  // namespace foveal
