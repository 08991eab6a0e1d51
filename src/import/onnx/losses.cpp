// The values of losses, which models for evaluation and for scoring text return.

#include "foveal/ops/movement.hpp"
#include "import/onnx/composites.hpp"

namespace foveal::onnx {

namespace {

Term loss_of(Call& call, const Term& log_probabilities) {
  const Term x = log_probabilities;
  const Term given = call[1].cast(DataType::i64);
  expect(x.rank() >= 2 && given.sizes() == x.sizes().without(1), "target",
         "the input's shape without its classes", given.example());
  const Term counts =
      call.has("ignore_index")
          ? given.apply(BinaryKind::not_equal, given.like(Size(call.integer("ignore_index"))))
          : call.term(Tensor::scalar(true)).broadcast(given.sizes());
  const Term target = counts.apply(Select{}, {given, given.like(0)});
  const Term chosen =
      flattened(x)
          .apply(Gather{}, {element_offsets(call, x.sizes(), target.unsqueeze(1), 1)})
          .squeeze(1);
  const Term weights = call[2].present() ? call[2].apply(Gather{}, {target}) : x.like(1);
  const auto counted = [&](const Term& values) {
    return counts.apply(Select{}, {values, x.like(0)});
  };
  const Term losses = counted(chosen.apply(UnaryKind::negate) * weights);
  enum class Kind { mean, sum, none };
  const auto kind = call.choice<Kind>(
      "reduction", {{"mean", Kind::mean}, {"sum", Kind::sum}, {"none", Kind::none}});
  if (kind == Kind::none) return losses;
  const Term total = losses.apply(Reduce{});
  return kind == Kind::sum ? total : total / counted(weights).apply(Reduce{});
}

Terms negative_log_likelihood(Call& call) { return {loss_of(call, call[0])}; }

Terms softmax_cross_entropy(Call& call) {
  const Term log_probabilities = softmax_along(call[0], 1, true);
  return {loss_of(call, log_probabilities), log_probabilities};
}

}  // namespace

Converters loss_converters() {
  return {{"NegativeLogLikelihoodLoss", in_f32<negative_log_likelihood>, "ignore_index reduction"},
          {"SoftmaxCrossEntropyLoss", in_f32<softmax_cross_entropy>, "ignore_index reduction"}};
}

}  // namespace foveal::onnx
