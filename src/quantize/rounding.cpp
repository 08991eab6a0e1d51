// With H the covariance of the inputs, a change δ of one output's weights costs δᵀHδ − 2gᵀδ, where
// g is the covariance of the inputs with the error that they already bring. With H = LLᵀ that is
// ‖Lᵀδ − L⁻¹g‖² but for a constant. Lᵀ is triangular, so the weights are rounded from the last to
// the first, and each makes up for those before it. This is Babai's nearest plane, as in GPTQ.

#include "quantize/rounding.hpp"

#include <Eigen/Cholesky>
#include <utility>

#include "foveal/ops/matmul.hpp"

namespace foveal::quantizer {

namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXf;
using MatrixView = Eigen::Map<Matrix>;

// Weights that are rounded before one large product brings the rest up to date.
constexpr int64_t rounding_block = 64;
// Rows of the covariance that one product makes. Smaller ones skip more of its upper half.
constexpr int64_t covariance_block = 512;
constexpr float least_damping = 0.01f;
// Of the error that the inputs bring. Correcting all of it does worse on other pictures.
constexpr float corrected_share = 0.6f;

MatrixView matrix_of(const Tensor& dense) {
  return {dense.data<float>(), dense.shape()[0], dense.shape()[1]};
}

template <class Block>
Tensor tensor_of(Block&& block) {
  return Tensor::view(TensorInfo(DataType::f32, {block.rows(), block.cols()})
                          .with_strides({block.outerStride(), 1}),
                      block.data());
}

// Eigen's own products are compiled for the oldest instruction set, and for one thread.
template <class A, class B, class Result>
void multiply_into(Result&& result, A&& a, B&& b, const MatMul& op, const Device& device) {
  compute_into(op, {tensor_of(a), tensor_of(b)}, {tensor_of(result)}, device);
}

float nearest_step(float weight, float scale) {
  return std::clamp<float>(std::nearbyint(weight / scale), -INT8_MAX, INT8_MAX);
}

// The lower half, of centred inputs. The fewer places there are for each weight, the less is
// believed of how the inputs go together.
Matrix damped_covariance(MatrixView inputs, float step, const Device& device) {
  const int64_t depth = inputs.rows();
  const auto places = static_cast<float>(inputs.cols());
  Matrix covariance = Matrix::Zero(depth, depth);
  for (int64_t begin = 0; begin < depth; begin += covariance_block) {
    const int64_t end = std::min(begin + covariance_block, depth);
    multiply_into(covariance.block(begin, 0, end - begin, end),
                  inputs.middleRows(begin, end - begin), inputs.topRows(end),
                  {.transpose_b = true, .alpha = 1 / places}, device);
  }
  const float damping = least_damping + static_cast<float>(depth) / places;
  const Eigen::ArrayXf variances = covariance.diagonal().array();
  // Nothing is learnt from an input that varies less than its own rounding.
  const float floor = damping / 2 * variances.mean() + step * step / 12;
  covariance.diagonal().array() += damping / 2 * variances + floor;
  return covariance;
}

// `targets` is L⁻¹g, as [depth, outputs]. Returns each output's cost.
Vector round_in_turn(const WeightRows& rows, const Matrix& factor, Matrix targets,
                     const Device& device) {
  const MatrixView real = matrix_of(rows.real);
  const int64_t depth = real.cols();
  auto* stored = rows.stored.data<int8_t>();
  Vector costs = Vector::Zero(real.rows());
  for (int64_t end = depth; end > 0; end -= rounding_block) {
    const int64_t begin = std::max<int64_t>(end - rounding_block, 0);
    // Each row of targets becomes that of δ.
    for (int64_t k = end - 1; k >= begin; --k) {
      for (int64_t output = 0; output < real.rows(); ++output) {
        const float steps =
            nearest_step(real(output, k) + targets(k, output) / factor(k, k), rows.scales[output]);
        stored[output * depth + k] = static_cast<int8_t>(steps);
        const float change = steps * rows.scales[output] - real(output, k);
        const float miss = factor(k, k) * change - std::exchange(targets(k, output), change);
        costs[output] += miss * miss;
      }
      for (int64_t j = begin; j < k; ++j) targets.row(j) -= factor(k, j) * targets.row(k);
    }
    if (begin == 0) break;
    Matrix change(begin, real.rows());
    multiply_into(change, factor.block(begin, 0, end - begin, begin),
                  targets.middleRows(begin, end - begin), {.transpose_a = true}, device);
    targets.topRows(begin) -= change;
  }
  return costs;
}

// A few weights, as a depthwise filter has, fall much nearer to the steps of some scales.
void search_scales(const WeightRows& rows, const Matrix& factor, const Matrix& targets,
                   const Device& device) {
  constexpr int trials = 16;
  constexpr float growth = 1.015f;
  std::vector<std::pair<float, float>> best;
  for (const float scale : rows.scales) best.emplace_back(HUGE_VALF, scale);
  for (int trial = 0; trial < trials; ++trial) {
    const Vector costs = round_in_turn(rows, factor, targets, device);
    for (int64_t output = 0; output < costs.size(); ++output) {
      best[output] = std::min(best[output], {costs[output], rows.scales[output]});
      rows.scales[output] *= growth;
    }
  }
  for (size_t output = 0; output < best.size(); ++output) rows.scales[output] = best[output].second;
}

void correct_bias(const WeightRows& rows, const float* exact_means, const float* given_means) {
  const MatrixView real = matrix_of(rows.real);
  const int8_t* stored = rows.stored.data<int8_t>();
  for (int64_t output = 0; output < real.rows(); ++output) {
    double error = 0;
    for (int64_t k = 0; k < real.cols(); ++k, ++stored) {
      error += double{real(output, k)} * exact_means[k] -
               double{rows.scales[output]} * *stored * given_means[k];
    }
    rows.bias[output] += static_cast<float>(error);
  }
}

}  // namespace

void choose_scales(const WeightRows& rows, float input_scale) {
  constexpr float largest_bias = 0x1p28f;
  constexpr float least_scale = 1e-15f;
  const MatrixView real = matrix_of(rows.real);
  for (int64_t output = 0; output < real.rows(); ++output) {
    const float for_bias =
        input_scale > 0 ? std::abs(rows.bias[output]) / (input_scale * largest_bias) : 0;
    rows.scales[output] =
        std::max({real.row(output).cwiseAbs().maxCoeff() / INT8_MAX, for_bias, least_scale});
  }
}

void round_to_nearest(const WeightRows& rows, std::span<const float> means) {
  const MatrixView real = matrix_of(rows.real);
  auto* stored = rows.stored.data<int8_t>();
  for (int64_t output = 0; output < real.rows(); ++output) {
    for (const float weight : real.row(output)) {
      *stored++ = static_cast<int8_t>(nearest_step(weight, rows.scales[output]));
    }
  }
  if (!means.empty()) correct_bias(rows, means.data(), means.data());
}

void round_to_fit(const WeightRows& rows, const Tensor& gets, const Tensor& exact,
                  float input_scale, const Device& device) {
  MatrixView inputs = matrix_of(gets);
  MatrixView errors = matrix_of(exact);
  const Vector given_means = inputs.rowwise().mean();
  const Vector exact_means = errors.rowwise().mean();
  errors -= inputs;
  inputs.colwise() -= given_means;
  Matrix factor = damped_covariance(inputs, input_scale, device);
  if (Eigen::LLT<Eigen::Ref<Matrix>>(factor).info() != Eigen::Success) {
    round_to_nearest(rows);
  } else {
    const MatrixView real = matrix_of(rows.real);
    Matrix brought(real.rows(), inputs.cols());
    multiply_into(brought, real, errors, {}, device);
    Matrix targets(real.cols(), real.rows());
    multiply_into(
        targets, inputs, brought,
        {.transpose_b = true, .alpha = corrected_share / static_cast<float>(inputs.cols())},
        device);
    factor.triangularView<Eigen::Lower>().solveInPlace(targets);
    if (real.cols() <= rounding_block) search_scales(rows, factor, targets, device);
    round_in_turn(rows, factor, std::move(targets), device);
  }
  correct_bias(rows, exact_means.data(), given_means.data());
}

}  // namespace foveal::quantizer
