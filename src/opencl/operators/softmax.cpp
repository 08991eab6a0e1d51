#include "foveal/ops/softmax.hpp"

#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"
#include "tables/integers.hpp"

namespace foveal::opencl {
namespace {

// These two are as in kernels/softmax.cl.
constexpr int64_t held_values = 16;
constexpr int64_t max_short_length = 24;

void record_softmax(Recorder& recorder, const Softmax& op) {
  const Array given = recorder.input(0);
  const LineForm form(given, resolve_axis(op.axis, given.rank()));
  const Array x = form.input(recorder, given);
  const Array out = form.result(recorder, recorder.output());
  // In a small group, few rows wait at each other's barriers.
  const int64_t group =
      std::min<int64_t>(recorder.group_size(), x.shape[1] <= 128 * held_values ? 128 : 256);
  const Teams teams(x, group, held_values);
  if (x.is_quantized()) {
    const SoftmaxTable table(op, x);
    const auto list = [&](const auto& entries) {
      return recorder.constant(Tensor::view(entries.data(), {256}));
    };
    const int32_t flip = (x.type == DataType::i8 ? 128 : 0) ^ (op.beta < 0 ? 255 : 0);
    recorder.launch({"quantized", "byte_softmax", "", group}, teams.work_items(), teams, x, out,
                    Plain{list(table.powers)}, Plain{list(table.terms)}, flip, op.log);
  } else if (x.shape[1] <= max_short_length && x.shape[2] == 1 && x.is_dense() && out.is_dense()) {
    recorder.launch({"softmax", "short_softmax", one_type_define({x.type}), group}, x.shape[0], x,
                    out, op.beta, op.log);
  } else {
    recorder.launch({"softmax", "softmax", one_type_define({x.type}), group}, teams.work_items(),
                    teams, x, out, op.beta, op.log);
  }
}

}  // namespace

Implementations softmax_implementations() { return {recorded<Softmax, record_softmax>("teams")}; }

}  // namespace foveal::opencl
