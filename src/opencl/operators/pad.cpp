#include "foveal/ops/pad.hpp"

#include "core/elements.hpp"
#include "core/strides.hpp"
#include "opencl/families.hpp"
#include "opencl/recorder.hpp"

namespace foveal::opencl {
namespace {

// These two are as in kernels/pad.cl.
constexpr int64_t padded_rows = 8;

struct PaddedAxes {
  struct Axis {
    Divisor count;
    int64_t output = 1;
    int64_t input = 1;
    int64_t before = 0;
    int64_t from_stride = 0;
    int64_t to_stride = 0;

    bool is_plain() const { return before == 0 && input == output; }
  };

  std::array<Axis, max_rank> axes;
  int64_t items = 1;
  int32_t rank = 0;
  PadMode mode;
};

void record_pad(Recorder& recorder, const Pad& op) {
  const Array x = recorder.input(0);
  const Array out = recorder.output();
  PaddedAxes padding{.mode = op.mode};
  int64_t reach = 0;
  const Dims order = memory_order(out);
  for (int level = order.size() - 1; level >= 0; --level) {
    const int64_t axis = order[level];
    const PaddedAxes::Axis next{1,
                                out.shape[axis],
                                x.shape[axis],
                                op.padding[axis].first,
                                x.strides[axis],
                                out.strides[axis]};
    reach = std::max(reach, std::abs(next.before));
    PaddedAxes::Axis& last = padding.axes[std::max(padding.rank - 1, 0)];
    if (padding.rank > 0 && next.is_plain() && last.is_plain() &&
        next.from_stride == last.input * last.from_stride &&
        next.to_stride == last.output * last.to_stride) {
      last.input = last.output *= next.output;
    } else if (!next.is_plain() || next.output > 1) {
      padding.axes[padding.rank++] = next;
    }
  }
  for (int i = 0; i < max_rank; ++i) {
    padding.axes[i].count = ceil_div(padding.axes[i].output, i == 1 ? padded_rows : 1);
    padding.items *= padding.axes[i].count.value;
  }
  recorder.launch({"pad", "pad", fmt::format(" -DWORD_SIZE={}", size_of(x.type)), 0, reach},
                  padding.items, padding, out, x, encode_real(out, op.value));
}

}  // namespace

Implementations pad_implementations() { return {recorded<Pad, record_pad>("columns")}; }

}  // namespace foveal::opencl
