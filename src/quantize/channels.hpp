#pragma once

// One scale for a whole tensor wastes most of its steps on all but the widest channel. So each
// channel is stored divided by a factor, which the layers before and after it take into their
// weights. This finds which channels must share a factor, and which tensors a scale.

#include <numeric>

#include "quantize/statistics.hpp"

namespace foveal::quantizer {

class DisjointSets {
 public:
  int add() { return parents_.emplace_back(size()); }
  int size() const { return static_cast<int>(parents_.size()); }
  int find(int member) const {
    while (parents_[member] != member) member = parents_[member];
    return member;
  }
  void join(int a, int b) {
    const auto [first, second] = std::minmax({find(a), find(b)});
    parents_[second] = first;
  }

 private:
  std::vector<int> parents_;
};

struct ChannelClasses {
  struct Member {
    // A class for each channel. Empty where a selection has spread the channels over other axes.
    std::vector<int> classes;
    // Tensors of one group have one scale, and those of one region have classes in common.
    int group;
    int region;
    // Whether its values are its own, and not picked from others of its group.
    bool is_source;
  };

  std::map<std::string, Member> tensors;
  // Per class, the least factor that it may have. 1 leaves it as it is.
  std::vector<float> least_factors;

  ChannelClasses(const Workbench& bench, const Survey& survey, const Placement& placement,
                 const Statistics& statistics);
};

}  // namespace foveal::quantizer
