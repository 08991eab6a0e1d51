#include "cpu/hardware.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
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

#if defined(__x86_64__)
namespace {

// Of leaf 7. The query traps in a virtual machine, so it is made once.
struct Extensions {
  bool avx_vnni;
  bool avx512_bf16;
  bool amx;
};

Extensions query_extensions() {
  // Compilers name these bits differently.
  constexpr unsigned amx_bf16_tile_int8 = 1U << 22 | 1U << 24 | 1U << 25;
  std::array<std::array<unsigned, 4>, 2> leaves{};
  for (unsigned i = 0; i < leaves.size(); ++i) {
    __get_cpuid_count(7, i, leaves[i].data(), &leaves[i][1], &leaves[i][2], &leaves[i][3]);
  }
  return {(leaves[1][0] & bit_AVXVNNI) != 0, (leaves[1][0] & bit_AVX512BF16) != 0,
          (leaves[0][3] & amx_bf16_tile_int8) == amx_bf16_tile_int8};
}

// Linux saves the tile registers only for a process that has asked, and it may refuse.
bool obtain_amx() {
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}

}  // namespace
#endif

std::vector<Isa> supported_isas() {
#if defined(__x86_64__)
  // These also check that the operating system saves the wide registers.
  const bool sse4 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  std::vector<Isa> isas;
  const Extensions& extensions = computed_once([] { return query_extensions(); });
  const bool vnni = avx512 && __builtin_cpu_supports("avx512vnni");
  const bool bf16 = vnni && extensions.avx512_bf16;
  if (bf16 && extensions.amx && computed_once([] { return obtain_amx(); })) {
    isas.push_back(Isa::amx);
  }
  if (bf16) isas.push_back(Isa::avx512_bf16);
  if (vnni) isas.push_back(Isa::avx512_vnni);
  if (avx512) isas.push_back(Isa::avx512);
  if (avx2 && extensions.avx_vnni) isas.push_back(Isa::avx2_vnni);
  if (avx2) isas.push_back(Isa::avx2);
  if (sse4) isas.push_back(Isa::sse4);
  std::erase_if(isas, [](Isa isa) { return !is_built(isa); });
  return isas;
#else
  const auto has = [](int word, uint64_t bits) { return (getauxval(word) & bits) == bits; };
  const bool dot = has(AT_HWCAP, HWCAP_ASIMDDP | HWCAP_ASIMDHP);
  const bool i8mm = dot && has(AT_HWCAP2, HWCAP2_I8MM);
  const bool bf16 = i8mm && has(AT_HWCAP2, HWCAP2_BF16);
  std::vector<Isa> isas;
  // With vectors as short as NEON's, SVE gains nothing.
  if (bf16 && has(AT_HWCAP, HWCAP_SVE) && (prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) > 16) {
    isas.push_back(Isa::sve);
  }
  if (bf16) isas.push_back(Isa::neon_bf16);
  if (i8mm) isas.push_back(Isa::neon_i8mm);
  if (dot) isas.push_back(Isa::neon_dot);
  isas.push_back(Isa::neon);
  return isas;
#endif
}

std::string_view to_string(Isa isa) {
  static constexpr std::array names = {
      "sse4",        "avx2", "avx512",   "neon",      "avx2_vnni", "amx_model", "avx512_vnni",
      "avx512_bf16", "amx",  "neon_dot", "neon_i8mm", "neon_bf16", "sve"};
  return names.at(static_cast<size_t>(isa));
}

std::string_view requested_isa(std::string_view given) {
  const char* forced = std::getenv("FOVEAL_ISA");
  return given.empty() && forced != nullptr ? forced : given;
}

Isa choose_isa(std::string_view given) {
  const std::string_view requested = requested_isa(given);
  std::vector<std::string_view> names;
  for (const Isa isa : supported_isas()) {
    if (requested.empty() || requested == to_string(isa)) return isa;
    if (isa == base_of(Isa::amx_model) && requested == to_string(Isa::amx_model)) {
      return Isa::amx_model;
    }
    names.push_back(to_string(isa));
  }
  const bool has_all = is_built(Isa::sse4) && is_built(Isa::avx2);
  if (names.empty() && has_all) {
    unsupported("this CPU lacks SSE4.2, which is the least that Foveal needs");
  }
  unsupported("{}: expected an instruction set of this CPU ({}), got \"{}\"{}",
              given.empty() ? "FOVEAL_ISA" : "isa", join(names), requested,
              has_all ? "" : ". This build has only some, and `make` builds them all");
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
