#include "ops/attention.hpp"

#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

// These three are as in kernels/scores.cl.
constexpr int64_t attention_tile_width = 64;

struct AttentionLayout {
  Divisor width_tiles;
  Divisor query_tiles;
  int64_t first_place;
  int64_t before;
  int64_t after;
  float scale;
  EmptyRows empty_rows;
};

// Of q, k, v, the mask and the result.
using HeadStarts = std::array<int64_t, 5>;

// Deeper queries would not fit a warp's registers.
constexpr int64_t max_matrix_unit_depth = 128;

// Where each head of `leading` starts in an array of matrices, in which neighbours may share one.
void find_heads(const Array& array, const Shape& leading, size_t operand,
                std::vector<HeadStarts>& heads) {
  if (!array.present()) return;
  for (int64_t head = 0; head < std::ssize(heads); ++head) {
    int64_t rest = head;
    for (int back = 1; back <= array.rank() - 2 && back <= leading.size(); ++back) {
      const int64_t size = leading.end()[-back];
      const int axis = array.rank() - 2 - back;
      heads[head][operand] += rest % size / (size / array.shape[axis]) * array.strides[axis];
      rest /= size;
    }
  }
}

Array first_matrix(const Array& array) {
  const int rank = array.rank();
  if (!array.present()) return {};
  return array.with_axes(array.shape.slice(rank - 2, rank), array.strides.slice(rank - 2, rank));
}

void record_attention(Recorder& recorder, const Attention& op) {
  namespace in = ops::attention_input;
  const Array q = recorder.input(in::q);
  const Array k = recorder.input(in::k);
  const Array v = recorder.input(in::v);
  const Array out = recorder.output();
  const int64_t queries = q.shape.end()[-2];
  const int64_t keys = k.shape.end()[-2];
  if (keys == 0 || out.elements() == 0) return fill(recorder, out);
  Shape scores = q.shape;
  scores.end()[-1] = keys;
  const Array given_mask = recorder.input(in::mask);
  const Array mask = given_mask.present() ? given_mask.broadcast(scores) : Array();

  const Shape leading = q.shape.slice(0, q.rank() - 2);
  std::vector<HeadStarts> heads(leading.product());
  int64_t reach = 2 * (queries + keys);
  for (size_t operand = 0; const Array* array : {&q, &k, &v, &mask, &out}) {
    find_heads(*array, leading, operand++, heads);
    reach = std::max(reach, (array == &mask ? given_mask : *array).reach());
  }

  const OpenClBackend& backend = recorder.backend();
  const int64_t depth = q.shape.back();
  const int64_t group = std::clamp<int64_t>(recorder.group_size(), 16, 128);
  const bool on_matrix_units = backend.limits().matrix_units && size_of(q.type) == 2 &&
                               k.type == q.type && v.type == q.type && group >= 32 &&
                               depth <= max_matrix_unit_depth;
  Function function{"attention", "attend", one_type_define({q.type, k.type, v.type}), group, reach};
  if (on_matrix_units) {
    function.file = "matrix_attention";
    function.defines = fmt::format("{} -DSTEPS={}{}", float_type_define(q.type),
                                   ceil_div(depth, 32), backend.matrix_unit_define());
  }
  const auto seen = [&](int64_t count) {
    return count < 0 ? queries + keys : std::min(count, queries + keys);
  };
  const AttentionLayout layout{
      .width_tiles = ceil_div(v.shape.back(), attention_tile_width),
      .query_tiles = ceil_div(queries, on_matrix_units ? group / 2 : group / 4),
      .first_place = op.queries_last ? keys - queries : 0,
      .before = seen(op.keys_before),
      .after = op.causal ? 0 : seen(op.keys_after),
      .scale = ops::scale_of(op, depth),
      .empty_rows = op.empty_rows};
  recorder.launch(function,
                  std::ssize(heads) * layout.query_tiles.value * layout.width_tiles.value * group,
                  layout, Plain{recorder.records(heads)}, first_matrix(q), first_matrix(k),
                  first_matrix(v), first_matrix(mask), first_matrix(out));
}

// A smaller device runs its steps in turn. Half of this memory would do, but Mesa 22 counts it
// twice, and the GPUs of phones, which have 32 KB, gain nothing from using theirs.
bool fits_attention(const Request& request) {
  const OpenClLimits& limits = backend_of(request).limits();
  return limits.work_group >= 16 && limits.local_memory >= 40 << 10;
}

}  // namespace

Implementations attention_implementations() {
  return {recorded<Attention, record_attention>("online softmax", fits_attention)};
}

}  // namespace foveal::opencl
