#include "reference/vision/picture.hpp"

#include "core/elements.hpp"

namespace foveal::reference {

namespace {

int64_t brought_inside(int64_t i, int64_t size, vision::Border border) {
  if (border == vision::Border::replicate || size == 1) return std::clamp<int64_t>(i, 0, size - 1);
  const int64_t repeated = border == vision::Border::symmetric ? 1 : 0;
  const int64_t period = 2 * (size - 1 + repeated);
  const int64_t place = modulo(i, period);
  return place < size ? place : period - repeated - place;
}

}  // namespace

Picture::Picture(const Call& call, size_t input, vision::Border border, double outside)
    : ImageShape(call.inputs()[input]),
      values_(call.read(input).values),
      border_(border),
      outside_(as_pixel(outside, call.inputs()[input].type)) {}

double Picture::operator()(int64_t y, int64_t x, int64_t channel) const {
  if (!holds(y, x)) {
    if (border_ == vision::Border::constant) return outside_;
    y = brought_inside(y, height, border_);
    x = brought_inside(x, width, border_);
  }
  return values_[(y * width + x) * channels + channel];
}

double Picture::bilinear(double y, double x, int64_t channel) const {
  const double top = std::floor(y);
  const double left = std::floor(x);
  return weighted({1 - (y - top), y - top}, {1 - (x - left), x - left},
                  static_cast<int64_t>(top) + 1, static_cast<int64_t>(left) + 1, channel);
}

double Picture::weighted(const std::vector<double>& down, const std::vector<double>& across,
                         int64_t y, int64_t x, int64_t channel) const {
  double sum = 0;
  for (int64_t i = 0; i < std::ssize(down); ++i) {
    for (int64_t j = 0; j < std::ssize(across); ++j) {
      sum += down[i] * across[j] *
             (*this)(y + i - std::ssize(down) / 2, x + j - std::ssize(across) / 2, channel);
    }
  }
  return sum;
}

void write_values(const Call& call, size_t output, std::vector<double> values) {
  Array array(call.output_shape(output));
  values.resize(array.values.size());
  array.values = std::move(values);
  call.write(array, output);
}

void write_keypoints(const Call& call, const std::vector<KeyPoint>& points) {
  const Tensor list = call.output(0);
  for (int64_t i = 0; i < list.elements(); ++i) {
    list.data<KeyPoint>()[i * list.strides()[0]] = i < std::ssize(points) ? points[i] : KeyPoint{};
  }
  *call.output(1).data<int64_t>() = std::ssize(points);
}

double as_pixel(double value, DataType type) {
  return visit_number(type, [&]<class T>(T) {
    return to_double(from_double<T>(is_integer(type) ? std::nearbyint(value) : value));
  });
}

}  // namespace foveal::reference
