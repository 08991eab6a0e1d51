#include "commands.hpp"

namespace foveal::cli {

int quantize(const Arguments& /*arguments*/) { return 1; }

}  // namespace foveal::cli
