#pragma once

// Each target takes any bytes. It may refuse them with an Error, but must not crash, hang or throw
// anything else. libFuzzer drives them in `make fuzz`, and the tests replay what it has found.

#include <map>
#include <string_view>

#include "foveal/device.hpp"

namespace foveal::test {

using FuzzTarget = void (*)(std::string_view bytes);

const std::map<std::string_view, FuzzTarget>& fuzz_targets();

// Reads an operator and its inputs from the bytes, and runs it.
void fuzz_operator(std::string_view bytes);

// One thread, with an instruction set that the input picks.
Device fuzz_device(std::string_view bytes);

// Lets refusals pass.
void run_fuzz_target(FuzzTarget target, std::string_view bytes);

}  // namespace foveal::test
