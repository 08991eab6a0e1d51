#include <atomic>
#include "core/memory.hpp"
#include "core/window.hpp"
#include "shapes/mask_rows.hpp"

namespace foveal::vision {

namespace {

// Not initialised, since most of it is never touched.
template <class T>
std::shared_ptr<T> room_for(int64_t count) {
  return std::reinterpret_pointer_cast<T>(allocate(count * int64_t{sizeof(T)}));
}

// As in OpenCV, a contour comes before its children, and of siblings the last that was found first.
void list_in_order(std::span<const cpu::TracedContour> traced, ContourMode mode,
                   Contours& contours) {
  const auto parent_of = [&](int64_t i) {
    return mode == ContourMode::two_level && !traced[i].is_hole ? -1 : traced[i].parent;
  };
  const auto count = static_cast<int32_t>(traced.size());
  // From 1, with the frame's first. A parent is found before its children.
  std::vector<int32_t> sizes(count + 1, 1);
  for (int32_t i = count - 1; i >= 0; --i) sizes[parent_of(i) + 1] += sizes[i + 1];
  struct Family {
    int32_t place;
    // Children are placed from the end of their family backwards.
    int32_t free_end;
    int32_t last_placed = -1;
  };
  std::vector<Family> families = {{-1, count}};
  families.reserve(count + 1);
  contours.rows.resize(count);
  contours.hierarchy.resize(count);
  for (int32_t i = 0; i < count; ++i) {
    Family& family = families[parent_of(i) + 1];
    const int32_t place = family.free_end -= sizes[i + 1];
    const int32_t next = std::exchange(family.last_placed, place);
    contours.rows[place] = {i == 0 ? 0 : traced[i - 1].end, traced[i].end};
    contours.hierarchy[place] = {next, -1, sizes[i + 1] > 1 ? place + 1 : -1, family.place};
    if (next >= 0) contours.hierarchy[next].previous = place;
    families.push_back({place, place + sizes[i + 1]});
  }
}

}  // namespace

Contours find_contours(const Tensor& mask, const FindContours& options, const Device& device) {
  const MaskRows rows = in_context("vision.find_contours", [&] {
    ops::expect_enum(options.mode, ContourMode::tree, "mode");
    return MaskRows(mask, device);
  });
  const cpu::BitMaskKernels& kernels = rows.kernels();
  const int64_t words = rows.words();
  const int64_t size = rows.height * words;
  const auto memory = room_for<uint64_t>(2 * (size + words) + 1);
  uint64_t* const bits = memory.get() + words + 1;
  std::fill(memory.get(), bits, 0);
  std::fill_n(bits + size, words + size, 0);
  std::atomic<int64_t> runs = 0;
  parallel_for(rows.executor(), rows.height, 0.03 * static_cast<double>(rows.width),
               [&](Window part, int /*worker*/) {
                 uint64_t* const first = bits + part.begin * words;
                 for (int64_t y = part.begin; y < part.end; ++y) rows.pack(y, bits + y * words);
                 runs += kernels.count_runs({first, first, part.size() * words});
               });
  const int64_t cracks = 2 * runs + kernels.count_differences(bits - words, bits, size + words);
  const bool finds_parents = options.mode >= ContourMode::two_level;
  const auto ranks = room_for<uint32_t>(finds_parents ? size : 0);
  const auto owners = room_for<int32_t>(finds_parents ? 2 * runs + 1 : 0);
  const auto points = room_for<int32_t>(2 * (cracks + 1));
  const auto traced = room_for<cpu::TracedContour>(runs);
  const int64_t count =
      kernels.trace_contours({.bits = bits,
                              .height = rows.height,
                              .words = words,
                              .outer_only = options.mode == ContourMode::outer,
                              .corners_only = options.corners_only,
                              .passed = bits + size + words,
                              .ranks = ranks.get(),
                              .owners = finds_parents ? owners.get() + 1 : nullptr,
                              .points = points.get(),
                              .contours = traced.get()});
  Contours contours{
      Tensor::view(points.get(), {count == 0 ? 0 : traced.get()[count - 1].end, 2}).clone()};
  list_in_order({traced.get(), static_cast<size_t>(count)}, options.mode, contours);
  return contours;
}

}  // namespace foveal::vision
