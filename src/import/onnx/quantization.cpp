// Each quantized operator is spelled as its float form between casts, which the graph then fuses.

#include <cmath>

#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/quantized.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/call.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/dynamic_quantization.hpp"

namespace foveal::onnx {

namespace {

// A scale and a zero point, which are inputs of a node.
class Scaling {
 public:
  // The zero point follows the scale. Lists run along `axis`.
  Scaling(Call& call, size_t scale, int64_t axis, int64_t block = 0)
      : call_(call), index_(scale), axis_(axis), block_(block) {}

  Term dequantize(const Term& x) const {
    if (const std::optional<Quantization> known = is_float(x.type()) ? std::nullopt : fixed(x)) {
      return x.apply(Reinterpret{*known}).cast(DataType::f32);
    }
    const Term stored = x.cast(DataType::f32);
    return (zero_point().present() ? stored - spread(zero_point(), x) : stored) *
           spread(call_[index_], x);
  }

  // x is divided by the scale in the type `precision`.
  Term quantize(const Term& x, DataType fallback, DataType precision = DataType::f32) const {
    const DataType type = zero_point().present() ? zero_point().type() : fallback;
    if (!is_integer(type) || size_of(type) > 2) {
      unsupported("quantizing to {} is not supported", type);
    }
    const Term real = x.cast(precision);
    if (const std::optional<Quantization> known = fixed(x); known && precision == DataType::f32) {
      return real.apply(Cast{type, *known}).apply(Reinterpret{});
    }
    return steps_of(real, true).cast(type);
  }

  Term quantize(const Term& x, const SmallType& type, DataType precision) const {
    const Term steps = steps_of(x.cast(precision), type.is_integer());
    if (!type.is_integer()) return cast_to(type, steps, call_.flag("saturate", true));
    return steps.apply(Unary{UnaryKind::clip, type.lowest(), type.largest()}).cast(type.carrier());
  }

 private:
  // In f32, from the zero point on.
  Term steps_of(const Term& x, bool rounds) const {
    Term steps = (x / spread(call_[index_], x).cast(x.type())).cast(DataType::f32);
    if (rounds) steps = steps.apply(UnaryKind::round);
    return zero_point().present() ? steps + spread(zero_point(), x) : steps;
  }

  Term zero_point() const { return call_.integers_of(index_ + 1); }

  // None unless both are constants that a Quantization can hold.
  std::optional<Quantization> fixed(const Term& x) const {
    const bool known =
        call_.is_constant(index_) && (!zero_point().present() || call_.is_constant(index_ + 1));
    if (!known || call_.nibbles(index_ + 1) || block_ != 0 ||
        (call_[index_].rank() > 1 && call_[index_].elements() != 1)) {
      return std::nullopt;
    }
    const std::vector<double> reals = call_.reals(index_);
    const std::vector<int64_t> integers = call_.integers(index_ + 1);
    std::vector<float> scales(reals.begin(), reals.end());
    std::vector<int32_t> zero_points(integers.begin(), integers.end());
    if (scales.empty() || !std::all_of(scales.begin(), scales.end(), [](float scale) {
          return scale > 0 && std::isnormal(scale);
        })) {
      return std::nullopt;
    }
    if (zero_points.size() <= 1) {
      zero_points.resize(scales.size(), zero_points.empty() ? 0 : zero_points[0]);
    }
    if (scales.size() == 1) scales.resize(zero_points.size(), scales[0]);
    if (scales.size() == 1) return Quantization(scales[0], zero_points[0]);
    return Quantization::per_channel(resolve_axis(axis_, x.rank()), scales, zero_points);
  }

  // As floats that broadcast to x.
  Term spread(const Term& given, const Term& x) const {
    const Term values = given.cast(DataType::f32);
    if (values.elements() == 1) return values.reshape({});
    const int axis = resolve_axis(axis_, x.rank());
    if (block_ > 0) {
      const Term places = ops::positions(call_, x.size(axis));
      return values.apply(Gather{axis}, {places / static_cast<double>(block_)});
    }
    Shape shape = Shape::filled(x.rank() - axis, 1);
    shape[0] = -1;
    return values.rank() == 1 ? values.reshape(shape) : values;
  }

  Call& call_;
  size_t index_;
  int64_t axis_;
  int64_t block_;
};

// The input at `index`, which its scale and zero point follow.
Term real_input(Call& call, size_t index, int64_t axis = 0) {
  return Scaling(call, index + 1, axis).dequantize(call[index]);
}

// Scales of a small type count as f32.
DataType scale_type(const Call& call) {
  return call.settings().small_inputs.contains(1) ? DataType::f32 : call[1].type();
}

Terms quantize_linear(Call& call) {
  const auto type_or = [&](std::string_view name, DataType fallback) {
    return call.integer(name, 0) != 0 ? required_data_type(call.integer(name)) : fallback;
  };
  // Earlier opsets leave it open, and ONNX Runtime then divides in f32.
  const DataType usual =
      call.opset() >= 23 && is_float(call[1].type()) ? scale_type(call) : DataType::f32;
  const Scaling scaling(call, 1, call.axis("axis", 1), call.integer("block_size", 0));
  const DataType precision = type_or("precision", usual);
  const SmallType* small = call.settings().small_result;
  return {small != nullptr
              ? scaling.quantize(call[0], *small, precision)
              : scaling.quantize(call[0], type_or("output_dtype", DataType::u8), precision)};
}

Terms dequantize_linear(Call& call) {
  const int64_t type = call.integer("output_dtype", 0);
  const int axis = call.axis("axis", 1);
  const int64_t block = call.integer("block_size", 0);
  const auto in_blocks = [&] {
    const Term zero_points = call.integers_of(2);
    return call[0].apply(
        ops::DequantizeBlocks{axis, block, call.nibbles(0).value_or(ops::Nibbles())},
        {call[1].cast(DataType::f32),
         zero_points.present() ? zero_points.cast(DataType::f32) : zero_points});
  };
  const Term real = block > 0 && call[1].elements() != 1 && is_integer(call[0].type())
                        ? in_blocks()
                        : Scaling(call, 1, axis, is_float(call[0].type()) ? block : 0)
                              .dequantize(call.integers_of(0));
  return {real.cast(type != 0 ? required_data_type(type) : scale_type(call))};
}

Terms dynamic_quantize_linear(Call& call) { return call[0].apply_all(ops::DynamicQuantize{}); }

// Σ (x − zx)(w − zw). A zero point that changes from run to run, or from row to row, is taken off
// afterwards, with the products of ones.
Term integer_product(Call& call, const Op& op, const Sizes& options,
                     std::array<size_t, 2> zero_points, const std::array<Shape, 2>& list_shapes,
                     int weights_axis) {
  std::array<Term, 2> operands;
  std::array<Term, 2> late;
  for (size_t i = 0; i < 2; ++i) {
    const Term given = call[zero_points[i]];
    const bool single = given.present() && given.elements() == 1;
    const bool early = given.present() && call.is_constant(zero_points[i]) &&
                       (single || (i == 1 && given.rank() == 1));
    const std::vector<int64_t> known =
        early ? call.integers(zero_points[i]) : std::vector<int64_t>{0};
    operands[i] = call[i].apply(Reinterpret{
        !known.empty() && std::equal(known.begin() + 1, known.end(), known.begin())
            ? Quantization(1, static_cast<int32_t>(known[0]))
            : Quantization::per_channel(weights_axis, std::vector<float>(known.size(), 1),
                                        {known.begin(), known.end()})});
    if (given.present() && !early) {
      late[i] = given.cast(DataType::i32)
                    .reshape(single              ? Sizes()
                             : given.rank() == 1 ? Sizes(list_shapes[i])
                                                 : given.sizes());
    }
  }
  // As after DynamicQuantizeLinear, where the graph can then make one kernel of it all.
  if (late[0].present() && late[0].rank() == 0 && !late[1].present()) {
    const Term zero_point = call[zero_points[0]];
    return call[0].apply(ops::OffsetProduct{op}, {operands[1], zero_point.reshape({})}, options);
  }
  const auto product = [&](const Term& x, const Term& w) {
    return ops::integer_sums(op, x, w, options);
  };
  const auto ones = [&](size_t i) {
    if (i == 0) return ops::one_sample_of_ones(call, op, call[0]);
    Sizes shape = call[1].sizes();
    if (op.as<MatMul>() != nullptr && shape.size() > 1) shape[shape.size() - 1] = 1;
    return ops::byte_ones(call, shape);
  };
  Term sums = product(operands[0], operands[1]);
  if (late[0].present()) sums = sums - late[0] * product(ones(0), operands[1]);
  if (late[1].present()) sums = sums - late[1] * product(operands[0], ones(1));
  if (late[0].present() && late[1].present()) {
    sums = sums + late[0] * late[1] * product(ones(0), ones(1));
  }
  return sums;
}

Term integer_matmul(Call& call, std::array<size_t, 2> zero_points) {
  return integer_product(call, MatMul{}, {}, zero_points, {{{-1, 1}, {-1}}}, call[1].rank() - 1);
}

Terms matmul_integer(Call& call) { return {integer_matmul(call, {2, 3})}; }

Terms conv_integer(Call& call) {
  Shape per_filter = Shape::filled(std::max(call[0].rank() - 1, 1), 1);
  per_filter[0] = -1;
  const auto [op, padding] = convolution_of(call);
  return {integer_product(call, op, padding, {2, 3}, {per_filter, per_filter}, 0)};
}

Terms matmul_integer_to_float(Call& call) {
  const Term a_scale =
      (call[2].rank() == 1 && call[2].size(0) > 1 ? call[2].unsqueeze(1) : call[2]).widened();
  const Term result =
      integer_matmul(call, {4, 5}).cast(a_scale.type()) * (a_scale * call[3].widened());
  return {(call[6].present() ? result + call[6].widened() : result).cast(call[2].type())};
}

Terms dynamic_quantize_matmul(Call& call) {
  const Terms a = dynamic_quantize_linear(call);
  return call.convert_as("com.microsoft.MatMulIntegerToFloat",
                         {a[0], call[1], a[1], call[2], a[2], call[3], call[4]});
}

// An i32 bias is in the unit of the products of the inputs at 0 and 3.
Term real_bias(Call& call, size_t index) {
  if (!call[index].present()) return {};
  const Term unit =
      (call[1].cast(DataType::f32).reshape({}) * call[4].cast(DataType::f32)).reshape({-1});
  return call[index].cast(DataType::f32) * unit;
}

Terms qlinear_conv(Call& call) {
  const Term result =
      call.convert_as("Conv", {real_input(call, 0), real_input(call, 3, 0), real_bias(call, 8)})[0];
  return {Scaling(call, 6, 1).quantize(result, call[0].type())};
}

Terms qlinear_matmul(Call& call) {
  const Term result = real_input(call, 0, -2).apply(MatMul{}, {real_input(call, 3, -1)});
  return {Scaling(call, 6, -2).quantize(result, call[0].type())};
}

Terms qgemm(Call& call) {
  const bool transposed = call.flag("transB");
  const float alpha = call.real("alpha", 1);
  const Term result =
      real_input(call, 0).apply(MatMul{call.flag("transA"), transposed, alpha, alpha},
                                {real_input(call, 3, transposed ? 0 : 1), real_bias(call, 6)});
  return {call[7].present() ? Scaling(call, 7, 1).quantize(result, call[0].type()) : result};
}

// The float operator whose name follows "QLinear", on inputs that each have a scale and a zero
// point.
template <size_t Count>
Terms qlinear(Call& call) {
  Terms inputs;
  for (size_t i = 0; i < Count; ++i) inputs.push_back(real_input(call, 3 * i));
  const bool channels_last = call.flag("channels_last");
  const int rank = inputs[0].rank();
  Dims order = ops::axis_range(0, rank);
  Dims back = order;
  if (channels_last && rank > 2) {
    std::rotate(order.begin() + 1, order.end() - 1, order.end());
    std::rotate(back.begin() + 1, back.begin() + 2, back.end());
  }
  inputs[0] = inputs[0].transpose(order);
  const Term result =
      call.convert_as(call.op_type().substr(std::string_view("QLinear").size()), inputs)[0];
  return {Scaling(call, 3 * Count, 1)
              .quantize(channels_last ? result.transpose(back) : result, call[0].type())};
}

Terms qlinear_concat(Call& call) {
  Terms parts;
  for (size_t i = 2; i < call.inputs().size(); i += 3) parts.push_back(real_input(call, i));
  return {Scaling(call, 0, 1).quantize(ops::join_along(call.axis("axis"), parts), call[2].type())};
}

Terms qlinear_where(Call& call) {
  return {Scaling(call, 7, 1)
              .quantize(call[0].apply(Select{}, {real_input(call, 1), real_input(call, 4)}),
                        call[1].type())};
}

}  // namespace

Converters quantization_converters() {
  return {
      {"ConvInteger", conv_integer, "auto_pad dilations group kernel_shape pads strides"},
      {"DequantizeLinear", dequantize_linear, "axis block_size output_dtype", true},
      {"DynamicQuantizeLinear", dynamic_quantize_linear},
      {"MatMulInteger", matmul_integer},
      {"QLinearConv", qlinear_conv, "auto_pad dilations group kernel_shape pads strides"},
      {"QLinearMatMul", qlinear_matmul},
      {"QuantizeLinear", quantize_linear, "axis block_size output_dtype precision saturate"},
      {"com.microsoft.DequantizeLinear", dequantize_linear, "axis", true},
      {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul},
      {"com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float},
      {"com.microsoft.QGemm", qgemm, "alpha transA transB"},
      {"com.microsoft.QLinearAdd", qlinear<2>},
      {"com.microsoft.QLinearAveragePool", qlinear<1>,
       "auto_pad ceil_mode channels_last count_include_pad dilations kernel_shape pads strides"},
      {"com.microsoft.QLinearConcat", qlinear_concat, "axis"},
      {"com.microsoft.QLinearGlobalAveragePool", qlinear<1>, "channels_last"},
      {"com.microsoft.QLinearLeakyRelu", qlinear<1>, "alpha"},
      {"com.microsoft.QLinearMul", qlinear<2>},
      {"com.microsoft.QLinearReduceMean", qlinear<1>, "axes keepdims"},
      {"com.microsoft.QLinearSigmoid", qlinear<1>},
      {"com.microsoft.QLinearSoftmax", qlinear<1>, "axis opset"},
      {"com.microsoft.QLinearWhere", qlinear_where},
      {"com.microsoft.QuantizeLinear", quantize_linear, "axis"},
  };
}

}  // namespace foveal::onnx
