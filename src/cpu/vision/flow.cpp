#include "cpu/kernels/vision/flow.hpp"

#include <cfloat>
#include <cmath>

#include "cpu/vision/lines.hpp"

namespace foveal::cpu {

namespace {

// Slopes are found only in each point's window, never in the whole image. A row of work is a point.
class RefineFlowKernel final : public RowKernel {
 public:
  explicit RefineFlowKernel(Request& request)
      : RowKernel(request, 0),
        kernels_(kernels_for<FlowKernels>(request)),
        op_(request.options<vision::RefineFlow>()),
        edges_(op_.border, op_.border_value),
        outside_(static_cast<float>(edges_.value_as(DataType::u8))),
        image_(request.inputs[0]),
        guess_(request.inputs[3].present() ? 3 : 2),
        stride_(op_.window.width + 3),
        pitch_(round_up((op_.window.height + 3) * stride_ + 32, 16)),
        mask_(pitch_),
        patches_(reserve<float>(patch_count * pitch_, workers())) {
    for (int64_t y = 0; y < op_.window.height; ++y) {
      std::fill_n(mask_.begin() + y * stride_, op_.window.width, 1);
    }
    set_work(rows(), 3 * static_cast<double>(pitch_));
  }

  void compute(const Band& band) const override {
    // What lies beyond a window is multiplied by 0, so it must be finite.
    std::fill_n(band.own(patches_), patch_count * pitch_, 0);
    const auto corner_of = [&](const float* point) {
      return Point{point[0] * op_.scale - half(op_.window.width),
                   point[1] * op_.scale - half(op_.window.height)};
    };
    for (int64_t i = band.rows.begin; i < band.rows.end; ++i) {
      const auto* guess = band.inputs[guess_].at<const float>(i);
      const Point start = corner_of(guess);
      Point to = start;
      const std::optional<float> error = follow(band, corner_of(band.inputs[2].at<float>(i)), to);
      const bool moved = is_near_image(start);
      band.outputs[0].at<float>(i)[0] = guess[0] + (moved ? (to.x - start.x) / op_.scale : 0);
      band.outputs[0].at<float>(i)[1] = guess[1] + (moved ? (to.y - start.y) / op_.scale : 0);
      band.context.output<bool>(1)[i] = error.has_value();
      band.context.output<float>(2)[i] = error.value_or(0);
    }
  }

 private:
  // A window's top left corner.
  struct Point {
    float x;
    float y;
  };

  enum Patch { pixels, values, dx, dy, weights, patch_count };

  static float half(int64_t side) { return static_cast<float>(side - 1) / 2; }
  float* patch(const Band& band, Patch which) const { return band.own(patches_) + which * pitch_; }

  bool is_near_image(Point p) const {
    return p.x >= static_cast<float>(-op_.window.width) && p.x < static_cast<float>(image_.width) &&
           p.y >= static_cast<float>(-op_.window.height) && p.y < static_cast<float>(image_.height);
  }

  // Returns whether the patch lay inside the image.
  bool load(const Rows& image, int64_t top, int64_t left, int64_t rows, float* to) const {
    if (top >= 0 && left >= 0 && top + rows <= image_.height && left + stride_ <= image_.width) {
      kernels_.load_patch(image.at<uint8_t>(top) + left, image.stride, rows, to, stride_);
      return true;
    }
    for (int64_t y = top; y < top + rows; ++y) {
      const int64_t row = edges_.source(y, image_.height);
      for (int64_t x = left; x < left + stride_; ++x) {
        const int64_t column = edges_.source(x, image_.width);
        *to++ = row == Edges::outside || column == Edges::outside
                    ? outside_
                    : static_cast<float>(image.at<uint8_t>(row)[column]);
      }
    }
    return false;
  }

  // Slopes fade to 0 over the first pixel outside the image.
  const float* fading_weights(const Band& band, Point from) const {
    const auto inside = [](float corner, int64_t offset, int64_t side) {
      const float place = corner + static_cast<float>(offset);
      return std::clamp(std::min(place + 1, static_cast<float>(side) - place), 0.0f, 1.0f);
    };
    float* out = patch(band, weights);
    for (int64_t y = 0; y < op_.window.height; ++y) {
      const float row = inside(from.y, y, image_.height);
      for (int64_t x = 0; x < op_.window.width; ++x) {
        out[y * stride_ + x] = row * inside(from.x, x, image_.width);
      }
    }
    return out;
  }

  // Returns the error, or nothing if the point is lost.
  std::optional<float> follow(const Band& band, Point from, Point& to) const {
    if (!is_near_image(from)) return std::nullopt;
    const FlowWindow window{patch(band, values), patch(band, dx), patch(band, dy),
                            mask_.data(),        stride_,         op_.window.height * stride_};
    const Point whole{std::floor(from.x), std::floor(from.y)};
    const bool inside = load(band.inputs[0], std::llrint(whole.y) - 1, std::llrint(whole.x) - 1,
                             op_.window.height + 3, patch(band, pixels));
    float tensor[3];
    kernels_.describe(patch(band, pixels), from.y - whole.y, from.x - whole.x,
                      inside ? mask_.data() : fading_weights(band, from), window, tensor);
    const double xx = tensor[0];
    const double xy = tensor[1];
    const double yy = tensor[2];
    const auto area = static_cast<double>(op_.window.height * op_.window.width);
    const double determinant = xx * yy - xy * xy;
    // OpenCV's slopes are 32 times ours, and its sums are scaled by 2^−20.
    const double least = (xx + yy - std::sqrt((xx - yy) * (xx - yy) + 4 * xy * xy)) / 2;
    if (least / area / 1024 < op_.min_eigenvalue || determinant < FLT_EPSILON * 0x1p20) {
      return std::nullopt;
    }

    float sums[3];
    Point loaded{NAN, NAN};
    const auto compare = [&] {
      const Point corner{std::floor(to.x), std::floor(to.y)};
      if (corner.x != loaded.x || corner.y != loaded.y) {
        load(band.inputs[1], std::llrint(corner.y), std::llrint(corner.x), op_.window.height + 1,
             patch(band, pixels));
        loaded = corner;
      }
      kernels_.compare(patch(band, pixels), to.y - corner.y, to.x - corner.x, window, sums);
    };
    Point last{HUGE_VALF, HUGE_VALF};
    for (int i = 0; i < op_.iterations && is_near_image(to); ++i) {
      compare();
      const Point step{static_cast<float>((xy * sums[1] - yy * sums[0]) / determinant),
                       static_cast<float>((xy * sums[0] - xx * sums[1]) / determinant)};
      const bool settled = step.x * step.x + step.y * step.y <= op_.epsilon * op_.epsilon;
      // Between two places that lead to each other, it stops halfway.
      const bool swings =
          !settled && std::abs(step.x + last.x) < 0.01f && std::abs(step.y + last.y) < 0.01f;
      to = {to.x + (swings ? step.x / 2 : step.x), to.y + (swings ? step.y / 2 : step.y)};
      if (settled || swings) break;
      last = step;
    }
    if (!is_near_image(to)) return std::nullopt;
    compare();
    return sums[2] / static_cast<float>(area);
  }

  const FlowKernels& kernels_;
  vision::RefineFlow op_;
  Edges edges_;
  float outside_;
  ImageShape image_;
  size_t guess_;
  int64_t stride_;
  int64_t pitch_;
  std::vector<float> mask_;
  Scratch<float> patches_;
};

}  // namespace

Implementations flow_implementations() {
  return {implement<vision::RefineFlow, RefineFlowKernel>("simd")};
}

}  // namespace foveal::cpu
