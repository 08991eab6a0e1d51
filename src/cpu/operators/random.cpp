#include "foveal/ops/random.hpp"

#include "cpu/families.hpp"
#include "cpu/kernels/random.hpp"

namespace foveal::cpu {

namespace {

class RandomKernel final : public Kernel {
 public:
  explicit RandomKernel(Request& request)
      : op_(request.options<RandomNumbers>()),
        count_(request.outputs[0].elements()),
        has_draw_(request.inputs[0].elements() == 2),
        fill_(op_.distribution == Distribution::normal
                  ? kernels_for<RandomKernels>(request).normal
                  : kernels_for<RandomKernels>(request).uniform) {
    want_type(request.inputs[0], DataType::i64);
    want_dense(request.inputs[0]);
    want_dense(request.outputs[0]);
  }

  void run(const RunContext& context) const override {
    const auto* seed = context.input<uint64_t>(0);
    const int64_t groups = round_up(count_, random_group) / random_group;
    parallel_for(context.executor, groups, 0.6 * random_group, [&](Window own, int /*worker*/) {
      const int64_t first = own.begin * random_group;
      fill_({.seed = seed[0],
             .stream = static_cast<uint32_t>(op_.stream),
             .draw = static_cast<uint32_t>(has_draw_ ? seed[1] : 0),
             .first = first,
             .count = std::min(own.end * random_group, count_) - first,
             .offset = op_.offset,
             .scale = op_.scale,
             .out = context.output<float>() + first});
    });
  }

 private:
  RandomNumbers op_;
  int64_t count_;
  bool has_draw_;
  void (*fill_)(const RandomRange&);
};

}  // namespace

Implementations random_implementations() {
  return {implement<RandomNumbers, RandomKernel>("philox")};
}

}  // namespace foveal::cpu
