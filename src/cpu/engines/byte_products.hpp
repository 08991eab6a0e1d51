#pragma once

// What the 8-bit convolutions and matmul share.
//
// The kernels multiply unsigned inputs by signed weights, so the others have their top bit flipped,
// which moves their zero point by 128. Σ (x − zx)(w − zw) is then Σ x·w − zw·Σ x − zx·Σ (w − zw),
// whose last term joins the bias. Padding holds the input's zero point, and so adds nothing.

#include <functional>

#include "cpu/families.hpp"
#include "cpu/kernels/dot/products.hpp"
#include "ops/quantized.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

// The mask that makes a type's bytes unsigned.
inline uint8_t flip_of(DataType type) { return type == DataType::i8 ? 128 : 0; }
inline uint8_t unsigned_zero_point(const TensorInfo& info) {
  return static_cast<uint8_t>(info.quantization.zero_point() + flip_of(info.type));
}
// What a kernel makes of one of its inputs: once if that is a constant, and otherwise in each run.
class Derived {
 public:
  using Make = std::function<void(const std::byte* input, std::byte* result)>;

  Derived() = default;
  // `key` tells the result from others of the same input.
  Derived(Kernel& kernel, Request& request, size_t input, int64_t bytes, const Creations::Key& key,
          Make make);

  const std::byte* get(const RunContext& context) const;
  // Null unless it was made once.
  const std::byte* constant() const { return constant_ ? constant_->raw_data() : nullptr; }

 private:
  size_t input_ = 0;
  Make make_;
  std::shared_ptr<const Tensor> constant_;
  Scratch<std::byte> scratch_;
};

// Each channel's bias and multiplier.
class ProductTerms {
 public:
  ProductTerms() = default;
  // There are `matrices` sets of weights, each with a sum of (w − zw) for every channel. Those sums
  // begin what `weights` makes.
  // The kernel takes `input_offset` from each input.
  ProductTerms(Kernel& kernel, Request& request, int64_t matrices, const Derived& weights,
               uint8_t input_offset);

  // Null unless they were made once.
  const int32_t* constant_biases() const {
    return lists_->biases.empty() ? nullptr : lists_->biases.data();
  }
  // In a run, before the work is shared out.
  const int32_t* biases(const RunContext& context, const std::byte* weights) const;
  ColumnTerms at(const int32_t* biases, int64_t matrix, int64_t channel) const {
    const std::vector<float>& multipliers = lists_->multipliers;
    return {biases + matrix * channels_ + channel,
            multipliers.empty() ? nullptr : multipliers.data() + channel, lists_->requantization};
  }

 private:
  struct Lists {
    Quantization unit;
    std::vector<float> multipliers = {};
    Requantization requantization = {};
    // Empty unless the weights and the bias are constants.
    std::vector<int32_t> biases = {};
  };

  Lists make_lists(const Request& request, const std::byte* weights) const;
  void make_biases(const Quantization& unit, const std::byte* given, const std::byte* weights,
                   int32_t* biases) const;

  int64_t channels_ = 0;
  int64_t matrices_ = 0;
  uint32_t input_zero_point_ = 0;
  TensorInfo bias_;
  std::shared_ptr<const Lists> lists_;
  Scratch<int32_t> biases_;
};

// Rows of bytes against packed weights.
class ByteGemm {
 public:
  // Gives the weights of a column in the order of the depth, as they are stored.
  using ColumnReader =
      std::function<void(const std::byte* weights, int64_t matrix, int64_t column, uint8_t* out)>;

  struct Layout {
    // Each is its offset within a row of A, and its length. The kernel reads up to three bytes
    // more.
    std::vector<std::pair<int64_t, int64_t>> runs;
    int64_t matrices = 1;
    // The columns of a matrix form so many groups, each of which starts a panel.
    int64_t groups = 1;
    int64_t group_columns = 0;
    // A literal.
    std::string_view key;
    ColumnReader read;
  };

  struct Run {
    const std::byte* weights;
    const int32_t* biases;
  };

  struct Band {
    const uint8_t* a;
    // Between the rows of A of neighbouring groups.
    int64_t group_offset;
    const int64_t* row_offsets;
    int64_t rows;
    int64_t matrix;
    Window units;
    // At the first column of all.
    std::byte* out;
    int64_t out_stride;
  };

  ByteGemm(Kernel& kernel, Request& request, Layout layout);
  ByteGemm(const ByteGemm&) = delete;
  ByteGemm& operator=(const ByteGemm&) = delete;

  // A unit is one panel of one group.
  int64_t units() const { return layout_.groups * panels_; }
  int64_t unit_bytes() const { return depth_ * width_; }
  // A rough time for one row against one unit, in nanoseconds.
  double row_cost() const;
  void reserve_rows(Kernel& kernel, int64_t rows, int workers);

  Run prepare(const RunContext& context) const;
  void multiply(const RunContext& context, const Run& run, const Band& band, int worker) const;

 private:
  // What takes the weights' zero points off.
  struct Corrections {
    // Each column's zero point, negated.
    std::vector<int32_t> row_factors;
    // A panel whose first column is ones.
    std::vector<std::byte> ones;
  };

  std::shared_ptr<const Corrections> corrections_for(const TensorInfo& weights) const;
  int64_t columns() const { return layout_.groups * layout_.group_columns; }
  int64_t panel_offset(int64_t matrix, int64_t unit) const;
  void pack(const std::byte* weights, std::byte* packed, uint8_t* column) const;
  // Spreads one column over its place in a panel of `width` columns.
  void arrange(std::byte* panel, int64_t width) const;
  void place(const uint8_t* column, std::byte* first, int64_t width) const;

  const ProductKernels& kernels_;
  Layout layout_;
  int64_t lanes_;
  int64_t width_;
  int64_t panels_;
  int64_t depth_ = 0;
  int64_t out_size_;
  uint8_t weights_flip_;
  std::vector<ByteSegment> segments_;
  // Null if all the zero points are 0.
  std::shared_ptr<const Corrections> corrections_;
  Scratch<int32_t> row_sums_;
  Derived weights_;
  ProductTerms terms_;
  // Whether a run finds its Run in the weights' place.
  bool is_substituted_ = false;
};

// The zero point of a channel's weights, once they are signed.
int32_t signed_zero_point(const TensorInfo& weights, int64_t channel);

}  // namespace foveal::cpu
