#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(FourierTest, cpu_and_opencl());

constexpr Tolerance fourier_tolerance = {.absolute = 1e-6, .of_largest = 1e-5};

TEST_P(FourierTest, EveryLength) {
  check_known(Fft{}, {floats({0, 1, 0, 0}, {4, 1})}, floats({1, 0, 0, -1, -1, 0, 0, 1}, {4, 2}),
              {1e-6});
  for (int64_t length = 1; length <= 130; length += length < 20 ? 1 : 27) {
    check(Fft{1, random.flip()}, {random.floats({2, length, 2, random.integer(1, 2)})},
          fourier_tolerance);
  }
  check(Fft2{{0, 2}, true}, {random.tensor({DataType::f16, {7, 2, 6, 2}})}, fourier_tolerance);
}

// In strips, as matrices, by halves if they are real, and by convolution.
TEST_P(FourierTest, RowsOfEveryKind) {
  for (const int64_t length : {1, 6, 16, 49, 79, 83, 130, 166, 256, 315}) {
    const int64_t rows = length < 50 ? 17 : 2;
    check(Fft{.inverse = random.flip()}, {random.floats({rows, length, 2})}, fourier_tolerance);
    check(Fft{}, {random.floats({rows, length, 1})}, fourier_tolerance);
  }
}

TEST_P(FourierTest, EveryNumberOfColumns) {
  for (int64_t columns = 3; columns <= longest_tail; columns += 3) {
    check(Fft{0, random.flip()},
          {random.floats({random.pick<int64_t>({12, 22, 40}), columns, 1 + columns % 2})},
          fourier_tolerance);
  }
}

TEST_P(FourierTest, Planes) {
  for (const Shape& shape :
       {Shape{2, 6, 16, 2}, {2, 5, 18, 1}, {4, 7, 1}, {83, 17, 1}, {33, 3, 2}}) {
    check(Fft2{.inverse = random.flip()}, {random.floats(shape)}, fourier_tolerance);
  }
}

TEST_P(FourierTest, ComplexMultiply) {
  check_known(ComplexMultiply{}, {floats({1, 2}), floats({3, 4})}, floats({-5, 10}));
  for (int64_t size = 1; size <= 17; ++size) {
    check(ComplexMultiply{},
          {random.floats({3, size, 2}),
           random.floats(random.pick<Shape>({{3, size, 2}, {size, 2}, {3, 1, 2}}))},
          {1e-6});
  }
}

TEST_P(FourierTest, ItsConvolutionEqualsTheDirectOne) {
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    const Convolution op{.strides = {1, 2},
                         .padding = {{4, 3}, {0, 2}},
                         .groups = 2,
                         .activation = {UnaryKind::relu},
                         .layout = layout};
    const std::vector<Tensor> inputs = {
        random.floats(layout == Layout::nchw ? Shape{2, 4, 9, 12} : Shape{2, 9, 12, 4}),
        random.floats({6, 2, 9, 7}), random.floats({6})};
    check_known(FftConvolution{op}, inputs, compute(op, inputs, "reference")[0], fourier_tolerance);
  }
}

}  // namespace

}  // namespace foveal::test
