#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(SelectionTest, cpu_and_opencl());

Tensor whole(const Tensor& x) { return unary(x, {UnaryKind::round}); }
Tensor integers(const std::vector<int64_t>& values) {
  return Tensor::from(values, {std::ssize(values)});
}

TEST_P(SelectionTest, TopKBreaksTiesByIndex) {
  EXPECT_TRUE(matches(top_k(floats({1, 3, -0.0f, 3, NAN, 0}), {6}, device()).indices,
                      integers({4, 1, 3, 0, 2, 5})));
  for (const DataType type : all_number_types) {
    if (type == DataType::boolean) continue;
    const Shape shape = random.dims(3, 1, 7);
    const int axis = random.axis(shape);
    check(TopK{random.integer(0, shape[(axis + 3) % 3]), axis, random.flip()},
          {random.tensor({type, shape})});
  }
  for (const int64_t k : {1, 60, 700, 3000}) {
    check(TopK{k, 0, random.flip()}, {random.floats({3000})});
    check(TopK{k}, {whole(random.floats({2, 3000}, -3, 3))});
  }
}

TEST_P(SelectionTest, InTopK) {
  check_known(InTopK{2},
              {floats({5, 1, 3, 2, 2, 2, 1, 2, 3, NAN, 0, 0}, {4, 3}), integers({2, 2, 0, 0})},
              cast(floats({1, 1, 0, 0}), {DataType::boolean}));
  EXPECT_INVALID("3 is out of range", in_top_k(counting({1, 3}), integers({3}), {1}, device()));
}

TEST_P(SelectionTest, NonZero) {
  for (int rank = 0; rank <= 4; ++rank) {
    check(NonZero{}, {whole(random.floats(random.dims(rank, 1, 9)))});
  }
  check(NonZero{}, {random.floats({0, 3})});
  EXPECT_TRUE(matches(nonzero(floats({0, 0.25f, 0, NAN}, {2, 2}), device()),
                      integers({0, 1, 1, 1}).reshaped({2, 2})));
}

TEST_P(SelectionTest, NmsKeepsAnOverlapThatEqualsTheThreshold) {
  for (const Device& target : {device(), Device("reference")}) {
    const auto kept = [&](const std::vector<float>& corners, const Nms& op) {
      return nms(floats(corners, {2, 4}), floats({1, 1}), op, {}, target).indices;
    };
    EXPECT_TRUE(matches(kept({1, 1, 2, 3, 0, 0, 2, 2}, {0.2f}), integers({0, 1})));
    EXPECT_TRUE(matches(kept({0, 0, 10, 10, 1, 1, 11, 11}, {0.7f}), integers({0, 1})));
    EXPECT_TRUE(
        matches(kept({0, 0, 10, 10, 1, 1, 11, 11}, {.iou_threshold = 0.7f, .plus_one = true}),
                integers({0})));
    EXPECT_EQ(kept({0, 0, 1, 1, 2, 2, 3, 3}, {.score_threshold = 1}).elements(), 0);
    // Their IoU is a half.
    const auto second_score = [&](Suppression kind) {
      return nms(floats({0, 0, 2, 1, 0, 0, 1, 1}, {2, 4}), floats({1, 0.8f}),
                 {.iou_threshold = 0.3f, .kind = kind}, {}, target)
          .values.to_vector<float>()
          .at(1);
    };
    EXPECT_FLOAT_EQ(second_score(Suppression::linear), 0.4f);
    EXPECT_FLOAT_EQ(second_score(Suppression::gaussian), 0.8f * std::exp(-0.5f));
  }
}

TEST_P(SelectionTest, NmsOfRandomScenes) {
  for (int round = 0; round < 90; ++round) {
    const Nms op{random.pick({0.31f, 0.71f}),
                 random.pick({-HUGE_VALF, 2.5f}),
                 random.pick({0, 0, 5}),
                 random.pick({0, 0, 9}),
                 static_cast<Suppression>(round % 3),
                 0.5f,
                 random.flip(),
                 random.pick({0.0f, 3.5f}),
                 random.pick({1.0f, 0.9f})};
    const int64_t count = random.pick<int64_t>({0, round, round});
    const Shape scores = random.flip() ? Shape{count} : Shape{2, 3, count};
    const Shape boxes = scores.size() == 1 ? Shape{count, 4}
                        : random.flip()    ? Shape{2, count, 4}
                                           : Shape{2, 3, count, 4};
    const Tensor values = random.floats(scores, 1, 9);
    const Tensor labels = scores.size() == 1 && random.flip()
                              ? cast(random.floats({count}, -2, 2), {DataType::i32})
                              : Tensor();
    check(op,
          {random.floats(boxes, 0, 20), op.kind == Suppression::hard ? whole(values) : values,
           labels},
          {1e-5});
  }
  check(Nms{}, {random.tensor({DataType::u16, {40, 4}, {0.125f, 0}}),
                random.tensor({DataType::u8, {40}, {0x1p-8f, 0}})});
}

TEST_P(SelectionTest, NmsOfManySmallBoxes) {
  const Tensor corners = random.floats({600, 2}, -60, 60);
  const Tensor boxes =
      concat({corners, binary(corners, random.floats({600, 2}, 1, 12), {BinaryKind::add})}, {1});
  for (const float stray : {0.0f, NAN, HUGE_VALF}) {
    boxes.data<float>()[2] = stray;
    check(Nms{0.1f}, {boxes, random.floats({600})});
  }
}

TEST_P(SelectionTest, ScatterCombinesInOrder) {
  check_known(Scatter{0, ScatterKind::subtract},
              {floats({10, 20}), integers({1, -1, 0}), floats({1, 2, 3})}, floats({7, 17}));
  for (const ScatterKind kind :
       {ScatterKind::add, ScatterKind::multiply, ScatterKind::minimum, ScatterKind::maximum}) {
    for (const DataType type : {DataType::f32, DataType::f16, DataType::i8, DataType::i64}) {
      check(Scatter{1, kind},
            {random.tensor({type, {2, 4, 19}}), integers({3, 0, 3}),
             random.tensor({type, {2, 3, 19}})},
            {1e-6});
    }
  }
}

}  // namespace

}  // namespace foveal::test
