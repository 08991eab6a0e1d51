#include "ops/quantized.hpp"

#include <cmath>

#include "reference/families.hpp"

namespace foveal::reference {

namespace {

// The products' references read and write quantized tensors as real numbers already. Other
// operators go by their decomposition.
std::unique_ptr<Kernel> configure_quantized(Request& request) {
  Request inner = request;
  inner.op = request.options<Quantized>().op;
  inner.inputs.resize(ops::definition_of(inner.op).inputs.size());
  const Shape& result = request.outputs[0].shape;
  if (const auto product = ops::Product::of(inner.op, inner.inputs, result)) {
    Argument& bias = inner.inputs[2];
    const Quantization unit = product->unit(inner.inputs, result);
    if (bias.type == DataType::i32 && !bias.is_quantized()) {
      bias.quantization =
          unit.is_per_channel() ? Quantization::per_channel(0, unit.scales()) : unit;
    }
    // Exact sums are those of the integers, whatever the scales round to.
    if (request.outputs[0].type == DataType::i32 &&
        (!bias.present() || bias.quantization.scales() == unit.scales())) {
      for (Argument* argument : {&inner.inputs[0], &inner.inputs[1], &bias, &inner.outputs[0]}) {
        const Quantization& q = argument->quantization;
        if (q.empty()) continue;
        argument->quantization =
            q.is_per_channel()
                ? Quantization::per_channel(q.axis(), std::vector<float>(q.scales().size(), 1),
                                            q.zero_points())
                : Quantization(1, q.zero_point());
      }
    }
  }
  return request.backend.choose(inner)->configure(inner);
}

bool is_quantized_product(const Request& request) {
  return ops::is_product(request.options<Quantized>().op);
}

void run_reinterpret(const Reinterpret& op, const Call& call) {
  call.output().copy_from(call.input(0).with_quantization(op.quantization));
}

void run_output_stage(const OutputStage& op, const Call& call) {
  const auto stored = [&](size_t index) {
    return call.inputs()[index].present() ? call.input(index).to_vector<int32_t>()
                                          : std::vector<int32_t>{0};
  };
  const std::vector<int32_t> sums = stored(0);
  const std::vector<int32_t> bias = stored(1);
  ExactArray result(call.output_shape());
  for (size_t i = 0; i < sums.size(); ++i) {
    const auto own = [&](const auto& list) { return list[i % list.size()]; };
    const auto wrapping_sum = [](Exact a, Exact b) {
      return wrapped(low_bits(a + b), DataType::i32);
    };
    const Exact sum = wrapping_sum(sums[i], own(bias));
    Exact value = 0;
    if (op.kind == StageKind::integer) {
      value = std::floor(
          std::ldexp(wrapping_sum(sum, op.offset) * own(op.multipliers), own(op.shifts)));
    } else if (op.kind == StageKind::real) {
      value = std::nearbyint(static_cast<float>(sum) * own(op.scales)) + Exact{1} * op.offset;
    } else {
      const int later = op.kind == StageKind::fixed_point_twice ? std::min(own(op.shifts), 0) : 0;
      const Exact high =
          std::floor(std::ldexp(sum * own(op.multipliers), own(op.shifts) - later - 31) + 0.5L);
      value = std::round(std::ldexp(high, later)) + op.offset;
    }
    result.values[i] = std::clamp<Exact>(value, op.low, op.high);
  }
  call.write(result);
}

}  // namespace

Implementations quantized_references() {
  return {{Quantized::name, "reference", is_quantized_product, configure_quantized},
          meaning<Reinterpret, run_reinterpret>(),
          meaning<OutputStage, run_output_stage>()};
}

}  // namespace foveal::reference
