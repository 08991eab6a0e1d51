#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(PriorBoxTest, cpu_and_opencl());

Tensor with_default_variances(std::vector<float> corners) {
  const int64_t size = std::ssize(corners);
  for (int64_t i = 0; i < size; ++i) corners.push_back(i % 4 < 2 ? 0.1f : 0.2f);
  return floats(corners, {2, size});
}

TEST_P(PriorBoxTest, KnownValues) {
  check_known(PriorBox{{1, 1}, {100, 100}, {30, 60}}, {},
              with_default_variances({.35f, .35f, .65f, .65f, .2f, .2f, .8f, .8f}), {1e-6});
  check_known(
      PriorBox{{1, 1}, {100, 100}, {30}, {60}, {2}}, {},
      with_default_variances({.35f, .35f, .65f, .65f, .2879f, .2879f, .7121f, .7121f, .2879f,
                              .3939f, .7121f, .6061f, .3939f, .2879f, .6061f, .7121f}),
      {1e-4});
}

TEST_P(PriorBoxTest, StepsAreYThenX) {
  const PriorBox op{
      .map_size = {1, 2}, .image_size = {100, 200}, .min_sizes = {20}, .steps = {{10, 40}}};
  check_known(op, {}, with_default_variances({.05f, -.05f, .15f, .15f, .25f, -.05f, .35f, .15f}),
              {1e-6});
}

TEST_P(PriorBoxTest, RepeatedRatiosAreDropped) {
  const PriorBox op{{1, 1}, {100, 100}, {30}, {}, {1, 2, 0.5f, 2.0000002f, 3, 1.0f / 3}};
  EXPECT_EQ(prior_box(op, device()).shape(), (Shape{2, 20}));
  check(op, {}, {1e-6});
}

TEST_P(PriorBoxTest, EveryWidthWithRandomOptions) {
  for (int64_t width = 0; width <= longest_tail; ++width) {
    PriorBox op{
        {random.integer(1, 6), width}, {random.integer(50, 300), random.integer(50, 300)}, {20}};
    if (random.flip()) op.min_sizes.push_back(45);
    if (random.flip()) op.max_sizes.assign(op.min_sizes.size(), 70);
    if (random.flip()) op.aspect_ratios = {2, 1, 0.3f};
    if (random.flip()) op.variances = {0.25f};
    if (random.flip()) op.steps = {8, 0};
    op.flip = random.flip();
    op.clip = random.flip();
    op.offset = random.pick({0.5f, 0.0f});
    check(op, {}, {1e-6});
  }
}

TEST(PriorBoxErrors, NameTheArgument) {
  const PriorBox good{{2, 2}, {100, 100}, {30}};
  const auto changed = [&](auto member, auto value) {
    PriorBox op = good;
    op.*member = value;
    return op;
  };
  using List = std::vector<float>;
  EXPECT_INVALID("min_sizes: expected at least one",
                 prior_box(changed(&PriorBox::min_sizes, List{})));
  EXPECT_INVALID("min_sizes", prior_box(changed(&PriorBox::min_sizes, List{0})));
  EXPECT_INVALID("one per min size", prior_box(changed(&PriorBox::max_sizes, List{40, 50})));
  EXPECT_INVALID("20 is below its min size 30", prior_box(changed(&PriorBox::max_sizes, List{20})));
  EXPECT_INVALID("aspect_ratios", prior_box(changed(&PriorBox::aspect_ratios, List{-2})));
  EXPECT_INVALID("variances", prior_box(changed(&PriorBox::variances, List{0.1f, 0.2f})));
  EXPECT_INVALID("variances", prior_box(changed(&PriorBox::variances, List{0})));
  EXPECT_INVALID("steps", prior_box(changed(&PriorBox::steps, std::pair(1.0f, -1.0f))));
}

}  // namespace

}  // namespace foveal::test
