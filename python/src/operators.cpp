// One entry here gives an operator its Python function, with annotations, defaults and a docstring.

#include "function.hpp"

namespace foveal::python {
namespace {

std::vector<Function> listed_functions() {
  return {
      function("softmax", Softmax{}, {"x"},
               "exp(beta * x), normalised to a sum of 1 along an axis.", OPTION(Softmax, axis),
               OPTION(Softmax, beta), OPTION(Softmax, output_quantization)),
      function("log_softmax", Softmax{.log = true}, {"x"},
               "The logarithm of softmax, without its loss of accuracy.", OPTION(Softmax, axis),
               OPTION(Softmax, beta), OPTION(Softmax, output_quantization)),
      function("pad", Pad{}, {"x"},
               "Extends each axis by a (before, after) pair. Negative amounts crop. `value` is a "
               "real number, also for quantized tensors.",
               REQUIRED(Pad, padding), OPTION(Pad, mode), OPTION(Pad, value)),
      function("prepare_image", PrepareImage{}, {"image", "chroma=", "second_chroma="},
               "Converts, fits, resizes and normalises a picture into a batch of one, in one pass. "
               "`mean` and `deviation` are in the pixels' units.",
               OPTION(PrepareImage, size), OPTION(PrepareImage, fit),
               OPTION(PrepareImage, crop_fraction), OPTION(PrepareImage, antialias),
               OPTION(PrepareImage, channels), OPTION(PrepareImage, mean),
               OPTION(PrepareImage, deviation), OPTION(PrepareImage, layout),
               OPTION(PrepareImage, bar_value), OPTION(PrepareImage, format),
               OPTION(PrepareImage, standard), OPTION(PrepareImage, range)),
      quantizable(function(
          "convolution", Convolution{}, {"x", "weights", "bias?"},
          "Convolves over 1, 2 or 3 axes. `weights` is [outputs, inputs / groups, *kernel] in "
          "either layout.",
          OPTION(Convolution, strides), OPTION(Convolution, padding),
          OPTION(Convolution, dilations), OPTION(Convolution, groups),
          OPTION(Convolution, activation), OPTION(Convolution, layout),
          OPTION(Convolution, algorithm))),
      quantizable(
          function("deconvolution", Deconvolution{}, {"x", "weights", "bias?"},
                   "The transposed convolution. `weights` is [inputs, outputs / groups, *kernel]. "
                   "`padding` cuts the result, or if negative extends it.",
                   OPTION(Deconvolution, strides), OPTION(Deconvolution, padding),
                   OPTION(Deconvolution, dilations), OPTION(Deconvolution, groups),
                   OPTION(Deconvolution, activation), OPTION(Deconvolution, layout))),
      quantizable(function("matmul", MatMul{}, {"a", "b", "bias?"},
                           "alpha * a @ b + beta * bias, broadcast as in NumPy.",
                           OPTION(MatMul, transpose_a), OPTION(MatMul, transpose_b),
                           OPTION(MatMul, alpha), OPTION(MatMul, beta),
                           OPTION(MatMul, activation))),
      quantizable(function("fully_connected", MatMul{.transpose_b = true},
                           {"x", "weights", "bias?"}, "x @ weights.T + bias.",
                           OPTION(MatMul, activation))),
      quantizable(function(
          "pooling", Pooling{}, {"x"},
          "Reduces a sliding window over 1, 2 or 3 axes. An empty window is the whole map. "
          "Strides are 1 unless given.",
          OPTION(Pooling, kind), OPTION(Pooling, window), OPTION(Pooling, strides),
          OPTION(Pooling, padding), OPTION(Pooling, dilations), OPTION(Pooling, ceil_mode),
          OPTION(Pooling, count_padding), OPTION(Pooling, layout))),
      returning_several(function(
          "max_pool_with_indices", Pooling{.indices = true}, {"x"},
          "The maxima, and where each stands in its channel's flattened map.",
          OPTION(Pooling, window), OPTION(Pooling, strides), OPTION(Pooling, padding),
          OPTION(Pooling, dilations), OPTION(Pooling, ceil_mode), OPTION(Pooling, layout))),
      quantizable(function(
          "resize", Resize{}, {"x"},
          "Resamples each axis to the size that `shape` gives it, with ONNX's coordinate modes.",
          REQUIRED(Resize, shape), OPTION(Resize, interpolation), OPTION(Resize, coordinates),
          OPTION(Resize, rounding), OPTION(Resize, antialias), OPTION(Resize, exclude_outside),
          OPTION(Resize, cubic_coefficient), OPTION(Resize, scales), OPTION(Resize, region),
          OPTION(Resize, outside_value))),
      quantizable(function("reduce", Reduce{}, {"x"}, "Reduces some axes, or by default all.",
                           OPTION(Reduce, kind), OPTION(Reduce, axes), OPTION(Reduce, keep_dims),
                           OPTION(Reduce, last_index))),
      function("locally_connected", LocallyConnected{}, {"x", "weights", "bias?"},
               "A convolution with other weights at each position. `weights` is [height, width, "
               "outputs, inputs, *kernel].",
               OPTION(LocallyConnected, strides), OPTION(LocallyConnected, padding),
               OPTION(LocallyConnected, activation), OPTION(LocallyConnected, layout)),
      function("max_unpool", MaxUnpool{}, {"x", "indices"},
               "Puts the results of max_pool_with_indices back in their places, among zeros.",
               REQUIRED(MaxUnpool, size), OPTION(MaxUnpool, layout)),
      function("cumulative_sum", CumulativeSum{}, {"x"}, "Running totals along an axis.",
               OPTION(CumulativeSum, axis), OPTION(CumulativeSum, exclusive),
               OPTION(CumulativeSum, reverse)),
      quantizable(function(
          "batch_norm", BatchNorm{}, {"x", "scale", "bias", "mean", "variance"},
          "(x - mean) / sqrt(variance + epsilon) * scale + bias, per index of `axis`.",
          OPTION(BatchNorm, epsilon), OPTION(BatchNorm, axis), OPTION(BatchNorm, activation))),
      quantizable(function(
          "layer_norm", LayerNorm{}, {"x", "scale?", "bias?"},
          "Normalises by the statistics of the axes from `axis` on. With `rms`, the mean is "
          "taken to be 0.",
          OPTION(LayerNorm, axis), OPTION(LayerNorm, epsilon), OPTION(LayerNorm, rms))),
      function("group_norm", GroupNorm{}, {"x", "scale?", "bias?"},
               "Normalises each group of channels in each image.", OPTION(GroupNorm, groups),
               OPTION(GroupNorm, epsilon), OPTION(GroupNorm, layout)),
      function("instance_norm", GroupNorm{}, {"x", "scale?", "bias?"},
               "Normalises each channel of each image.", OPTION(GroupNorm, epsilon),
               OPTION(GroupNorm, layout)),
      quantizable(function("l2_normalize", L2Normalize{}, {"x"},
                           "x / sqrt(max(sum(x * x), epsilon)) along an axis.",
                           OPTION(L2Normalize, axis), OPTION(L2Normalize, epsilon))),
      function("local_response_norm", LocalResponseNorm{}, {"x"},
               "x / (bias + alpha * the windowed sum of squares) ** beta. If `scaled`, the sum is "
               "a mean.",
               OPTION(LocalResponseNorm, size), OPTION(LocalResponseNorm, alpha),
               OPTION(LocalResponseNorm, beta), OPTION(LocalResponseNorm, bias),
               OPTION(LocalResponseNorm, axes), OPTION(LocalResponseNorm, scaled)),
      function("select", Select{}, {"condition", "a", "b"},
               "a where the condition holds, and b elsewhere."),
      function("cast", Cast{}, {"x"},
               "Converts, quantizes or dequantizes. Floats go to plain integers by rounding toward "
               "0, with saturation.",
               Member{"dtype", &Cast::type}, OPTION(Cast, quantization)),
      function("output_stage", OutputStage{}, {"sums", "bias?"},
               "Narrows a matmul's int32 sums. The lists have one entry, or one per column.",
               OPTION(OutputStage, kind), OPTION(OutputStage, multipliers),
               OPTION(OutputStage, shifts), OPTION(OutputStage, scales),
               OPTION(OutputStage, offset), Member{"dtype", &OutputStage::type},
               OPTION(OutputStage, low), OPTION(OutputStage, high)),
      quantizable(function("clip", usual_unary(UnaryKind::clip), {"x"},
                           "Limits each element to a range.", Member{"low", &Unary::alpha},
                           Member{"high", &Unary::beta})),
      function("reshape", Reshape{}, {"x"},
               "The same elements in another shape. One size may be -1.", REQUIRED(Reshape, shape)),
      function("flatten", Flatten{}, {"x"}, "A matrix whose rows are the axes before `axis`.",
               OPTION(Flatten, axis)),
      function("transpose", Transpose{}, {"x"}, "Reorders the axes, by default reversing them.",
               OPTION(Transpose, order)),
      function("slice", Slice{}, {"x"},
               "x[start:end:step] on the given axes, by default the first ones.",
               REQUIRED(Slice, starts), REQUIRED(Slice, ends), OPTION(Slice, axes),
               OPTION(Slice, steps)),
      function("broadcast", Broadcast{}, {"x"}, "Repeats axes of size 1.",
               REQUIRED(Broadcast, shape)),
      quantizable(function("concat", Concat{}, {"parts*"}, "Joins arrays along an axis.",
                           OPTION(Concat, axis))),
      function("stack", Stack{}, {"parts*"}, "Joins arrays along a new axis.", OPTION(Stack, axis)),
      returning_several(
          function("split", Split{}, {"x"},
                   "Cuts an axis into parts of the given sizes, or into a number of parts.",
                   OPTION(Split, axis), OPTION(Split, sizes), OPTION(Split, parts))),
      returning_several(function("unstack", Unstack{}, {"x"},
                                 "One array for each index of an axis.", OPTION(Unstack, axis))),
      function("gather", Gather{}, {"x", "indices"},
               "Picks entries along an axis, as numpy.take does.", OPTION(Gather, axis)),
      function("scatter", Scatter{}, {"x", "indices", "updates"},
               "A copy of x, with the entries that gather would pick replaced, or combined with "
               "the updates.",
               OPTION(Scatter, axis), OPTION(Scatter, kind)),
      function("tile", Tile{}, {"x"}, "Repeats the whole array along each axis.",
               REQUIRED(Tile, repeats)),
      function("reverse", Reverse{}, {"x"}, "Turns some axes, or by default all, back to front.",
               OPTION(Reverse, axes)),
      function("fill", Fill{}, {}, "An array that holds one value throughout.",
               REQUIRED(Fill, shape), OPTION(Fill, value), Member{"dtype", &Fill::type},
               OPTION(Fill, quantization)),
      function("range", Range{}, {}, "The numbers from `start` up to, but without, `end`.",
               REQUIRED(Range, start), REQUIRED(Range, end), OPTION(Range, step),
               Member{"dtype", &Range::type}, OPTION(Range, quantization)),
      function("space_to_depth", SpaceToDepth{}, {"x"},
               "Moves each square block of pixels into the channels of one pixel.",
               OPTION(SpaceToDepth, block), OPTION(SpaceToDepth, order),
               OPTION(SpaceToDepth, layout)),
      function("depth_to_space", DepthToSpace{}, {"x"},
               "The opposite of space_to_depth. 'channels_first' is PyTorch's pixel shuffle.",
               OPTION(DepthToSpace, block), OPTION(DepthToSpace, order),
               OPTION(DepthToSpace, layout)),
      function("space_to_batch", SpaceToBatch{}, {"x"},
               "Pads with zeros, and makes a batch of each position within a block.",
               OPTION(SpaceToBatch, block), OPTION(SpaceToBatch, padding),
               OPTION(SpaceToBatch, layout)),
      function("batch_to_space", BatchToSpace{}, {"x"}, "The opposite of space_to_batch.",
               OPTION(BatchToSpace, block), OPTION(BatchToSpace, crops),
               OPTION(BatchToSpace, layout)),
      function("channel_shuffle", ChannelShuffle{}, {"x"},
               "Deals the channels out: the first of each group, then the second, and so on.",
               OPTION(ChannelShuffle, groups), OPTION(ChannelShuffle, axis)),
  };
}

// A function for each kind, named after it.
void add_elementwise_functions(std::vector<Function>& functions) {
  const auto add = [&](const Function& function) { functions.push_back(quantizable(function)); };
  for (int i = 0; i <= static_cast<int>(UnaryKind::atanh); ++i) {
    const Unary preset = usual_unary(static_cast<UnaryKind>(i));
    const std::string name(to_string(preset.kind));
    const std::string doc = "Applies " + name + " to each element.";
    if (preset.kind == UnaryKind::hard_sigmoid || preset.kind == UnaryKind::linear) {
      add(function(name, preset, {"x"}, doc + " `alpha` is the slope, and `beta` the offset.",
                   OPTION(Unary, alpha), OPTION(Unary, beta)));
    } else if (preset.kind != UnaryKind::clip) {
      add(preset.alpha != 0 ? function(name, preset, {"x"}, doc, OPTION(Unary, alpha))
                            : function(name, preset, {"x"}, doc));
    }
  }
  for (int i = 0; i <= static_cast<int>(BinaryKind::shift_right); ++i) {
    const Binary preset{static_cast<BinaryKind>(i)};
    const std::string name(to_string(preset.kind));
    add(function(
        name, preset, {"a", "b"},
        "Applies " + name + " to each pair of elements, of one type, broadcast as in NumPy."));
  }
}

}  // namespace

const std::vector<Function>& all_functions() {
  static const std::vector<Function> all = [] {
    std::vector<Function> functions = listed_functions();
    add_elementwise_functions(functions);
    for (const auto family : {detection_functions, signal_functions, vision_functions}) {
      for (Function& function : family()) functions.push_back(std::move(function));
    }
    return functions;
  }();
  return all;
}

}  // namespace foveal::python
