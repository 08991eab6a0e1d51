#include "fuzz/targets.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "foveal/foveal.hpp"
#include "foveal/io.hpp"
#if FOVEAL_HAS_CLI
#include "../cli/settings.hpp"
#endif
#if FOVEAL_HAS_OPENCL && !FOVEAL_IS_SHARED
#include <chrono>
#include <fstream>

#include "opencl/binary_cache.hpp"
#include "opencl/tuning.hpp"
#endif

namespace foveal::test {
namespace {

// A path that holds the bytes until the next call.
std::string as_file(std::string_view bytes) {
  static const int descriptor = memfd_create("fuzz", 0);
  if (ftruncate(descriptor, 0) != 0 ||
      pwrite(descriptor, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    std::abort();
  }
  return "/proc/self/fd/" + std::to_string(descriptor);
}

// Inputs of 0, 1 and 2, which are valid as most indices and sizes.
void run_model(const Model& model, const State& state, int64_t free_size, size_t seed) {
  NamedTensors inputs;
  for (const Port& port : model.inputs()) {
    Shape shape = port.shape.value_or(Shape{2, 3});
    std::replace(shape.begin(), shape.end(), any_size, free_size);
    const Tensor values({DataType::u8, shape});
    // A huge input is valid, and one layer can spend hours on it.
    if (values.elements() > 1 << 20) return;
    for (int64_t i = 0, count = values.elements(); i < count; ++i) {
      values.data<uint8_t>()[i] = (i + seed) % 3;
    }
    inputs.add(port.name, cast(values, {port.type}));
  }
  // A long loop is valid, and would only waste the fuzzer's time.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  const auto checkpoint = [&] {
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorKind::unsupported, "too slow");
    }
  };
  model.run(inputs, {.state = state, .checkpoint = checkpoint});
}

void decode_picture(std::string_view bytes) {
  io::decode_image(bytes, {.mode = static_cast<io::ImageMode>(bytes.size() / 2 % 4),
                           .least_side = std::ssize(bytes) % 2});
}

void load_and_run(std::string_view bytes) {
  const Model model(std::as_bytes(std::span(bytes)), fuzz_device(bytes));
  const State state = model.new_state();
  for (const int64_t free_size : {2, 3, 1}) run_model(model, state, free_size, bytes.size());
}

#if FOVEAL_HAS_OPENCL && !FOVEAL_IS_SHARED
void read_cache(std::string_view bytes) {
  const std::string file = as_file(bytes);
  opencl::TuningFile(file).find("work");
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("foveal-fuzz-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  std::filesystem::create_symlink(file, folder / (opencl::digest("key") + ".program"));
  opencl::BinaryCache(folder).find("key");
  std::filesystem::remove_all(folder);
}
#endif

}  // namespace

const std::map<std::string_view, FuzzTarget>& fuzz_targets() {
  static const std::map<std::string_view, FuzzTarget> targets = {
    {"onnx", load_and_run},
    {"tflite", load_and_run},
    {"npy", [](std::string_view bytes) { io::read_npy(as_file(bytes)); }},
    {"safetensors", [](std::string_view bytes) { io::read_safetensors(as_file(bytes)); }},
    {"picture", decode_picture},
    // Each decoder has a corpus of its own.
    {"webp", decode_picture},
    {"bmp", decode_picture},
    {"tiff", decode_picture},
#if FOVEAL_HAS_CLI
    {"settings",
     [](std::string_view bytes) { cli::load_settings({.settings = as_file(bytes)}, {}); }},
#endif
#if FOVEAL_HAS_OPENCL && !FOVEAL_IS_SHARED
    {"cache", read_cache},
#endif
    {"options", fuzz_operator}
  };
  return targets;
}

Device fuzz_device(std::string_view bytes) {
  static const std::vector<std::string> sets = instruction_sets();
  return {"cpu", {.threads = 1, .isa = sets[bytes.size() % sets.size()]}};
}

void run_fuzz_target(FuzzTarget target, std::string_view bytes) {
  try {
    target(bytes);
  } catch (const Error&) {
    // That is the right answer to most of these inputs.
  }
}

}  // namespace foveal::test
