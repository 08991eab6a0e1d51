#pragma once

// Steps for what the data decides, which importers share.

#include "graph/blueprint.hpp"

namespace foveal::graph {

// Cuts its first input along an axis, to the size that its second holds.
Expansion trimming(int axis);

// A scan is a loop over the entries of some tensors. These are the steps around it.
struct ScanAxis {
  int axis = 0;
  bool is_reversed = false;
};
// From those tensors, to the limit on the trips.
Expansion scan_length(const std::vector<ScanAxis>& axes);
// From one of them and the trip's number, to its entry.
Expansion scan_entry(ScanAxis along);
// From a loop's list, to the same along another axis.
Expansion scan_result(ScanAxis along);

}  // namespace foveal::graph
