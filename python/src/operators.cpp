// An operator needs no entry here: its function then follows from its description and its header.
// An entry gives it other words, presets or a choice of its options.

#include <set>

#include "function.hpp"

namespace foveal::python {
namespace {

std::vector<Function> listed_functions() {
  return {
      function("softmax", Softmax{}, "exp(beta * x), normalised to a sum of 1 along an axis.",
               {.without = {"log"}}),
      function("log_softmax", Softmax{.log = true},
               "The logarithm of softmax, without its loss of accuracy.", {.without = {"log"}}),
      function("pad", Pad{},
               "Extends each axis by a (before, after) pair. Negative amounts crop. `value` is a "
               "real number, also for quantized tensors.",
               {.required = {"padding"}}),
      function("prepare_image", PrepareImage{},
               "Converts, fits, resizes and normalises a picture into a batch of one, in one pass. "
               "`mean` and `deviation` are in the pixels' units. For a quantized model, give its "
               "input's `dtype` and `quantization`.",
               {.inputs = {"image", "chroma=", "second_chroma="}}),
      quantizable(function(
          "convolution", Convolution{},
          "Convolves over 1, 2 or 3 axes. `weights` is [outputs, inputs / groups, *kernel] in "
          "either layout.",
          {.inputs = {"x", "weights", "bias?"}})),
      quantizable(
          function("deconvolution", Deconvolution{},
                   "The transposed convolution. `weights` is [inputs, outputs / groups, *kernel]. "
                   "`padding` cuts the result, or if negative extends it.")),
      quantizable(function("matmul", MatMul{},
                           "alpha * a @ b + beta * bias, broadcast as in NumPy.",
                           {.inputs = {"a", "b", "bias?"}})),
      quantizable(function("fully_connected", MatMul{.transpose_b = true}, "x @ weights.T + bias.",
                           {.inputs = {"x", "weights", "bias?"}, .only = {"activation"}})),
      quantizable(function(
          "pooling", Pooling{},
          "Reduces a sliding window over 1, 2 or 3 axes. An empty window is the whole map. "
          "Strides are 1 unless given.",
          {.without = {"indices"}})),
      returning_several(
          function("max_pool_with_indices", Pooling{.indices = true},
                   "The maxima, and where each stands in its channel's flattened map.",
                   {.without = {"kind", "count_padding", "indices"}})),
      quantizable(function(
          "resize", Resize{},
          "Resamples each axis to the size that `shape` gives it, with ONNX's coordinate modes.",
          {.without = {"steps"}, .required = {"shape"}})),
      quantizable(function("reduce", Reduce{}, "Reduces some axes, or by default all.")),
      function("locally_connected", LocallyConnected{},
               "A convolution with other weights at each position. `weights` is [height, width, "
               "outputs, inputs, *kernel]."),
      function("max_unpool", MaxUnpool{},
               "Puts the results of max_pool_with_indices back in their places, among zeros.",
               {.required = {"size"}}),
      function("cumulative_sum", CumulativeSum{}, "Running totals along an axis."),
      quantizable(
          function("batch_norm", BatchNorm{},
                   "(x - mean) / sqrt(variance + epsilon) * scale + bias, per index of `axis`.")),
      quantizable(function(
          "layer_norm", LayerNorm{},
          "Normalises by the statistics of the axes from `axis` on. With `rms`, the mean is "
          "taken to be 0.")),
      function("group_norm", GroupNorm{}, "Normalises each group of channels in each image."),
      function("instance_norm", GroupNorm{}, "Normalises each channel of each image.",
               {.without = {"groups"}}),
      quantizable(function("l2_normalize", L2Normalize{},
                           "x / sqrt(max(sum(x * x), epsilon)) along an axis.")),
      function("local_response_norm", LocalResponseNorm{},
               "x / (bias + alpha * the windowed sum of squares) ** beta. If `scaled`, the sum is "
               "a mean."),
      function("select", Select{}, "a where the condition holds, and b elsewhere."),
      function("cast", Cast{},
               "Converts, quantizes or dequantizes. Floats go to plain integers by rounding toward "
               "0, with saturation."),
      function("output_stage", OutputStage{},
               "Narrows a matmul's int32 sums. The lists have one entry, or one per column."),
      quantizable(function("clip", usual_unary(UnaryKind::clip), "Limits each element to a range.",
                           {.without = {"kind"}, .renamed = {{"alpha", "low"}, {"beta", "high"}}})),
      function("reshape", Reshape{}, "The same elements in another shape. One size may be -1.",
               {.required = {"shape"}}),
      function("flatten", Flatten{}, "A matrix whose rows are the axes before `axis`."),
      function("transpose", Transpose{}, "Reorders the axes, by default reversing them."),
      function("slice", Slice{}, "x[start:end:step] on the given axes, by default the first ones.",
               {.required = {"starts", "ends"}}),
      function("broadcast", Broadcast{}, "Repeats axes of size 1.", {.required = {"shape"}}),
      quantizable(function("concat", Concat{}, "Joins arrays along an axis.")),
      function("stack", Stack{}, "Joins arrays along a new axis."),
      returning_several(
          function("split", Split{},
                   "Cuts an axis into parts of the given sizes, or into a number of parts.")),
      returning_several(function("unstack", Unstack{}, "One array for each index of an axis.")),
      function("gather", Gather{}, "Picks entries along an axis, as numpy.take does."),
      function("scatter", Scatter{},
               "A copy of x, with the entries that gather would pick replaced, or combined with "
               "the updates."),
      function("tile", Tile{}, "Repeats the whole array along each axis.",
               {.required = {"repeats"}}),
      function("reverse", Reverse{}, "Turns some axes, or by default all, back to front."),
      function("fill", Fill{}, "An array that holds one value throughout.",
               {.required = {"shape"}}),
      function("range", Range{}, "The numbers from `start` up to, but without, `end`.",
               {.required = {"start", "end"}}),
      function("space_to_depth", SpaceToDepth{},
               "Moves each square block of pixels into the channels of one pixel."),
      function("depth_to_space", DepthToSpace{},
               "The opposite of space_to_depth. 'channels_first' is PyTorch's pixel shuffle."),
      function("space_to_batch", SpaceToBatch{},
               "Pads with zeros, and makes a batch of each position within a block."),
      function("batch_to_space", BatchToSpace{}, "The opposite of space_to_batch."),
      function("channel_shuffle", ChannelShuffle{},
               "Deals the channels out: the first of each group, then the second, and so on."),
  };
}

// A function for each kind, named after it.
void add_elementwise_functions(std::vector<Function>& functions) {
  const auto add = [&](const Function& function) { functions.push_back(quantizable(function)); };
  for (int i = 0; i <= static_cast<int>(UnaryKind::log1p); ++i) {
    const Unary preset = usual_unary(static_cast<UnaryKind>(i));
    const std::string name(to_string(preset.kind));
    const std::string doc = "Applies " + name + " to each element.";
    if (preset.kind == UnaryKind::hard_sigmoid || preset.kind == UnaryKind::linear) {
      add(function(name, preset, doc + " `alpha` is the slope, and `beta` the offset.",
                   {.without = {"kind"}}));
    } else if (preset.kind != UnaryKind::clip) {
      Form form{.without = {"kind", "beta"}};
      if (preset.alpha == 0) form.without.emplace_back("alpha");
      add(function(name, preset, doc, form));
    }
  }
  for (int i = 0; i <= static_cast<int>(BinaryKind::shift_right); ++i) {
    const Binary preset{static_cast<BinaryKind>(i)};
    const std::string name(to_string(preset.kind));
    add(function(
        name, preset,
        "Applies " + name + " to each pair of elements, of one type, broadcast as in NumPy.",
        {.without = {"kind", "activation"}}));
  }
}

void add_unlisted_functions(std::vector<Function>& functions) {
  // The first is what `tensor` does with a quantization, and the second is written in Python.
  std::set<std::string_view> listed = {Reinterpret::name, ThresholdKeypoints::name};
  for (const Function& function : functions) listed.insert(function.preset.name());
  for (const Op& op : all_operators()) {
    if (!listed.contains(op.name())) functions.push_back(function(op.name(), op, ""));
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
    add_unlisted_functions(functions);
    return functions;
  }();
  return all;
}

}  // namespace foveal::python
