#include "foveal/ops/random.hpp"

#include <cmath>
#include <numbers>

#include "reference/families.hpp"

namespace foveal::reference {

namespace {

std::array<uint32_t, 4> philox(std::array<uint32_t, 4> words, uint64_t seed) {
  std::array key = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  for (int round = 0; round < 10; ++round) {
    const uint64_t a = uint64_t{0xD2511F53} * words[0];
    const uint64_t b = uint64_t{0xCD9E8D57} * words[2];
    words = {static_cast<uint32_t>(b >> 32) ^ words[1] ^ key[0], static_cast<uint32_t>(b),
             static_cast<uint32_t>(a >> 32) ^ words[3] ^ key[1], static_cast<uint32_t>(a)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return words;
}

// Each block of the generator gives four numbers. Normal ones come in pairs, by Box and Muller.
void run_random_numbers(const RandomNumbers& op, const Call& call) {
  const std::vector<Exact> seed = call.read<Exact>(0).values;
  const auto draw = static_cast<uint32_t>(seed.size() == 2 ? low_bits(seed[1]) : 0);
  Array result(op.shape);
  for (size_t i = 0; i < result.values.size(); ++i) {
    const std::array<uint32_t, 4> words =
        philox({static_cast<uint32_t>(i / 4), static_cast<uint32_t>(i / 4 >> 32),
                static_cast<uint32_t>(op.stream), draw},
               low_bits(seed[0]));
    const auto uniform = [&](size_t which) { return (words[which % 4] >> 8) * 0x1p-24; };
    const double radius = std::sqrt(-2 * std::log(1 - uniform(i - i % 2)));
    const double angle = 2 * std::numbers::pi * uniform(i | 1);
    const double normal = radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle));
    result.values[i] =
        op.offset + op.scale * (op.distribution == Distribution::normal ? normal : uniform(i));
  }
  call.write(result);
}

}  // namespace

Implementations random_references() { return {meaning<RandomNumbers, run_random_numbers>()}; }

}  // namespace foveal::reference
