#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Best first.
std::vector<Isa> supported_isas();
std::string_view to_string(Isa isa);
// `given`, or else FOVEAL_ISA. It may be empty.
std::string_view requested_isa(std::string_view given);
// That one, or else the best. Throws if the CPU lacks it. amx_model, which runs the AMX kernels on
// plain loops, is for tests and only had by name.
Isa choose_isa(std::string_view given);

std::string processor_name();
// Per core.
int64_t l2_cache_bytes();

}  // namespace foveal::cpu
