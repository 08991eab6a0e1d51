#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Best first.
std::vector<Isa> supported_isas();
std::string_view to_string(Isa isa);
// `requested`, or else FOVEAL_ISA, or else the best. Throws if the CPU lacks it.
Isa choose_isa(std::string_view requested);

std::string processor_name();
// Per core.
int64_t l2_cache_bytes();

}  // namespace foveal::cpu
