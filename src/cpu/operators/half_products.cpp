// Convolutions and products with constant weights, in f16 arithmetic, where the caller allows that.
#include "cpu/families.hpp"

#if defined(__aarch64__)

#include "core/elements.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/kernels/half/gemm.hpp"
#include "ops/matmul.hpp"
#include "ops/quantized.hpp"

namespace foveal::cpu {
namespace {

// From the weights on, all but the residual must be known beforehand.
bool allows_halves(const Request& request, const Activation& activation) {
  const auto is_known = [&](size_t i) {
    return i >= request.inputs.size() || !request.inputs[i].present() ||
           request.inputs[i].constant.present();
  };
  return static_cast<const CpuBackend&>(request.backend).computes_in_f16() &&
         request.inputs[0].type == DataType::f16 && request.inputs[0].elements() > 0 &&
         ops::clamp_of(activation) && is_known(in::weights) && is_known(in::bias) &&
         is_known(in::scale);
}

// `otherwise` stands for a list that is left out.
std::vector<float> take_list(Request& request, size_t input, int64_t size, float otherwise) {
  if (input >= request.inputs.size() || !request.inputs[input].present()) {
    return {std::vector<float>(size, otherwise)};
  }
  const Tensor list = request.values_of(input);
  request.consume(input);
  return restated(request, list, {DataType::f32, list.shape()}).to_vector<float>();
}

class HalfProduct : public Kernel {
 protected:
  // Row i of an image is the segments, from row_offsets[i] on. Each group has its own channels of
  // those.
  struct Form {
    int64_t images = 1;
    int64_t groups = 1;
    int64_t group_inputs = 0;
    int64_t group_outputs = 0;
    std::vector<int64_t> row_offsets = {};
    std::vector<GemmSegment> segments = {};
    // Between images, and between rows.
    std::array<int64_t, 2> out_strides = {};
    std::array<int64_t, 2> residual_strides = {};
  };

  // `order` gives the weights the axes of the filters, and then of the depth.
  void prepare(Request& request, Form form, const Dims& order, const std::vector<float>& scales,
               const std::vector<float>& biases, const Activation& activation) {
    form_ = std::move(form);
    std::tie(low_, high_) = ops::clamp_of(activation).value();
    has_residual_ = request.inputs[in::residual].present();
    panels_ = ceil_div(form_.group_outputs, half_panel_width);
    const Tensor source = request.consume(in::weights);
    const int64_t depth = source.elements() / std::ssize(scales);
    const auto bits = [](const std::vector<float>& list) {
      return std::string_view(reinterpret_cast<const char*>(list.data()), 4 * list.size());
    };
    weights_ = request.weights.get(
        source, fmt::format("halves {} {} {}{}", form_.groups, order, bits(scales), bits(biases)),
        [&] {
          const Tensor filters = source.permuted(order).contiguous();
          Tensor packed =
              Tensor::zeros({DataType::f16, {form_.groups * panels_, depth + 1, half_panel_width}});
          for (int64_t filter = 0; filter < std::ssize(scales); ++filter) {
            const int64_t column = filter % form_.group_outputs;
            Float16* to = packed.data<Float16>() +
                          (filter / form_.group_outputs * panels_ + column / half_panel_width) *
                              packed.strides()[0] +
                          column % half_panel_width;
            const Float16* from = filters.data<const Float16>() + filter * depth;
            to[0] = Float16(biases[filter]);
            for (int64_t k = 0; k < depth; ++k) {
              to[(k + 1) * half_panel_width] =
                  Float16(static_cast<float>(from[k]) * scales[filter]);
            }
          }
          return packed;
        });
    split_ =
        WorkSplit({form_.images, std::ssize(form_.row_offsets), form_.groups * panels_,
                   rows_per_band((depth + form_.group_outputs) / 2, source.elements() / 2),
                   0.45 * static_cast<double>(depth + 4), exchange_cost(form_.group_inputs / 2),
                   fetch_cost(depth * half_panel_width / 2)},
                  shares_of(request));
  }

  void multiply(const RunContext& context, const uint16_t* x, int64_t image_stride) const {
    parallel_for(
        context.executor, split_.tasks(), split_.task_cost(), [&](Window tasks, int /*worker*/) {
          for (int64_t index = tasks.begin; index < tasks.end; ++index) {
            const WorkSplit::Task task = split_[index];
            for (int64_t unit = task.units.begin; unit < task.units.end; ++unit) {
              const int64_t column = unit % panels_ * half_panel_width;
              const auto place = [&](const std::array<int64_t, 2>& strides) {
                return task.image * strides[0] + task.lines.begin * strides[1] +
                       unit / panels_ * form_.group_outputs + column;
              };
              multiply_halves(
                  {.a = x + task.image * image_stride + unit / panels_ * form_.group_inputs,
                   .row_offsets = form_.row_offsets.data() + task.lines.begin,
                   .rows = task.lines.size(),
                   .segments = form_.segments.data(),
                   .segment_count = std::ssize(form_.segments),
                   .b = reinterpret_cast<const uint16_t*>(weights_.raw_data()) +
                        unit * weights_.strides()[0],
                   .columns = std::min(half_panel_width, form_.group_outputs - column),
                   .addend = has_residual_ ? context.input<uint16_t>(in::residual) +
                                                 place(form_.residual_strides)
                                           : nullptr,
                   .addend_stride = form_.residual_strides[1],
                   .out = context.output<uint16_t>() + place(form_.out_strides),
                   .out_stride = form_.out_strides[1],
                   .low = low_,
                   .high = high_});
            }
          }
        });
  }

 private:
  Form form_;
  float low_ = 0;
  float high_ = 0;
  bool has_residual_ = false;
  int64_t panels_ = 0;
  Tensor weights_;
  WorkSplit split_;
};

// An input that has padding, or whose channels are not last, is first copied into that form.
class HalfConvolution final : public HalfProduct {
 public:
  explicit HalfConvolution(Request& request) {
    const auto& op = request.options<Convolution>();
    const ops::SlidingWindow axes = ops::sliding_window(op, request.inputs);
    const ops::MapView given(request.inputs[in::x], op.layout);
    const ops::MapView out = want_even_pixels(request.outputs[0], op.layout, DataType::f16);
    const ops::MapView residual =
        want_even_pixels(request.inputs[in::residual], op.layout, DataType::f16);
    strides_ = {given.batch_stride, given.stride[0], given.stride[1], given.stride[2],
                given.channel_stride};
    if (!given.has_contiguous_channels() || axes[0].is_padded() || axes[1].is_padded() ||
        axes[2].is_padded()) {
      stage(request, given, axes);
    }

    Form form{given.batch, op.groups, given.channels / op.groups, out.channels / op.groups};
    form.out_strides = {out.batch_stride, out.pixel_stride()};
    form.residual_strides = {residual.batch_stride, residual.pixel_stride()};
    form.row_offsets = offsets(axes, &ops::SlidingAxis::output, &ops::SlidingAxis::stride);
    for (const int64_t offset :
         offsets(axes, &ops::SlidingAxis::window, &ops::SlidingAxis::dilation)) {
      if (form.segments.empty() ||
          form.segments.back().offset + form.segments.back().length != offset) {
        form.segments.push_back({offset, 0});
      }
      form.segments.back().length += form.group_inputs;
    }
    prepare(request, form, channels_last_order(request.inputs[in::x].rank()),
            take_list(request, in::scale, out.channels, 1),
            take_list(request, in::bias, out.channels, 0), op.activation);
  }

  // Thin groups would leave most of a panel idle.
  static bool accepts(const Request& request) {
    const auto& op = request.options<Convolution>();
    return allows_halves(request, op.activation) &&
           request.inputs[in::weights].shape[0] / op.groups >= 8;
  }

  void run(const RunContext& context) const override {
    if (padded_size_ == 0) return multiply(context, context.input<uint16_t>(in::x), strides_[0]);
    uint16_t* padded = padded_.in(context);
    std::fill_n(padded, padded_size_, 0);
    copy_.run(context.executor, context.input(in::x),
              reinterpret_cast<std::byte*>(padded + first_inside_));
    multiply(context, padded, strides_[0]);
  }

 private:
  void stage(const Request& request, const ops::MapView& given, const ops::SlidingWindow& axes) {
    Shape shape = {given.batch, given.size[0], given.size[1], given.size[2], given.channels};
    const TensorInfo inside = TensorInfo(DataType::f16, shape).with_strides(strides_);
    for (int i = 0; i < 3; ++i) shape[1 + i] += axes[i].before + axes[i].after;
    strides_ = TensorInfo(DataType::f16, shape).strides;
    for (int i = 0; i < 3; ++i) first_inside_ += axes[i].before * strides_[1 + i];
    padded_size_ = shape.product();
    padded_ = reserve<uint16_t>(padded_size_);
    copy_ = StridedCopy(isa_of(request), inside, inside.with_strides(strides_));
  }

  // Of each of `count` places that are `step` apart on each axis, in row order.
  std::vector<int64_t> offsets(const ops::SlidingWindow& axes, int64_t ops::SlidingAxis::*count,
                               int64_t ops::SlidingAxis::*step) const {
    std::vector<int64_t> all = {0};
    for (int i = 0; i < 3; ++i) {
      for (const int64_t outer : std::exchange(all, {})) {
        for (int64_t j = 0; j < axes[i].*count; ++j) {
          all.push_back(outer + j * (axes[i].*step) * strides_[1 + i]);
        }
      }
    }
    return all;
  }

  // Of what the product reads, as N, D, H, W, C.
  Strides strides_;
  int64_t padded_size_ = 0;
  int64_t first_inside_ = 0;
  Scratch<uint16_t> padded_;
  StridedCopy copy_;
};

class HalfMatMul final : public HalfProduct {
 public:
  explicit HalfMatMul(Request& request) {
    const auto& op = request.options<MatMul>();
    for (Argument* argument :
         {&request.inputs[in::x], &request.inputs[in::residual], &request.outputs[0]}) {
      want_dense(*argument);
    }
    const int64_t depth = request.inputs[in::x].shape.back();
    const int64_t columns = request.outputs[0].shape.back();
    Form form{.group_inputs = depth,
              .group_outputs = columns,
              .segments = {{0, depth}},
              .out_strides = {0, columns},
              .residual_strides = {0, columns}};
    for (int64_t offset = 0; offset < request.inputs[in::x].elements(); offset += depth) {
      form.row_offsets.push_back(offset);
    }
    prepare(request, form, op.transpose_b ? Dims{0, 1} : Dims{1, 0},
            std::vector<float>(columns, op.alpha), take_list(request, in::bias, columns, 0),
            op.activation);
  }

  // A fully connected layer.
  static bool accepts(const Request& request) {
    const auto& op = request.options<MatMul>();
    const Shape& out = request.outputs[0].shape;
    const auto is_absent_or = [&](size_t input, const Shape& shape) {
      return !request.inputs[input].present() || request.inputs[input].shape == shape;
    };
    return allows_halves(request, op.activation) && !op.transpose_a && op.beta == 1 &&
           request.inputs[in::weights].rank() == 2 && is_absent_or(in::bias, {out.back()}) &&
           is_absent_or(in::residual, out);
  }

  void run(const RunContext& context) const override {
    multiply(context, context.input<uint16_t>(in::x), 0);
  }
};

}  // namespace

Implementations half_product_implementations() {
  return {implement<Convolution, HalfConvolution>("f16 gemm", HalfConvolution::accepts)
              .with_priority(2),
          implement<MatMul, HalfMatMul>("f16 gemm", HalfMatMul::accepts)};
}

}  // namespace foveal::cpu

#else

namespace foveal::cpu {

Implementations half_product_implementations() { return {}; }

}  // namespace foveal::cpu

#endif
