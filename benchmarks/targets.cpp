#include "targets.hpp"

#include <cstdio>

namespace foveal::bench {

namespace {

// The rate of one benchmark over that of another.
struct Target {
  const char* claim;
  const char* numerator;
  const char* denominator;
  bool at_most;
  double bound;
};

const std::vector<Target> targets = {
    {"softmax 1024x1000, time over a copy's", "copy/1024x1000", "softmax/1024x1000", true, 1.4},
    {"softmax 8732x21, time per element over that", "softmax/1024x1000", "softmax/8732x21", true,
     3},
    {"softmax 17640x2, time per element over that", "softmax/1024x1000", "softmax/17640x2", true,
     3},
    {"reflect pad, time over a copy's", "copy/64x262x262", "pad/reflect", true, 1.15},
    {"ROI align NCHW, speed over the reference's", "roi_align/nchw", "roi_align/nchw/reference",
     false, 10},
    {"ROI align NHWC, speed over the reference's", "roi_align/nhwc", "roi_align/nhwc/reference",
     false, 10},
    {"key points, speed over the reference's", "keypoints/1080p", "keypoints/1080p/reference",
     false, 4},
    {"ResNet-18, share of the FMA peak", "resnet18", "fma_peak", false, 0.6},
    {"SGEMM 1024, share of the FMA peak", "sgemm/1024", "fma_peak", false, 0.85},
    {"int8 GEMM 1024, share of the 8-bit peak", "int8_gemm/1024", "int8_peak", false, 0.8},
};

}  // namespace

void TargetReporter::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    if (run.aggregate_name != "median" && run.repetitions > 1) continue;
    ConsoleReporter::ReportRuns({run});
    if (run.counters.contains("rate")) rates_[run.run_name.function_name] = run.counters.at("rate");
  }
}

void TargetReporter::Finalize() {
  std::printf("\n");
  for (const Target& target : targets) {
    if (!rates_.contains(target.numerator) || !rates_.contains(target.denominator)) continue;
    const double ratio = rates_.at(target.numerator) / rates_.at(target.denominator);
    const bool met = target.at_most ? ratio <= target.bound : ratio >= target.bound;
    std::printf("%-46s %7.2f   target %s %-5g %s\n", target.claim, ratio,
                target.at_most ? "<=" : ">=", target.bound, met ? "met" : "MISSED");
  }
}

}  // namespace foveal::bench
