#pragma once

// The strided-copy engine: any view to any other of the same shape, converting on the way.

#include "cpu/engines/converter.hpp"
#include "cpu/engines/tiling.hpp"
#include "cpu/kernels/copy.hpp"

namespace foveal::cpu {

// Copies rectangles, on the calling thread.
class PlaneCopier {
 public:
  PlaneCopier() = default;
  PlaneCopier(Isa isa, const Encoding& from, const Encoding& to,
              Rounding rounding = Rounding::nearest);

  int64_t from_size() const { return from_size_; }
  int64_t to_size() const { return to_size_; }

  void operator()(const Plane& plane) const {
    if (converts_) return convert(plane);
    copy_plane_(plane, to_size_);
  }

 private:
  void convert(const Plane& plane) const;

  void (*copy_plane_)(const Plane&, int64_t) = nullptr;
  int64_t from_size_ = 0;
  int64_t to_size_ = 0;
  bool converts_ = false;
  Converter converter_;
};

// Copies whole views, in parallel.
class StridedCopy {
 public:
  StridedCopy() = default;
  StridedCopy(Isa isa, const TensorInfo& from, const TensorInfo& to,
              Rounding rounding = Rounding::nearest);

  void run(Executor& executor, const std::byte* from, std::byte* to) const;
  // On the calling thread, and with other encodings than the views have.
  void run(const PlaneCopier& copier, const std::byte* from, std::byte* to) const;
  void run(const std::byte* from, std::byte* to) const { run(copier_, from, to); }

 private:
  void copy_tile(const PlaneCopier& copier, const Tiling::Tile& tile, const std::byte* from,
                 std::byte* to) const;

  PlaneCopier copier_;
  Tiling tiling_;
  int64_t depth_ = 1;
};

inline const std::byte* as_bytes(const float* values) {
  return reinterpret_cast<const std::byte*>(values);
}
inline std::byte* as_bytes(float* values) { return reinterpret_cast<std::byte*>(values); }

}  // namespace foveal::cpu
