#pragma once

#include <cstdint>

namespace foveal::geometry {

// The SplitMix64 generator. Unlike the standard library's, it costs nothing to seed, and its
// bounded numbers are the same everywhere.
class SplitMix {
 public:
  explicit SplitMix(uint64_t seed) : state_(seed) {}

  int64_t below(int64_t count) {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return static_cast<int64_t>((bits ^ bits >> 31) % count);
  }

 private:
  uint64_t state_;
};

}  // namespace foveal::geometry
