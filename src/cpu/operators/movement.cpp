#include "ops/movement.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/families.hpp"
#include "ops/definition.hpp"

namespace foveal::cpu {

namespace {

// Copies out the view that the operator defines.
class ViewCopy final : public LoopKernel {
 public:
  explicit ViewCopy(Request& request) {
    Argument& x = request.inputs[0];
    const TensorInfo& out = request.outputs[0];
    const auto view_of = ops::definition_of(request.op).view;
    std::optional<ops::View> view = view_of(request.op, x, out.shape);
    if (!view) {
      // A reshape that cannot view its input can often view its output instead.
      if (const std::optional<Strides> strides = reshaped_strides(out, x.shape)) {
        copy_ = StridedCopy(isa_of(request), x, x.with_strides(*strides));
        return;
      }
      want_dense(x);
      view = view_of(request.op, x, out.shape);
    }
    offset_ = view->offset * size_of(x.type);
    copy_ = StridedCopy(isa_of(request), out.with_strides(view->strides), out);
  }

  void run(const RunContext& context) const override {
    copy_.run(context.executor, context.input(0) + offset_, context.output());
  }

 private:
  StridedCopy copy_;
  int64_t offset_ = 0;
};

class ConcatKernel final : public LoopKernel {
 public:
  explicit ConcatKernel(Request& request) {
    const TensorInfo& out = request.outputs[0];
    const int axis = resolve_axis(request.options<Concat>().axis, out.rank());
    int64_t position = 0;
    for (const TensorInfo& input : request.inputs) {
      const TensorInfo slot = input.with_strides(out.strides);
      parts_.push_back({{isa_of(request), input, slot},
                        position * out.strides[axis] * size_of(out.type),
                        input == slot});
      position += input.shape[axis];
    }
  }

  void run(const RunContext& context) const override {
    for (size_t i = 0; i < parts_.size(); ++i) {
      std::byte* slot = context.output() + parts_[i].offset;
      // A graph has most parts made where they belong.
      if (!parts_[i].same_strides || context.input(i) != slot) {
        parts_[i].copy.run(context.executor, context.input(i), slot);
      }
    }
  }

 private:
  struct Part {
    StridedCopy copy;
    int64_t offset;
    bool same_strides;
  };

  std::vector<Part> parts_;
};

}  // namespace

Implementations movement_implementations() {
  return {implement<Reshape, ViewCopy>("copy"), implement<Transpose, ViewCopy>("copy"),
          implement<Slice, ViewCopy>("copy"), implement<Broadcast, ViewCopy>("copy"),
          implement<Concat, ConcatKernel>("copy")};
}

}  // namespace foveal::cpu
