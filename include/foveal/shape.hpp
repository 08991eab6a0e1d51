#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "foveal/export.hpp"

namespace foveal {

inline constexpr int max_rank = 8;

/// One integer per axis, outermost first. It never allocates; past max_rank it throws.
class FOVEAL_API Dims {
 public:
  using value_type = int64_t;

  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values);
  static Dims filled(int size, int64_t value);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t& operator[](int64_t axis) { return values_[axis]; }
  int64_t operator[](int64_t axis) const { return values_[axis]; }
  int64_t back() const { return values_[size_ - 1]; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return values_.data() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + size_; }

  void push_back(int64_t value) { insert(size_, value); }
  void insert(int axis, int64_t value);
  void erase(int axis);
  /// The entries from `first` up to, but without, `last`.
  Dims slice(int first, int last) const { return Dims(std::span(begin() + first, begin() + last)); }
  /// The product of the entries. Throws on overflow.
  int64_t product() const;

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<int64_t, max_rank> values_{};
  int size_ = 0;
};

using Shape = Dims;
/// Distances between neighbours along each axis, in elements. They may be zero or negative.
using Strides = Dims;
/// An amount before and an amount after, per axis.
using Padding = std::vector<std::pair<int64_t, int64_t>>;

struct Size2D {
  int64_t height = 0;
  int64_t width = 0;
};

/// Which axis of an image batch holds the channels. It applies to 1-D and 3-D maps too.
enum class Layout { nchw, nhwc };

/// As in "[1, 3, 224, 224]".
FOVEAL_API std::string to_string(const Dims& dims);

}  // namespace foveal
