#include "cpu/engines/packed_weights.hpp"

#include "core/subnormals.hpp"
#include "cpu/families.hpp"
#include "cpu/hardware.hpp"

namespace foveal::cpu {

namespace {

// In nanoseconds.
constexpr double cost_per_byte = 0.125;

}  // namespace

bool PackedWeights::are_constant(const Request& request, size_t weights, size_t companion) {
  return request.inputs[weights].constant.present() &&
         (!request.has(companion) || request.inputs[companion].constant.present());
}

PackedWeights::PackedWeights(Kernel& kernel, Request& request, Packing packing)
    : packing_(std::move(packing)), has_companion_(request.has(packing_.companion)) {
  packing_.workspace = round_up(packing_.workspace, cache_line / sizeof(float));
  if (!are_constant(request, packing_.weights, packing_.companion)) {
    scratch_ = kernel.reserve<std::byte>(packing_.bytes);
    workspace_ = kernel.reserve<float>(packing_.workspace, workers_of(request));
    return;
  }
  const bool read_others = request.reads_constants;
  constant_ = request.created(packing_.key,
                              [&] { return std::make_shared<const Tensor>(create(request)); });
  request.consume(packing_.weights);
  if (has_companion_) request.consume(packing_.companion);
  is_substituted_ =
      request.substitute(packing_.weights, packing_.key, constant_->raw_data(), read_others);
}

Tensor PackedWeights::create(const Request& request) const {
  std::string key = to_string(packing_.key) + (packing_.describe ? packing_.describe() : "");
  // Each trace folds its batch norms anew, so a companion is known by its values.
  Tensor companion;
  if (has_companion_) {
    companion = restated(request, request.values_of(packing_.companion),
                         request.inputs[packing_.companion]);
    key.append(reinterpret_cast<const char*>(companion.raw_data()), companion.info().bytes());
  }
  const Argument& wanted = request.inputs[packing_.weights];
  const auto make = [&] {
    Tensor packed({DataType::u8, {packing_.bytes}});
    const Tensor workspace({DataType::f32, {workers_of(request), packing_.workspace}});
    pack(request.backend.executor(), {restated(request, wanted.constant, wanted).raw_data(),
                                      has_companion_ ? companion.raw_data() : nullptr,
                                      packed.raw_data(), workspace.data<float>()});
    return packed;
  };
  const bool can_undo = packing_.make_undo && !has_companion_ && wanted.constant.info() == wanted;
  const auto make_undo = [&] { return can_undo ? packing_.make_undo(wanted.constant) : nullptr; };
  return request.weights.get(wanted.constant, key, make, make_undo);
}

void PackedWeights::pack(Executor& executor, const Job& job) const {
  const double cost =
      cost_per_byte * static_cast<double>(packing_.bytes) / static_cast<double>(packing_.parts);
  for_each_flushed(executor, packing_.parts, cost, [&](int64_t part, int worker) {
    Job own = job;
    own.workspace += worker * packing_.workspace;
    packing_.pack(part, own);
  });
}

const std::byte* PackedWeights::get(const RunContext& context) const {
  if (is_substituted_) return context.input(packing_.weights);
  if (constant_) return constant_->raw_data();
  pack(context.executor, {context.input(packing_.weights),
                          has_companion_ ? context.input(packing_.companion) : nullptr,
                          scratch_.in(context), workspace_.in(context)});
  return scratch_.in(context);
}

Window worth_prefetching(Window bytes) {
  return {bytes.begin, std::min(bytes.end, bytes.begin + l2_cache_bytes() / 4)};
}

}  // namespace foveal::cpu
