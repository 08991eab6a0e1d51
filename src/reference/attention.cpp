#include "ops/attention.hpp"

#include <cmath>

#include "reference/families.hpp"

namespace foveal::reference {

namespace {

// The weights of one query's keys.
std::vector<double> softmax_of(std::vector<double> scores, EmptyRows empty_rows) {
  double largest = -HUGE_VAL;
  for (const double score : scores) largest = std::max(largest, score);
  const bool is_empty = std::count(scores.begin(), scores.end(), -HUGE_VAL) == std::ssize(scores);
  double sum = 0;
  for (double& score : scores) sum += score = std::exp(score - largest);
  const bool gives_zeros = empty_rows == EmptyRows::zeros_for_nan
                               ? std::isnan(sum)
                               : empty_rows == EmptyRows::zeros && is_empty;
  for (double& score : scores) score = gives_zeros ? 0 : score / sum;
  return scores;
}

void run_attention(const Attention& op, const Call& call) {
  const Array q = call.read(0);
  const Array k = call.read(1);
  const Array v = call.read(2);
  const Array mask = call.read(3);
  const int64_t depth = q.shape.back();
  const int64_t queries = q.shape.end()[-2];
  const int64_t keys = k.shape.end()[-2];
  Array out(call.output_shape());
  Shape rows = q.shape;
  rows.end()[-1] = 1;
  for_each_index(rows, [&](const Dims& query) {
    const auto in_row = [&](int64_t column) {
      Dims index = query;
      index.end()[-1] = column;
      return index;
    };
    const auto of_key = [&](int64_t key, int64_t column) {
      Dims index = in_row(column);
      index.end()[-2] = key;
      if (k.shape.size() > 2) index.end()[-3] /= q.shape.end()[-3] / k.shape.end()[-3];
      return index;
    };
    const int64_t place = query.end()[-2] + (op.queries_last ? keys - queries : 0);
    std::vector<double> scores(keys, -HUGE_VAL);
    for (int64_t key = 0; key < keys; ++key) {
      double bias = mask.present() ? mask[in_row(key)] : 0;
      if (mask.type == DataType::boolean) bias = bias != 0 ? 0 : -HUGE_VAL;
      if (bias == -HUGE_VAL || (op.causal && key > place) ||
          (op.keys_before >= 0 && place - key > op.keys_before) ||
          (op.keys_after >= 0 && key - place > op.keys_after)) {
        continue;
      }
      double product = 0;
      for (int64_t i = 0; i < depth; ++i) product += q[in_row(i)] * k[of_key(key, i)];
      scores[key] = ops::scale_of(op, depth) * product + bias;
    }
    const std::vector<double> weights = softmax_of(scores, op.empty_rows);
    for (int64_t i = 0; i < v.shape.back(); ++i) {
      for (int64_t key = 0; key < keys; ++key) out[in_row(i)] += weights[key] * v[of_key(key, i)];
    }
  });
  call.write(out);
}

}  // namespace

Implementations attention_references() { return {meaning<Attention, run_attention>()}; }

}  // namespace foveal::reference
