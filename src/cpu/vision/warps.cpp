#include "cpu/kernels/vision/sampling.hpp"
#include "cpu/vision/lines.hpp"
#include "ops/vision/matrix.hpp"

namespace foveal::cpu {

namespace {

// Works in tiles, whose source stays in the cache however the image is rotated.
class SamplingKernel : public RowKernel {
 public:
  void compute(const Band& band) const final {
    SampledImage image = image_;
    image.pixels = band.inputs[0](0);
    for (int64_t top = band.rows.begin; top < band.rows.end; top += tile_rows_) {
      for (int64_t x = 0; x < width_; x += max_samples) {
        const int64_t size = std::min(max_samples, width_ - x);
        for (int64_t y = top; y < std::min(top + tile_rows_, band.rows.end); ++y) {
          const auto [xs, ys] = coordinates(band, y, x, size);
          sample_(image, xs, ys, band.outputs[0].at(y) + x * pixel_bytes_, size);
        }
      }
    }
  }

 protected:
  template <class Options>
  SamplingKernel(Request& request, const Options& op, int64_t tile_rows)
      : RowKernel(with_near_rows(request), 1),
        kernels(kernels_for<SamplingKernels>(request)),
        tile_rows_(tile_rows),
        width_(request.outputs[0].shape[1]) {
    const TensorInfo& source = request.inputs[0];
    const ImageShape shape(source);
    image_ = {nullptr,
              static_cast<int32_t>(shape.height == 1 ? 0 : source.strides[0]),
              static_cast<int32_t>(shape.height),
              static_cast<int32_t>(shape.width),
              static_cast<Outside>(op.border),
              static_cast<float>(Edges(op.border, op.border_value).value_as(source.type))};
    pixel_bytes_ = shape.channels * size_of(source.type);
    sample_ =
        kernels.sampler(source.type, shape.channels, static_cast<SampleKind>(op.interpolation));
  }

  // The x and the y to read, for `size` pixels of a row.
  virtual std::array<const float*, 2> coordinates(const Band& band, int64_t y, int64_t x,
                                                  int64_t size) const = 0;

  const SamplingKernels& kernels;

 private:
  static Request& with_near_rows(Request& request) {
    const Extent extent = extent_of(request.inputs[0]);
    if (extent.end - extent.begin > INT32_MAX) want_dense(request.inputs[0]);
    return request;
  }

  int64_t tile_rows_;
  int64_t width_;
  SampledImage image_{};
  int64_t pixel_bytes_ = 0;
  SamplingKernels::Sample sample_ = nullptr;
};

class WarpKernel final : public SamplingKernel {
 public:
  explicit WarpKernel(Request& request)
      : SamplingKernel(request, request.options<vision::Warp>(), 32),
        is_inverse_(request.options<vision::Warp>().inverse),
        matrix_type_(request.inputs[1].type),
        matrix_rows_(request.inputs[1].shape[0]),
        to_source_(reserve<Matrix>(1)),
        lines_(*this, 2, max_samples, 1, DataType::f32) {}

  void begin(const RunContext& context) const override {
    const Rows given = band_of(context, {}, 0).inputs[1];
    Matrix m = ops::identity3;
    for (int64_t i = 0; i < 3 * matrix_rows_; ++i) {
      m[i] = matrix_type_ == DataType::f32 ? given.at<float>(i / 3)[i % 3]
                                           : given.at<double>(i / 3)[i % 3];
    }
    ops::expect_finite_numbers(m, "matrix");
    *to_source_.in(context) = is_inverse_ ? m : ops::checked_inverse(m, "matrix");
  }

 private:
  using Matrix = ops::Matrix3;

  std::array<const float*, 2> coordinates(const Band& band, int64_t y, int64_t x,
                                          int64_t size) const override {
    const Matrix& m = *to_source_.in(band.context);
    const auto start = [&](int i) {
      return static_cast<float>(m[3 * i] * static_cast<double>(x) +
                                m[3 * i + 1] * static_cast<double>(y) + m[3 * i + 2]);
    };
    const auto slope = [&](int i) { return static_cast<float>(m[3 * i]); };
    kernels.project({start(0), start(1), start(2)}, {slope(0), slope(1), slope(2)},
                    lines_.at<float>(band, 0), lines_.at<float>(band, 1), size);
    return {lines_.at<float>(band, 0), lines_.at<float>(band, 1)};
  }

  bool is_inverse_;
  DataType matrix_type_;
  int64_t matrix_rows_;
  Scratch<Matrix> to_source_;
  Lines lines_;
};

// The maps are the larger part of what it reads, so it goes row by row.
class RemapKernel final : public SamplingKernel {
 public:
  explicit RemapKernel(Request& request)
      : SamplingKernel(request, request.options<vision::Remap>(), 1) {}

 private:
  std::array<const float*, 2> coordinates(const Band& band, int64_t y, int64_t x,
                                          int64_t /*size*/) const override {
    return {band.inputs[1].at<float>(y) + x, band.inputs[2].at<float>(y) + x};
  }
};

}  // namespace

Implementations warp_implementations() {
  return {implement<vision::Warp, WarpKernel>("tiles"),
          implement<vision::Remap, RemapKernel>("tiles")};
}

}  // namespace foveal::cpu
