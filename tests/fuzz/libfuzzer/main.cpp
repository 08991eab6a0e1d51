// FOVEAL_FUZZ names the target.
#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const foveal::test::FuzzTarget target =
      foveal::test::fuzz_targets().at(std::getenv("FOVEAL_FUZZ"));
  foveal::test::run_fuzz_target(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
