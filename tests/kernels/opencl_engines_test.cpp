// The OpenCL kernels that the device under test would not choose by itself.
#if FOVEAL_HAS_OPENCL

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

// Matrix units run on their model, and a device without room for a tile multiplies directly.
class OpenClEngine : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    SKIP_UNLESS(has_opencl(), "an OpenCL device");
    device_ = GetParam() == "direct"
                  ? Device("opencl", {.opencl = {.limits = {.local_memory = 1024}}})
                  : Device("opencl", {.isa = GetParam()});
  }

  void check(const Op& op, const std::vector<Tensor>& inputs) const {
    const Tensor result = compute(op, inputs, device_)[0];
    EXPECT_TRUE(is_float(result.type())
                    ? matches(result, compute(op, inputs, "reference")[0], {.of_largest = 1e-5})
                    : matches(result, compute(op, inputs)[0]))
        << op.name() << " of " << to_string(inputs[0].info());
  }

  Random random;

 private:
  Device device_;
};

INSTANTIATE_TEST_SUITE_P(, OpenClEngine, testing::Values("direct", "matrix_unit_model"),
                         [](const auto& test) { return test.param; });

TEST_P(OpenClEngine, MultipliesHalves) {
  for (const DataType type : {DataType::f16, DataType::bf16}) {
    check(MatMul{}, {random.tensor({type, {2, 19, 72}}), random.tensor({type, {2, 72, 37}})});
    check(Convolution{.padding = {{1, 1}}, .groups = 2},
          {random.tensor({type, {1, 10, 5, 7}}), random.tensor({type, {6, 5, 3, 3}}),
           random.tensor({type, {6}})});
  }
}

TEST_P(OpenClEngine, MultipliesBytesAsTheCpuDoes) {
  for (const DataType type : {DataType::u8, DataType::i8}) {
    const int32_t middle = type == DataType::u8 ? 128 : 0;
    const auto bytes = [&](const Shape& shape, int32_t zero_point) {
      return random.tensor({type, shape, {0.02f, middle + zero_point}});
    };
    const auto quantized = [&](const Op& op) { return Quantized{op, {0.5f, middle + 3}, type}; };
    check(quantized(MatMul{}), {bytes({35, 144}, -20), bytes({144, 41}, 7)});
    check(quantized(Convolution{.padding = {{1, 1}}, .layout = Layout::nhwc}),
          {bytes({1, 6, 7, 19}, 31), bytes({9, 19, 3, 3}, -5)});
  }
}

TEST_P(OpenClEngine, Attends) {
  for (const auto& [type, depth, width] :
       {std::tuple(DataType::f16, 64, 72), {DataType::bf16, 21, 13}}) {
    const std::vector<Tensor> inputs = {random.tensor({type, {2, 19, depth}}),
                                        random.tensor({type, {1, 75, depth}}),
                                        random.tensor({type, {1, 75, width}})};
    check(Attention{.scale = 1}, inputs);
    const Tensor mask =
        binary(random.floats({19, 75}), Tensor::scalar(0.0f), {BinaryKind::greater});
    check(Attention{.causal = true, .keys_before = 1, .queries_last = true},
          {inputs[0], inputs[1], inputs[2], mask});
  }
}

}  // namespace

}  // namespace foveal::test

#endif
