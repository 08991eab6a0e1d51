#include "cpu/hardware.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif
#include <unistd.h>
#include <cstdlib>
#include <fstream>

#include "core/errors.hpp"
#include "core/fork.hpp"

namespace foveal::cpu {

std::vector<Isa> supported_isas() {
#if defined(__x86_64__)
  // These also check that the operating system saves the wide registers.
  const bool sse4 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  std::vector<Isa> isas;
  // Once, since the query traps in a virtual machine.
  const bool avx_vnni = computed_once([] {
    std::array<unsigned, 4> registers{};
    __get_cpuid_count(7, 1, registers.data(), &registers[1], &registers[2], &registers[3]);
    return (registers[0] & bit_AVXVNNI) != 0;
  });
  if (avx512 && __builtin_cpu_supports("avx512vnni")) isas.push_back(Isa::avx512_vnni);
  if (avx512) isas.push_back(Isa::avx512);
  if (avx2 && avx_vnni) isas.push_back(Isa::avx2_vnni);
  if (avx2) isas.push_back(Isa::avx2);
  if (sse4) isas.push_back(Isa::sse4);
  return isas;
#else
  const auto has = [](int word, uint64_t bits) { return (getauxval(word) & bits) == bits; };
  const bool dot = has(AT_HWCAP, HWCAP_ASIMDDP | HWCAP_ASIMDHP);
  const bool i8mm = dot && has(AT_HWCAP2, HWCAP2_I8MM);
  std::vector<Isa> isas;
  // With vectors as short as NEON's, SVE gains nothing.
  if (i8mm && has(AT_HWCAP, HWCAP_SVE) && (prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) > 16) {
    isas.push_back(Isa::sve);
  }
  if (i8mm) isas.push_back(Isa::neon_i8mm);
  if (dot) isas.push_back(Isa::neon_dot);
  isas.push_back(Isa::neon);
  return isas;
#endif
}

std::string_view to_string(Isa isa) {
  static constexpr std::array names = {"sse4",        "avx2",     "avx512",    "neon", "avx2_vnni",
                                       "avx512_vnni", "neon_dot", "neon_i8mm", "sve"};
  return names.at(static_cast<size_t>(isa));
}

Isa choose_isa(std::string_view requested) {
  const char* forced = std::getenv("FOVEAL_ISA");
  const bool from_environment = requested.empty() && forced != nullptr;
  if (from_environment) requested = forced;
  std::vector<std::string_view> names;
  for (const Isa isa : supported_isas()) {
    if (requested.empty() || requested == to_string(isa)) return isa;
    names.push_back(to_string(isa));
  }
  if (names.empty()) unsupported("this CPU lacks SSE4.2, which is the least that Foveal needs");
  unsupported("{}: expected an instruction set of this CPU ({}), got \"{}\"",
              from_environment ? "FOVEAL_ISA" : "isa", join(names), requested);
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) {
      return line.substr(std::min(line.find(':') + 2, line.size()));
    }
  }
  return "CPU";
}

int64_t l2_cache_bytes() {
  // The query traps in a virtual machine, so it is made once. Arm's C library answers 0.
  const int64_t reported = computed_once([] { return sysconf(_SC_LEVEL2_CACHE_SIZE); });
  return reported > 0 ? std::clamp<int64_t>(reported, 256 << 10, 2 << 20) : 512 << 10;
}

}  // namespace foveal::cpu
