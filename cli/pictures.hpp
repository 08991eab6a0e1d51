#pragma once

#include <functional>
#include "foveal/foveal.hpp"
#include "foveal/io.hpp"

namespace foveal::cli {

// In place of a file's name, it means stdin or stdout.
inline constexpr std::string_view standard_stream = "-";

// From a file, a pipe or stdin.
Tensor read_picture(const std::filesystem::path& path, const io::ReadImage& options = {});

// The files, and in each folder's place the pictures within it and its subfolders, by name.
std::vector<std::filesystem::path> list_pictures(const std::vector<std::string>& entries);

// Prints what was found in one picture.
using Report = std::function<void()>;

// Reads and works on several pictures at once, to keep `threads` busy, and reports in order. Goes
// on past a file that cannot be read, after saying so, and shows progress on a terminal. Returns
// the exit status.
int for_each_picture(const std::vector<std::filesystem::path>& paths, const io::ReadImage& options,
                     int threads,
                     FunctionRef<Report(const std::filesystem::path&, const Tensor&)> work);

// From a picture of 16 bits.
inline constexpr vision::ConvertDepth to_bytes{DataType::u8, float{UINT8_MAX} / UINT16_MAX};

// With its dot.
std::string lower_case_extension(const std::filesystem::path& path);

}  // namespace foveal::cli
