#include <cstring>

#include "cpu/engines/copy.hpp"
#include "cpu/engines/plain_elementwise.hpp"
#include "cpu/families.hpp"
#include "ops/movement.hpp"

namespace foveal::cpu {

namespace {

// Each index names a slab of x. This copies slabs between x and a dense list of them.
class SlabCopy {
 public:
  SlabCopy(Request& request, int given_axis, const TensorInfo& x, bool into_x) : into_x_(into_x) {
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
    if (in_x.is_dense() && in_list.is_dense()) {
      run_bytes_ = in_x.bytes();
    } else {
      copy_ = into_x ? StridedCopy(isa_of(request), in_list, in_x)
                     : StridedCopy(isa_of(request), in_x, in_list);
    }
    x_step_ = x.strides[axis] * size_of(x.type);
    list_step_ = in_list.strides[axis] * size_of(x.type);
    cost_ = (run_bytes_ >= 0 ? 1 : 15) + 0.2 * static_cast<double>(in_x.elements());
  }

  int64_t count() const { return count_; }
  double cost() const { return cost_; }

  void check_indices(const RunContext& context) const {
    for (const int64_t index : std::span(context.input<int64_t>(1), count_)) {
      ops::resolve_index(index, size_);
    }
  }

  // Calls `visit` with the byte offsets of some slabs: in x, and in the list.
  template <class Visit>
  void for_each(const RunContext& context, Window slabs, const Visit& visit) const {
    const auto* indices = context.input<int64_t>(1);
    const std::array fixed = {size_, x_step_, list_step_};
    for (int64_t i = slabs.begin; i < slabs.end; ++i) {
      visit((indices[i] + (indices[i] < 0 ? fixed[0] : 0)) * fixed[1], i * fixed[2]);
    }
  }

  void copy(const RunContext& context, Window slabs, const std::byte* from, std::byte* to) const {
    const auto by = [&, into_x = into_x_](const auto& move) {
      for_each(context, slabs, [=](int64_t in_x, int64_t in_list) {
        move(from + (into_x ? in_list : in_x), to + (into_x ? in_x : in_list));
      });
    };
    const auto runs_of = [&](auto bytes) {
      by([bytes](const std::byte* source, std::byte* target) {
        std::memcpy(target, source, bytes);
      });
    };
    // Scores, indices and boxes, which are too small for a call.
    if (run_bytes_ == 4) return runs_of(std::integral_constant<size_t, 4>());
    if (run_bytes_ == 8) return runs_of(std::integral_constant<size_t, 8>());
    if (run_bytes_ == 16) return runs_of(std::integral_constant<size_t, 16>());
    if (run_bytes_ >= 0) return runs_of(run_bytes_);
    by([this](const std::byte* source, std::byte* target) { copy_.run(source, target); });
  }

 private:
  bool into_x_;
  StridedCopy copy_;
  // −1 unless a slab is contiguous on both sides.
  int64_t run_bytes_ = -1;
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
                   slabs_.copy(context, window, context.input(0), context.output());
                 });
  }

 private:
  SlabCopy slabs_;
};

// In order, on one thread, since indices may repeat.
class ScatterKernel final : public Kernel {
 public:
  explicit ScatterKernel(Request& request) {
    const Scatter& op = request.options<Scatter>();
    Argument& out = request.outputs[0];
    if (op.kind != ScatterKind::replace) {
      const DataType type = working_type(out.type);
      want_type(request.inputs[2], type);
      want_type(out, type);
      want_dense(out);
      const BinaryKind kind = ops::combination_of(op.kind);
      combine_ = type == DataType::f32 ? kernels_for<ElementwiseKernels>(request).binary(kind)
                                       : plain_binary(kind, type);
      const int axis = resolve_axis(op.axis, out.rank());
      const int64_t inner = out.shape.slice(axis + 1, out.rank()).product();
      slab_ = {out.shape.slice(0, axis).product(),
               inner,
               {{nullptr, out.shape[axis] * inner, 1},
                {nullptr, request.inputs[1].elements() * inner, 1}},
               nullptr,
               out.shape[axis] * inner};
    }
    want_dense(request.inputs[2]);
    whole_ = StridedCopy(isa_of(request), request.inputs[0], out);
    slabs_.emplace(request, op.axis, out, true);
  }

  void run(const RunContext& context) const override {
    slabs_->check_indices(context);
    whole_.run(context.executor, context.input(0), context.output());
    if (combine_ == nullptr) {
      return slabs_->copy(context, {0, slabs_->count()}, context.input(2), context.output());
    }
    slabs_->for_each(context, {0, slabs_->count()}, [&](int64_t in_x, int64_t in_list) {
      ElementRows rows = slab_;
      rows.inputs[0].data = rows.out = context.output() + in_x;
      rows.inputs[1].data = context.input(2) + in_list;
      combine_(rows);
    });
  }

 private:
  StridedCopy whole_;
  std::optional<SlabCopy> slabs_;
  RowsKernel combine_ = nullptr;
  ElementRows slab_{};
};

}  // namespace

Implementations indexing_implementations() {
  return {implement<Gather, GatherKernel>("copy"), implement<Scatter, ScatterKernel>("copy")};
}

}  // namespace foveal::cpu
