#include <cstring>

#include "cpu/engines/copy.hpp"
#include "cpu/engines/element_rows.hpp"
#include "cpu/families.hpp"
#include "ops/movement.hpp"

namespace foveal::cpu {

namespace {

// Each index names a slab of x. This copies slabs between x and a dense list of them.
class SlabCopy {
 public:
  SlabCopy(Kernel& owner, Request& request, int given_axis, const TensorInfo& x, bool into_x)
      : into_x_(into_x) {
    Argument& indices = request.inputs[1];
    want_type(indices, DataType::i64);
    want_dense(indices);
    const int axis = resolve_axis(given_axis, x.rank());
    count_ = indices.elements();
    offsets_ = owner.reserve<int64_t>(count_);
    size_ = x.shape[axis];
    TensorInfo in_x = x;
    in_x.shape[axis] = 1;
    Shape listed = x.shape;
    listed[axis] = count_;
    const TensorInfo in_list = in_x.with_strides(TensorInfo(x.type, listed).strides);
    TensorInfo run = in_x;
    Shape before = x.shape;
    for (int i = 0; i < x.rank(); ++i) (i < axis ? run.shape : before)[i] = 1;
    if (run.is_dense()) {
      run_bytes_ = run.bytes();
      lines_ = Nest(before, {in_list.strides, x.strides});
    } else {
      copy_ = into_x ? StridedCopy(isa_of(request), in_list, in_x)
                     : StridedCopy(isa_of(request), in_x, in_list);
    }
    x_step_ = x.strides[axis] * size_of(x.type);
    list_step_ = in_list.strides[axis] * size_of(x.type);
    cost_ = (run_bytes_ >= 0 ? 1 : 15) +
            0.2 * static_cast<double>((run_bytes_ >= 0 ? run : in_x).elements());
    element_ = size_of(x.type);
  }

  int64_t count() const { return count_; }
  // Each copies a slab, or the part of one that lies in one line along the axis.
  int64_t items() const { return lines_.iterations() * count_; }
  double cost() const { return cost_; }

  // Call it first in each run.
  void resolve_indices(const RunContext& context) const {
    const auto* indices = context.input<int64_t>(1);
    std::transform(indices, indices + count_, offsets_.in(context),
                   [&](int64_t index) { return ops::resolve_index(index, size_) * x_step_; });
  }

  // Calls `visit` with the byte offsets of some slabs: in x, and in the list.
  template <class Visit>
  void for_each(const RunContext& context, Window slabs, const Visit& visit) const {
    const int64_t* offsets = offsets_.in(context);
    const int64_t step = list_step_;
#pragma GCC unroll 4
    for (int64_t i = slabs.begin; i < slabs.end; ++i) visit(offsets[i], i * step);
  }

  void copy(const RunContext& context, Window items, const std::byte* from, std::byte* to) const {
    for (int64_t item = items.begin; item < items.end;) {
      const Nest::Offsets at = lines_.offsets(item / count_);
      const Window slabs{item % count_, std::min(count_, item % count_ + items.end - item)};
      copy_line(context, slabs, from + at[into_x_ ? 0 : 1] * element_,
                to + at[into_x_ ? 1 : 0] * element_);
      item += slabs.size();
    }
  }

 private:
  void copy_line(const RunContext& context, Window slabs, const std::byte* from,
                 std::byte* to) const {
    const auto by = [&](const auto& move) {
      if (into_x_) {
        for_each(context, slabs,
                 [=](int64_t in_x, int64_t in_list) { move(from + in_list, to + in_x); });
      } else {
        for_each(context, slabs,
                 [=](int64_t in_x, int64_t in_list) { move(from + in_x, to + in_list); });
      }
    };
    const auto runs_of = [&](auto bytes) {
      by([bytes](const std::byte* source, std::byte* target) {
        std::memcpy(target, source, bytes);
      });
    };
    // Elements, pixels and boxes, which are too small for a call.
    if (run_bytes_ == 1) return runs_of(std::integral_constant<size_t, 1>());
    if (run_bytes_ == 2) return runs_of(std::integral_constant<size_t, 2>());
    if (run_bytes_ == 3) return runs_of(std::integral_constant<size_t, 3>());
    if (run_bytes_ == 6) return runs_of(std::integral_constant<size_t, 6>());
    if (run_bytes_ == 12) return runs_of(std::integral_constant<size_t, 12>());
    if (run_bytes_ == 4) return runs_of(std::integral_constant<size_t, 4>());
    if (run_bytes_ == 8) return runs_of(std::integral_constant<size_t, 8>());
    if (run_bytes_ == 16) return runs_of(std::integral_constant<size_t, 16>());
    if (run_bytes_ >= 0) return runs_of(run_bytes_);
    by([this](const std::byte* source, std::byte* target) { copy_.run(source, target); });
  }

  bool into_x_;
  // In x, in bytes.
  Scratch<int64_t> offsets_;
  Nest lines_;
  int64_t element_ = 0;
  StridedCopy copy_;
  // −1 unless the axes after the indexed one are contiguous.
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
      : slabs_(*this, request, request.options<Gather>().axis, request.inputs[0], false) {
    want_dense(request.outputs[0]);
  }

  void run(const RunContext& context) const override {
    slabs_.resolve_indices(context);
    parallel_for(context.executor, slabs_.items(), slabs_.cost(),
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
      combine_ = binary_rows(isa_of(request), ops::combination_of(op.kind), type);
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
    slabs_.emplace(*this, request, op.axis, out, true);
  }

  void run(const RunContext& context) const override {
    slabs_->resolve_indices(context);
    whole_.run(context.executor, context.input(0), context.output());
    if (combine_ == nullptr) {
      return slabs_->copy(context, {0, slabs_->items()}, context.input(2), context.output());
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
