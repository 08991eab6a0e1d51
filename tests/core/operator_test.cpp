#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

TEST(Validate, TellsInvalidFromUnsupportedWithoutThrowing) {
  EXPECT_TRUE(validate(Softmax{}, {TensorInfo(DataType::f32, {1LL << 38, 4})}).ok());
  const Status invalid = validate(Softmax{}, {TensorInfo(DataType::i32, {4})});
  EXPECT_EQ(invalid.error().kind(), ErrorKind::invalid);
  EXPECT_EQ(invalid.message(),
            "softmax: x: expected f32, f16, bf16, or 8 bits quantized per tensor, got i32[4]");
  EXPECT_EQ(validate(Softmax{}, {TensorInfo(DataType::f64, {4})}).error().kind(),
            ErrorKind::unsupported);
  EXPECT_EQ(validate(Softmax{}, {}).message(), "softmax: x: expected a tensor, got nothing");
}

TEST(Operator, RefusesTensorsItWasNotConfiguredFor) {
  const Tensor x = counting({2, 2});
  Operator configured(Transpose{}, {x});
  const Tensor out = configured.make_outputs()[0];
  EXPECT_INVALID("x: configured for f32[2, 2] with strides [2, 1]",
                 configured.run({x.permuted({1, 0})}, {out}));
  EXPECT_INVALID("out: it overlaps the input x", configured.run({x}, {x}));
  EXPECT_INVALID("read-only", configured.run({x}, {Tensor::view(out.data<const float>(), {2, 2})}));
  EXPECT_INVALID("out: expected f32[2, 2], got f32[4]",
                 compute_into(Transpose{}, {x}, {counting({4})}));
  EXPECT_INVALID("keep its elements apart",
                 compute_into(Transpose{}, {x},
                              {Tensor::view(out.info().with_strides({0, 1}), out.raw_data())}));
}

TEST(ComputeInto, TakesAnyOverlap) {
  const Tensor x = counting({4});
  compute_into(Unary{UnaryKind::negate}, {x.sliced(0, 0, 3)}, {x.sliced(0, 1, 4)});
  EXPECT_TRUE(matches(x, floats({0, 0, -1, -2})));
}

TEST(Operator, FlushesSubnormalsOnlyWhileItRuns) {
  EXPECT_TRUE(matches(matmul(floats({1e-40f}), floats({1e30f})), Tensor::scalar(0.0f)));
  const volatile float tiny = 1e-40f;
  EXPECT_GT(tiny * 1e30f, 0);
}

TEST(Reflection, OptionsCanBeReadAndSetByName) {
  std::vector<std::string_view> names;
  const Op edited = edit_options(Pad{.value = 2}, [&](std::string_view name, OptionPointer option) {
    names.push_back(name);
    if (name != "mode") return;
    WordOption& mode = *std::get<WordOption*>(option);
    EXPECT_EQ(std::vector(mode.words.begin(), mode.words.end()),
              (std::vector<std::string_view>{"constant", "reflect", "symmetric", "edge", "wrap"}));
    mode.index = 3;
  });
  EXPECT_EQ(names, (std::vector<std::string_view>{"padding", "mode", "value"}));
  EXPECT_EQ(edited.as<Pad>()->mode, PadMode::edge);
  EXPECT_EQ(edited.as<Pad>()->value, 2);
  EXPECT_EQ(input_names(MatMul{})[2], "bias?");
  EXPECT_EQ(std::count_if(all_operators().begin(), all_operators().end(),
                          [](const Op& op) { return op.as<vision::Canny>() != nullptr; }),
            1);
}

}  // namespace

}  // namespace foveal::test
