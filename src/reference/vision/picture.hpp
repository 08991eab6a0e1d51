#pragma once

#include <cmath>

#include "ops/vision/image.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

// An image of real numbers that can be read anywhere.
class Picture : public ops::ImageShape {
 public:
  Picture(const Call& call, size_t input, vision::Border border = vision::Border::replicate,
          double outside = 0);

  // Of the same size and border, with other values.
  template <class Function>
  Picture mapped(const Function& value) const {
    Picture result = *this;
    auto next = result.values_.begin();
    for_each_index({height, width, channels},
                   [&](const Dims& index) { *next++ = value(index[0], index[1], index[2]); });
    return result;
  }

  double operator()(int64_t y, int64_t x, int64_t channel = 0) const;
  bool holds(int64_t y, int64_t x) const { return y >= 0 && y < height && x >= 0 && x < width; }
  double bilinear(double y, double x, int64_t channel = 0) const;
  // The sum of taps × pixels over a window around (y, x).
  double weighted(const std::vector<double>& down, const std::vector<double>& across, int64_t y,
                  int64_t x, int64_t channel = 0) const;

 private:
  std::vector<double> values_;
  vision::Border border_;
  double outside_;
};

// Writes `value(y, x, channel)` to each element of an output.
template <class Function>
void write_pixels(const Call& call, const Function& value, size_t output = 0) {
  Array result(call.output_shape(output));
  auto next = result.values.begin();
  for_each_index(result.shape, [&](const Dims& index) {
    *next++ = value(index[0], index[1], index.size() > 2 ? index[2] : 0);
  });
  call.write(result, output);
}

void write_values(const Call& call, size_t output, std::vector<double> values);
void write_keypoints(const Call& call, const std::vector<KeyPoint>& points);

// The nearest value that a pixel of this type can have.
double as_pixel(double value, DataType type);

// Rounds half up if the output holds integers.
inline double half_up(const Call& call, double value) {
  return is_integer(call.output().type()) ? std::floor(value + 0.5) : value;
}

}  // namespace foveal::reference
