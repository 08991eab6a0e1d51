#include "ops/movement.hpp"
#include "cpu/copy.hpp"
#include "cpu/families.hpp"
#include "ops/definition.hpp"

namespace foveal::cpu {

namespace {

// Copies out the view that the operator defines.
class ViewCopy final : public Kernel {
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

class ConcatKernel final : public Kernel {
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

// Each index names a slab of x. This copies slabs between x and a dense list of them.
class SlabCopy {
 public:
  SlabCopy(Request& request, int given_axis, const TensorInfo& x, bool into_x) {
    Argument& indices = request.inputs[1];
    want_type(indices, DataType::i64);
    want_dense(indices);
    const int axis = resolve_axis(given_axis, x.rank());
    count_ = indices.elements();
    size_ = x.shape[axis];
    TensorInfo in_x = x;
    in_x.shape[axis] = 1;
    Shape listed = x.shape;
    listed[axis] = count_;
    const TensorInfo in_list = in_x.with_strides(TensorInfo(x.type, listed).strides);
    copy_ = into_x ? StridedCopy(isa_of(request), in_list, in_x)
                   : StridedCopy(isa_of(request), in_x, in_list);
    x_step_ = x.strides[axis] * size_of(x.type);
    list_step_ = in_list.strides[axis] * size_of(x.type);
    cost_ = 15 + 0.2 * static_cast<double>(in_x.elements());
  }

  int64_t count() const { return count_; }
  double cost() const { return cost_; }
  const StridedCopy& copy() const { return copy_; }

  void check_indices(const RunContext& context) const {
    for (int64_t i = 0; i < count_; ++i) ops::resolve_index(context.input<int64_t>(1)[i], size_);
  }
  // The byte offsets of slab `i`.
  int64_t in_x(const RunContext& context, int64_t i) const {
    return ops::resolve_index(context.input<int64_t>(1)[i], size_) * x_step_;
  }
  int64_t in_list(int64_t i) const { return i * list_step_; }

 private:
  StridedCopy copy_;
  int64_t count_ = 0;
  int64_t size_ = 0;
  int64_t x_step_ = 0;
  int64_t list_step_ = 0;
  double cost_ = 0;
};

class GatherKernel final : public Kernel {
 public:
  explicit GatherKernel(Request& request)
      : slabs_(request, request.options<Gather>().axis, request.inputs[0], false) {
    want_dense(request.outputs[0]);
  }

  void run(const RunContext& context) const override {
    slabs_.check_indices(context);
    parallel_for(context.executor, slabs_.count(), slabs_.cost(),
                 [&](Window window, int /*worker*/) {
                   for (int64_t i = window.begin; i < window.end; ++i) {
                     slabs_.copy().run(context.input(0) + slabs_.in_x(context, i),
                                       context.output() + slabs_.in_list(i));
                   }
                 });
  }

 private:
  SlabCopy slabs_;
};

class ScatterKernel final : public Kernel {
 public:
  explicit ScatterKernel(Request& request)
      : whole_(isa_of(request), request.inputs[0], request.outputs[0]),
        slabs_(request, request.options<Scatter>().axis, request.outputs[0], true) {
    want_dense(request.inputs[2]);
  }

  void run(const RunContext& context) const override {
    slabs_.check_indices(context);
    whole_.run(context.executor, context.input(0), context.output());
    // In order, on one thread, since indices may repeat.
    for (int64_t i = 0; i < slabs_.count(); ++i) {
      slabs_.copy().run(context.input(2) + slabs_.in_list(i),
                        context.output() + slabs_.in_x(context, i));
    }
  }

 private:
  StridedCopy whole_;
  SlabCopy slabs_;
};

}  // namespace

Implementations movement_implementations() {
  return {implement<Reshape, ViewCopy>("copy"),     implement<Transpose, ViewCopy>("copy"),
          implement<Slice, ViewCopy>("copy"),       implement<Broadcast, ViewCopy>("copy"),
          implement<Concat, ConcatKernel>("copy"),  implement<Gather, GatherKernel>("copy"),
          implement<Scatter, ScatterKernel>("copy")};
}

}  // namespace foveal::cpu
