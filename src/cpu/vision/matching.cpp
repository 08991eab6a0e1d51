#include "cpu/kernels/vision/matching.hpp"

#include "cpu/families.hpp"
#include "foveal/vision/descriptors.hpp"

namespace foveal::cpu {

namespace {

// An item of work is a vector of queries.
class HammingNeighborsKernel final : public Kernel {
 public:
  explicit HammingNeighborsKernel(Request& request)
      : kernels_(kernels_for<MatchingKernels>(request)),
        queries_(rows_of(request.inputs[0])),
        train_(rows_of(request.inputs[1])),
        bytes_(request.inputs[0].shape[1]),
        k_(request.options<vision::HammingNeighbors>().k),
        lanes_(lanes_of(isa_of(request))),
        words_(reserve<uint32_t>(ceil_div(bytes_, 4) * lanes_, workers_of(request))) {
    for (Argument& output : request.outputs) want_dense(output);
  }

  void run(const RunContext& context) const override {
    constexpr double nanoseconds_per_byte = 0.3;
    const double cost = nanoseconds_per_byte * static_cast<double>(train_.count * bytes_);
    for_each_item(context.executor, ceil_div(queries_.count, lanes_), cost,
                  [&](int64_t item, int worker) { search(context, item * lanes_, worker); });
  }

 private:
  static DescriptorRows rows_of(Argument& list) {
    want_contiguous_axis(list, 1);
    return {nullptr, list.strides[0], list.shape[0]};
  }

  void search(const RunContext& context, int64_t first, int worker) const {
    kernels_.find_neighbors({.queries = {context.input<uint8_t>(0) + first * queries_.stride,
                                         queries_.stride, std::min(lanes_, queries_.count - first)},
                             .train = {context.input<uint8_t>(1), train_.stride, train_.count},
                             .bytes = bytes_,
                             .k = k_,
                             .scratch = words_.in(context, worker),
                             .indices = context.output<int32_t>(0) + first * k_,
                             .distances = context.output<int32_t>(1) + first * k_});
  }

  const MatchingKernels& kernels_;
  DescriptorRows queries_;
  DescriptorRows train_;
  int64_t bytes_;
  int64_t k_;
  int64_t lanes_;
  Scratch<uint32_t> words_;
};

}  // namespace

Implementations matching_implementations() {
  return {implement<vision::HammingNeighbors, HammingNeighborsKernel>("simd")};
}

}  // namespace foveal::cpu
