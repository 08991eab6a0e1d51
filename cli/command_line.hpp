#pragma once

namespace foveal::cli {

// Does what main's arguments say, reports any error on stderr, and returns the exit status.
int run_command_line(int count, const char* const* words);

}  // namespace foveal::cli
