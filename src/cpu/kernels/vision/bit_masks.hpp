#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// A row has at least one clear bit after it.
constexpr int64_t words_for_row(int64_t width) { return width / 64 + 1; }

// A strip is one row, or with 8 neighbours two. Pixels in neighbouring columns of a strip touch, so
// each run of columns that have a set pixel is within one component.
struct Strip {
  // Both are the same if it has one row.
  const uint64_t* upper;
  const uint64_t* lower;
  int64_t words;
  // The number of its first run.
  uint32_t first_run;
};

struct TracedContour {
  // In the list of all the points.
  int64_t end;
  // The contour that surrounds it, or −1.
  int32_t parent;
  bool is_hole;
};

// A crack lies between a set pixel and a clear one beside it. Each belongs to one contour.
struct ContourSearch {
  // With a clear row and a word above, and a clear row below.
  const uint64_t* bits;
  int64_t height;
  int64_t words;
  bool outer_only;
  bool corners_only;
  // A bit before each pixel, clear at the start, for the cracks along the rows.
  uint64_t* passed;
  // If parents are wanted: for each word how many such cracks come before it, and for each of
  // those its contour, with a spare entry before the first.
  uint32_t* ranks;
  int32_t* owners;
  // As x, y. There is room for one more than there are cracks in both directions.
  int32_t* points;
  TracedContour* contours;
};

// The work on masks with a bit for each pixel.
struct BitMaskKernels {
  void (*pack)(const uint8_t* mask, uint64_t* bits, int64_t width);
  int64_t (*count_runs)(const Strip&);
  int64_t (*count_differences)(const uint64_t* a, const uint64_t* b, int64_t words);
  // Where the row's runs begin and end, in turn. Returns how many places that is.
  int64_t (*list_cracks)(const uint64_t* bits, int64_t words, int32_t* places);
  // Joins the trees of the runs that touch. A parent has a lower number than its child.
  void (*join_strips)(const Strip& above, const Strip& below, bool diagonally, uint32_t* parents);
  // For one of the strip's rows. `labels` is by run, and has a vector of slack at each end.
  void (*write_labels)(const Strip&, const uint64_t* row, const uint32_t* labels, int32_t* out,
                       int64_t width);
  // Suzuki and Abe's border following. Returns the number of contours.
  int64_t (*trace_contours)(const ContourSearch&);

  template <Isa isa>
  static const BitMaskKernels& compiled();
};

}  // namespace foveal::cpu
