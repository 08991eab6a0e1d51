#include "foveal/ops/pad.hpp"
#include "core/elements.hpp"
#include "opencl/families.hpp"
#include "opencl/launcher.hpp"

namespace foveal::opencl {

namespace {

constexpr int64_t items_per_work_item = 4;

std::string pad_defines(const Request& request) {
  const TensorInfo& x = request.inputs[0];
  int64_t largest = std::max(x.elements(), request.outputs[0].elements());
  for (const auto& amounts : request.options<Pad>().padding) {
    largest = std::max(largest, std::abs(amounts.first));
  }
  const int64_t size = size_of(x.type);
  const char* word = size == 1 ? "uchar" : size == 2 ? "ushort" : size == 4 ? "uint" : "ulong";
  return fmt::format(" -DITEMS={} -DWORD={}", items_per_work_item, word) + index_define(largest);
}

class PadKernel final : public Kernel {
 public:
  explicit PadKernel(Request& request)
      : launch_(request, "pad", "pad", pad_defines(request)),
        count_(request.outputs[0].elements()),
        mode_(static_cast<cl_int>(request.options<Pad>().mode)),
        value_(encode_real(request.outputs[0], request.options<Pad>().value)) {
    const Shape& shape = request.inputs[0].shape;
    bool merges = false;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      const auto [before, after] = request.options<Pad>().padding[axis];
      const bool plain = before == 0 && after == 0;
      if (plain && merges) {
        axes_.output[rank_ - 1] = axes_.input[rank_ - 1] *= shape[axis];
        continue;
      }
      axes_.input[rank_] = shape[axis];
      axes_.output[rank_] = before + shape[axis] + after;
      axes_.before[rank_++] = before;
      merges = plain;
    }
  }

  void run(const RunContext& context) const override {
    launch_(ceil_div(count_, items_per_work_item), context.inputs[0], context.outputs[0], count_,
            rank_, axes_, mode_, value_);
  }

 private:
  struct Axes {
    std::array<cl_long, max_rank> input;
    std::array<cl_long, max_rank> output;
    std::array<cl_long, max_rank> before;
  };

  Launcher launch_;
  cl_long count_;
  cl_int mode_;
  cl_ulong value_;
  cl_int rank_ = 0;
  Axes axes_{};
};

}  // namespace

Implementations pad_implementations() { return {implement<Pad, PadKernel>("opencl")}; }

}  // namespace foveal::opencl
