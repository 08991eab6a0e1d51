#include "quantize/judge.hpp"

#include <chrono>
#include <cmath>

#include "foveal/ops/elementwise.hpp"
#include "foveal/ops/reduction.hpp"
#include "quantize/segment.hpp"

namespace foveal::quantizer {

namespace {

std::vector<double> reals_of(const Tensor& tensor) {
  return cast(tensor.to_host(), {DataType::f64}).to_vector<double>();
}

}  // namespace

void Discrepancy::Sums::add(const Tensor& exact, const Tensor& given) {
  is_real = is_float(exact.type());
  const std::vector<double> wanted = reals_of(exact);
  const std::vector<double> got = reals_of(given);
  // A list of another length, as of detections, lacks its last entries or has more.
  for (size_t i = 0; i < std::max(wanted.size(), got.size()); ++i) {
    const double x = i < wanted.size() ? wanted[i] : 0;
    const double y = i < got.size() ? got[i] : 0;
    if (!std::isfinite(x)) continue;
    errors += is_real ? (y - x) * (y - x) : static_cast<double>(y != x);
    squares += is_real ? x * x : 1;
  }
  const int axis = exact.rank() > 3 ? 1 : exact.rank() - 1;
  if (!is_real || axis < 0 || exact.shape() != given.shape() || exact.shape()[axis] < 2) return;
  const auto classes = [&](const Tensor& scores) {
    return reals_of(
        compute(Reduce{.kind = ReduceKind::arg_max, .axes = {axis}}, {scores.to_host()})[0]);
  };
  const std::vector<double> best = classes(exact);
  const std::vector<double> chosen = classes(given);
  for (size_t i = 0; i < best.size(); ++i) agreeing += static_cast<int>(best[i] == chosen[i]);
  choices += std::ssize(best);
}

double Discrepancy::Sums::error() const {
  if (errors == 0) return 0;
  return std::isnan(errors) ? HUGE_VAL : is_real ? std::sqrt(errors / squares) : errors / squares;
}

void Discrepancy::add(const NamedTensors& exact, const NamedTensors& given) {
  sums_.resize(exact.size());
  auto own = sums_.begin();
  for (const auto& [name, tensor] : exact) {
    own->name = name;
    (own++)->add(tensor, given[name]);
  }
}

std::vector<OutputError> Discrepancy::outputs() const {
  std::vector<OutputError> all;
  for (const Sums& own : sums_) {
    all.push_back({own.name, own.error()});
    if (own.choices > 0) {
      all.back().agreement = static_cast<double>(own.agreeing) / static_cast<double>(own.choices);
    }
  }
  return all;
}

double Discrepancy::error() const {
  std::pair worst(false, 0.0);
  for (const Sums& own : sums_) worst = std::max(worst, {own.is_real, own.error()});
  return worst.second;
}

Discrepancy compare(const Workbench& bench, const Model& exact, const Model& other) {
  Discrepancy discrepancy;
  int64_t done = 0;
  for (const Values& sample : bench.samples.held_back) {
    discrepancy.add(exact.run(named(sample), {.seed = 0}), other.run(named(sample), {.seed = 0}));
    bench.progress("Comparing outputs", ++done, std::ssize(bench.samples.held_back));
  }
  return discrepancy;
}

std::pair<double, double> time_both(const Model& first, const Model& second, const Values& sample) {
  constexpr size_t turns = 5;
  // The first runs of a turn refill the caches.
  constexpr size_t max_runs = 20;
  constexpr std::chrono::milliseconds turn_length(30);
  const NamedTensors inputs = named(sample);
  const auto take_turn = [&](const Model& model, std::vector<double>& seconds) {
    const auto start = std::chrono::steady_clock::now();
    auto now = start;
    for (size_t run = 0; run < max_runs && now - start < turn_length; ++run) {
      model.run(inputs);
      const auto before = std::exchange(now, std::chrono::steady_clock::now());
      seconds.push_back(std::chrono::duration<double>(now - before).count());
    }
  };
  std::array<std::vector<double>, 2> times;
  for (size_t turn = 0; turn < turns; ++turn) {
    take_turn(first, times[0]);
    take_turn(second, times[1]);
  }
  for (std::vector<double>& own : times) std::sort(own.begin(), own.end());
  return {times[0][times[0].size() / 2], times[1][times[1].size() / 2]};
}

}  // namespace foveal::quantizer
