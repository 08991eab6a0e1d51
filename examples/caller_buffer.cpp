// Softmax in place, on rows that the caller owns and that have a gap after each.

#include <foveal/foveal.hpp>
#include <iostream>

int main() try {
  using namespace foveal;
  std::vector<float> buffer = {1, 2, 3, -1, 5, 5, 5, -1};
  const Tensor rows =
      Tensor::view(TensorInfo(DataType::f32, {2, 3}).with_strides({4, 1}), buffer.data());

  Operator normalise(Softmax{}, {rows}, "cpu", {rows});
  normalise.run({rows}, {rows});

  for (const float value : buffer) std::cout << value << '\n';
  return std::abs(buffer[4] - 1.0f / 3) < 1e-6f && buffer[3] == -1 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
