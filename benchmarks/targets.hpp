#pragma once

#include <benchmark/benchmark.h>
#include <map>
#include <string>

namespace foveal::bench {

// Prints each benchmark as usual, and at the end each speed target beside the ratio of medians.
class TargetReporter final : public benchmark::ConsoleReporter {
 public:
  TargetReporter() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

 private:
  // By benchmark. `rate` is its bytes, elements or FLOPs per second.
  std::map<std::string, double> rates_;
};

}  // namespace foveal::bench
