#include "cpu/engines/ranking.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace foveal::cpu {

namespace {

constexpr int64_t few_keys = 48;

// Drops keys that cannot be among the least, by cutting their range into 1024 buckets.
std::span<uint64_t> shortlisted(std::span<uint64_t> keys, int64_t wanted) {
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  for (const uint64_t key : keys) {
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  }
  const int shift = std::max(static_cast<int>(std::bit_width(greatest - least)) - 10, 0);
  std::array<int32_t, 1024> counts{};
  for (const uint64_t key : keys) ++counts[(key - least) >> shift];
  uint64_t buckets = 0;
  for (int64_t total = 0; total < wanted; ++buckets) total += counts[buckets];
  size_t kept = 0;
  for (const uint64_t key : keys) {
    keys[kept] = key;
    kept += (key - least) >> shift < buckets ? 1 : 0;
  }
  return keys.first(kept);
}

}  // namespace

// A radix sort has no branches to mispredict.
void sort_keys(std::span<uint64_t> keys, int64_t wanted, uint64_t* spare) {
  for (int round = 0; round < 2 && std::ssize(keys) > 2 * wanted + 4 * few_keys; ++round) {
    keys = shortlisted(keys, wanted);
  }
  if (std::ssize(keys) <= few_keys) return std::sort(keys.begin(), keys.end());
  std::array<std::array<uint32_t, 256>, 4> starts{};
  for (const uint64_t key : keys) {
    for (int digit = 0; digit < 4; ++digit) ++starts[digit][key >> (32 + 8 * digit) & 255];
  }
  std::span<uint64_t> other(spare, keys.size());
  for (int digit = 0; digit < 4; ++digit) {
    std::exclusive_scan(starts[digit].begin(), starts[digit].end(), starts[digit].begin(), 0U);
    for (const uint64_t key : keys) other[starts[digit][key >> (32 + 8 * digit) & 255]++] = key;
    std::swap(keys, other);
  }
}

}  // namespace foveal::cpu
