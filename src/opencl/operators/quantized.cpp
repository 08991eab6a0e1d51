#include <numeric>

#include "opencl/engines/copy.hpp"
#include "opencl/engines/epilogue.hpp"
#include "opencl/engines/host.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"
#include "opencl/operators/reduction.hpp"
#include "tables/integers.hpp"

namespace foveal::opencl {
namespace {

// These two are as in kernels/quantized.cl.
struct BlendConstants {
  int32_t is_product;
  std::array<float, 3> factors;
  int32_t zero_point;
  int32_t low;
  int32_t high;
};

struct StageColumn {
  int32_t multiplier;
  int32_t shift;
  float scale;
};

void record_byte_table(Recorder& recorder, const ops::ByteTable& op) {
  look_up(recorder, recorder.input(0).words(), recorder.constant(op.entries), recorder.output());
}

// The host works the table out, so that both have the same.
void record_tabulated(Recorder& recorder, const Unary& /*op*/) {
  const Array x = recorder.input(0);
  const Array out = recorder.output();
  const Shape size = {int64_t{1} << 8 * size_of(x.type)};
  std::vector<uint16_t> words(size[0]);
  std::iota(words.begin(), words.end(), 0);
  const Tensor all = size_of(x.type) == 1
                         ? ops::all_bytes(x)
                         : Tensor::view({x.type, size, x.quantization}, words.data());
  const Tensor entries({out.type, size, out.quantization});
  host_work(recorder, recorder.request().op, {all.info()}, {entries.info()})({all}, {entries});
  look_up(recorder, x.words(), recorder.constant(entries), out);
}

void record_blend(Recorder& recorder, const Binary& /*op*/) {
  const IntegerBlend blend = blend_of(recorder.request());
  const std::array arrays = {recorder.output().stored(), recorder.input(0).stored(),
                             recorder.input(1).stored()};
  const Walk walk({arrays[0], arrays[1], arrays[2]});
  recorder.launch({"quantized", "blend"}, walk.items, walk, arrays[0], arrays[1], arrays[2],
                  BlendConstants{blend.is_product ? 1 : 0, std::to_array(blend.factors),
                                 blend.zero_point, blend.low, blend.high});
}

void narrow_sums(Recorder& recorder, const OutputStage& op, const Array& sums, const Array& bias,
                 const Array& out) {
  const auto size =
      static_cast<int64_t>(std::max({op.multipliers.size(), op.shifts.size(), op.scales.size()}));
  std::vector<StageColumn> columns;
  for (int64_t i = 0; i < size; ++i) {
    const auto own = [&](const auto& list) { return list.empty() ? 0 : list[i % list.size()]; };
    columns.push_back({own(op.multipliers), own(op.shifts), own(op.scales)});
  }
  const Array table = recorder.records(columns);
  const Walk walk({out, sums, bias,
                   size == out.shape.back() ? counter(out.shape, out.rank() - 1) : TensorInfo()},
                  1);
  recorder.launch({"quantized", "output_stage"}, walk.items, walk, out, sums, bias, Plain{table},
                  op.kind, op.offset, op.low, op.high);
}

void record_output_stage(Recorder& recorder, const OutputStage& op) {
  const Array sums = recorder.input(0);
  narrow_sums(recorder, op, sums, recorder.input(1), recorder.output());
}

void record_byte_mean(Recorder& recorder, const Reduce& op) {
  const Request& request = recorder.request();
  const auto [x, out] = reduced_lines(recorder, op);
  const Array sums = recorder.temporary({DataType::i32, out.shape});
  reduce_lines(recorder, x, sums, {}, ReduceKind::sum);
  const OutputStage stage{.kind = StageKind::real,
                          .scales = {mean_ratio(request) / static_cast<float>(x.shape[1])},
                          .offset = request.outputs[0].quantization.zero_point()};
  narrow_sums(recorder, stage, sums,
              recorder.table(std::vector{
                  static_cast<int32_t>(-x.shape[1] * request.inputs[0].quantization.zero_point())}),
              out);
}

}  // namespace

Implementations quantized_implementations() {
  return {recorded<ops::ByteTable, record_byte_table>("table"),
          recorded_quantized<Unary, record_tabulated, is_tabulated>("table"),
          recorded_quantized<Binary, record_blend, is_blend>("integers"),
          recorded_quantized<Reduce, record_byte_mean, is_byte_mean>("8-bit"),
          recorded<OutputStage, record_output_stage>("integers")};
}

}  // namespace foveal::opencl
