#include "opencl/engines/epilogue.hpp"

#include "opencl/engines/elementwise.hpp"
#include "tables/integers.hpp"

namespace foveal::opencl {
namespace {

constexpr size_t bias_input = 2;

// One for each channel, from a list that may be shorter and repeat.
std::vector<int32_t> zero_points_of(const Quantization& quantization, int64_t channels,
                                    int32_t offset) {
  std::vector<int32_t> list;
  for (int64_t c = 0; c < channels; ++c) {
    list.push_back(
        quantization.zero_point(c % std::max<int64_t>(std::ssize(quantization.scales()), 1)) +
        offset);
  }
  return list;
}

Array integer_biases(Recorder& recorder, const Quantization& unit, int64_t channels) {
  const std::vector<Argument>& inputs = recorder.request().inputs;
  if (inputs.size() <= bias_input || !inputs[bias_input].present()) return {};
  const Argument& bias = inputs[bias_input];
  if (!bias.constant.present()) {
    Array biases = recorder.temporary({DataType::i32, {channels}});
    combine(recorder, {BinaryKind::subtract}, recorder.input(bias_input).stored(),
            recorder.table(zero_points_of(bias.quantization, channels, 0)), biases);
    return biases;
  }
  const std::byte* values = recorder.request().values_of(bias_input).raw_data();
  std::vector<int32_t> biases;
  for (int64_t c = 0; c < channels; ++c) {
    biases.push_back(static_cast<int32_t>(static_cast<int64_t>(
        bias_in_units(bias, values, unit.scale(unit.is_per_channel() ? c : 0), c))));
  }
  return recorder.table(biases);
}

Epilogue byte_epilogue(Recorder& recorder, bool signed_weights) {
  const Request& request = recorder.request();
  const ops::Product product = product_of(request);
  const TensorInfo& weights = request.inputs[1];
  const TensorInfo& out = request.outputs[0];
  const int64_t channels = product.weights_axis < 0 ? 1 : out.shape[product.result_axis];
  const Quantization unit = product.unit(request.inputs, out.shape);

  Epilogue epilogue{.constants = {.x_zero_point = request.inputs[0].quantization.zero_point()},
                    .biases = integer_biases(recorder, unit, channels),
                    .zero_points = recorder.table(
                        zero_points_of(weights.quantization, channels,
                                       signed_weights && weights.type == DataType::u8 ? -128 : 0))};
  if (out.type == DataType::i32) return epilogue;
  const auto [low, high] = ops::clamp_of(product.activation).value();
  std::vector<float> multipliers(channels);
  for (int64_t c = 0; c < channels; ++c) {
    multipliers[c] = product_multiplier(ops::product_unit(request.inputs[0], weights, c), out);
  }
  epilogue.scales = recorder.table(multipliers);
  epilogue.constants.zero_point = out.quantization.zero_point();
  epilogue.constants.low = nearest_step(out, low);
  epilogue.constants.high = nearest_step(out, high);
  return epilogue;
}

}  // namespace

Epilogue Epilogue::of_bytes(Recorder& recorder, bool signed_weights) {
  const Request& request = recorder.request();
  const auto create = [&] {
    return std::make_shared<const Epilogue>(byte_epilogue(recorder, signed_weights));
  };
  const bool is_constant = std::all_of(
      request.inputs.begin() + 1, request.inputs.end(),
      [](const Argument& input) { return !input.present() || input.constant.present(); });
  return is_constant ? *request.created({"epilogue", {signed_weights}}, create) : *create();
}

std::string Epilogue::defines(DataType type) const {
  if (!is_float(type)) return " -DBYTES";
  return float_type_define(type) + function_define(constants.activation);
}

}  // namespace foveal::opencl
