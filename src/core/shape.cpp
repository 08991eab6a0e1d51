#include "foveal/shape.hpp"

#include "core/arithmetic.hpp"

namespace foveal {

namespace {

void check_rank(size_t rank) {
  if (rank > max_rank) unsupported("a tensor has at most {} axes, got {}", max_rank, rank);
}

}  // namespace

Dims::Dims(std::span<const int64_t> values) : size_(static_cast<int>(values.size())) {
  check_rank(values.size());
  std::copy(values.begin(), values.end(), begin());
}

Dims Dims::filled(int size, int64_t value) {
  check_rank(size);
  Dims dims;
  dims.size_ = size;
  dims.values_.fill(value);
  return dims;
}

void Dims::insert(int axis, int64_t value) {
  check_rank(size_ + 1);
  std::copy_backward(begin() + axis, end(), end() + 1);
  values_[axis] = value;
  ++size_;
}

void Dims::erase(int axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --size_;
}

int64_t Dims::product() const {
  int64_t product = 1;
  for (const int64_t value : *this) product = checked_multiply(product, value);
  return product;
}

std::string to_string(const Dims& dims) { return "[" + join(dims) + "]"; }

}  // namespace foveal
