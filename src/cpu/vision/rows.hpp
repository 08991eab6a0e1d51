#pragma once

// The engine of the vision operators. A kernel computes any band of rows from the bands of its
// inputs that it needs(). Alone it is given whole images and a band per thread. In a chain, the
// images between kernels are buffers that hold one band.

#include <array>

#include "cpu/families.hpp"
#include "ops/vision/image.hpp"

namespace foveal::cpu {

using ops::ImageShape;

// The rows of an image from `first` on.
struct Rows {
  std::byte* data = nullptr;
  int64_t stride = 0;
  int64_t first = 0;

  template <class T = std::byte>
  T* at(int64_t y) const {
    return reinterpret_cast<T*>(data + (y - first) * stride);
  }
  const void* operator()(int64_t y) const { return at(y); }
};

// Gives a row of the image.
using RowSource = FunctionRef<const void*(int64_t)>;

inline constexpr size_t max_row_operands = 4;

struct Band {
  Window rows;
  std::array<Rows, max_row_operands> inputs;
  std::array<Rows, max_row_operands> outputs;
  const RunContext& context;
  int worker;

  // This worker's part.
  template <class T>
  T* own(const Scratch<T>& scratch) const {
    return scratch.in(context, worker);
  }
};

// Contiguous along all but the first axis.
void want_rows(Argument& argument);

class RowKernel : public Kernel {
 public:
  void run(const RunContext& context) const final;

  // The rows of an input that `rows` of the work read.
  virtual Window needs(size_t input, Window rows) const;
  // Before and after all the bands. Only an input that is whole may be read here.
  virtual void begin(const RunContext& /*context*/) const {}
  virtual void compute(const Band& band) const = 0;
  virtual void finish(const RunContext& /*context*/) const {}

  int64_t rows() const { return rows_; }
  double row_cost() const { return row_cost_; }
  int workers() const { return workers_; }
  Isa isa() const { return isa_; }
  // With the context's tensors as whole images.
  Band band_of(const RunContext& context, Window rows, int worker) const;

  // A line for each worker, with slack after it.
  template <class T>
  Scratch<T> reserve_line(int64_t size) {
    return reserve<T>(size + 1024 / int64_t{sizeof(T)} + 1, workers_);
  }

 protected:
  // The work is a row for each of the first output's, at about `cost` nanoseconds an element.
  RowKernel(Request& request, double cost, int64_t reach = 0);
  // Or a row for each of the first input's.
  void work_by_input_rows(const Request& request, double cost);
  void set_work(int64_t rows, double row_cost);

  // Between the rows of any operand.
  bool has_no_gaps(const Band& band) const {
    bool dense = true;
    for (size_t i = 0; i < max_row_operands; ++i) {
      dense = dense && band.inputs[i].stride == inputs_[i].row_bytes &&
              band.outputs[i].stride == outputs_[i].row_bytes;
    }
    return dense;
  }

  // Calls `visit(y, count)` for runs of rows that have none.
  template <class Visit>
  void for_each_run(const Band& band, int64_t most_rows, const Visit& visit) const {
    const int64_t step = has_no_gaps(band) ? std::max<int64_t>(most_rows, 1) : 1;
    for (int64_t y = band.rows.begin; y < band.rows.end; y += step) {
      visit(y, std::min(step, band.rows.end - y));
    }
  }

 private:
  struct Spacing {
    int64_t height = 0;
    int64_t row_bytes = 0;
    int64_t stride = 0;
  };

  std::array<Spacing, max_row_operands> inputs_;
  std::array<Spacing, max_row_operands> outputs_;
  int64_t rows_ = 0;
  double row_cost_ = 0;
  int64_t reach_;
  int workers_;
  Isa isa_;
};

}  // namespace foveal::cpu
