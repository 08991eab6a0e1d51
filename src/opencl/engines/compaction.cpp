#include "opencl/engines/compaction.hpp"

#include "opencl/engines/copy.hpp"
#include "opencl/engines/lines.hpp"

namespace foveal::opencl {
namespace {

// These two are as in kernels/compact.cl.
constexpr int64_t marks_per_word = 32;

struct ListedShape {
  std::array<int64_t, max_rank> sizes{};
  int64_t rank = 0;
};

template <class... Args>
void compact(Recorder& recorder, const char* lister, const Array& x, uint64_t least,
             const Array& count, const Args&... arguments) {
  const int64_t words = std::max<int64_t>(ceil_div(x.elements(), marks_per_word), 1);
  const Array marks = recorder.temporary({DataType::u32, {words}});
  const Array ends = recorder.temporary({DataType::i64, {1, words, 1}});
  // A float's sign does not count.
  const uint64_t bits = is_float(x.type) ? UINT64_MAX >> (65 - 8 * size_of(x.type)) : UINT64_MAX;
  recorder.launch({"compact", "find_marks"}, words, reshaped(recorder, x, {x.elements()}), bits,
                  least, Plain{marks}, Plain{ends});
  scan_lines(recorder, ends, ends);
  recorder.launch({.file = "compact", .name = lister, .reach = x.elements()}, words, words,
                  Plain{marks}, Plain{ends}, count, arguments...);
}

}  // namespace

void list_nonzero(Recorder& recorder, const Array& x, const Array& rows, const Array& count) {
  ListedShape shape{.rank = x.rank()};
  std::copy(x.shape.begin(), x.shape.end(), shape.sizes.begin());
  fill(recorder, rows);
  compact(recorder, "list_indices", x, 1, count, shape, rows);
}

void list_points(Recorder& recorder, const Array& marks, int64_t least, const Array& strengths,
                 const Array& points, const Array& count) {
  if (points.type == DataType::keypoint && !recorder.request().trims_lists) {
    fill(recorder, points.words());
  }
  compact(recorder, "list_points", marks, std::max<int64_t>(least, 0), count, strengths,
          points.words());
}

}  // namespace foveal::opencl
