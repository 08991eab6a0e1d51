#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(ReductionTest, cpu_and_opencl());

constexpr Tolerance reduction_tolerance = {.absolute = 5e-6, .relative = 5e-6};
constexpr std::array reduce_kinds = {
    ReduceKind::sum, ReduceKind::mean, ReduceKind::product, ReduceKind::sum_of_squares,
    ReduceKind::min, ReduceKind::max,  ReduceKind::arg_min, ReduceKind::arg_max};

TEST_P(ReductionTest, KnownValues) {
  const Tensor x = floats({1, 5, 5, 4, 2, 0}, {2, 3});
  check_known(Reduce{ReduceKind::max, {-1}}, {x}, floats({5, 4}));
  check_known(Reduce{ReduceKind::mean, {0}, true}, {x}, floats({2.5f, 3.5f, 2.5f}, {1, 3}));
  check_known(Reduce{ReduceKind::arg_max}, {x}, Tensor::scalar<int64_t>(1));
  check_known(Reduce{.kind = ReduceKind::arg_max, .last_index = true}, {x},
              Tensor::scalar<int64_t>(2));
  check_known(CumulativeSum{.exclusive = true, .reverse = true}, {x},
              floats({10, 5, 0, 2, 0, 0}, {2, 3}));
}

TEST_P(ReductionTest, EveryLengthAlongAndAcross) {
  for (int64_t n = 1; n <= 4 * longest_tail; ++n) {
    for (const int64_t axis : {0, 1}) {
      check(Reduce{reduce_kinds[(n + axis) % 8], {axis}}, {random.floats({3, n})},
            reduction_tolerance);
    }
  }
}

TEST_P(ReductionTest, RandomAxesAndTypes) {
  for (int round = 0; round < 312; ++round) {
    const Shape shape = random.dims(random.integer(0, 4), round % 9 == 0 ? 0 : 1, 5);
    const Dims axes = random.permutation(shape.size())
                          .slice(0, static_cast<int>(random.integer(0, shape.size())));
    const Reduce op{reduce_kinds[round % 8], axes, random.flip(), random.flip()};
    const TensorInfo info(all_number_types[round % all_number_types.size()], shape);
    if (validate(op, {info})) check(op, {random.tensor(info)}, reduction_tolerance);
    if (!shape.empty() && info.type != DataType::boolean) {
      check(CumulativeSum{random.axis(shape), random.flip(), random.flip()}, {random.tensor(info)},
            reduction_tolerance);
    }
  }
}

TEST_P(ReductionTest, LongRowsAndFewColumnsOfEveryType) {
  for (const DataType type : all_number_types) {
    for (const ReduceKind kind : {ReduceKind::sum, ReduceKind::min, ReduceKind::arg_max}) {
      const Tensor x = random.tensor({type, {random.integer(600, 700), 3}}, 1, 2);
      check(Reduce{kind, {0}, false, random.flip()}, {x}, reduction_tolerance);
      check(Reduce{kind, {1}}, {x}, reduction_tolerance);
      check(Reduce{kind, {}, false, random.flip()}, {x}, reduction_tolerance);
    }
  }
  const Tensor white = fill({{140001}, 65535, DataType::u16});
  check_known(Reduce{}, {white}, Tensor::scalar<uint64_t>(uint64_t{140001} * 65535));
  check_known(Reduce{ReduceKind::mean}, {white}, Tensor::scalar<uint16_t>(65535));
}

TEST_P(ReductionTest, TallColumnsAreReducedInParts) {
  for (const Shape& shape : {Shape{513, 16}, Shape{2, 1030, 37}, Shape{1600, 100}}) {
    for (const ReduceKind kind : {ReduceKind::mean, ReduceKind::max, ReduceKind::sum_of_squares}) {
      check(Reduce{kind, {-2}}, {random.floats(shape)}, {.of_largest = 1e-5});
    }
  }
}

TEST_P(ReductionTest, LongSumsStayAccurate) {
  check(Reduce{}, {random.floats({300000}, 1, 2)}, {.relative = 5e-7});
  check(Reduce{ReduceKind::mean, {0}}, {random.floats({40000, 3}, 1, 2)}, {.relative = 5e-7});
}

TEST_P(ReductionTest, NonFiniteValues) {
  const Tensor x = random.floats({20, 40});
  for (int i = 0; i < 20; ++i) {
    x.data<float>()[random.integer(0, 799)] = random.pick({NAN, HUGE_VALF, -HUGE_VALF});
  }
  for (const ReduceKind kind : {ReduceKind::sum, ReduceKind::min, ReduceKind::max,
                                ReduceKind::arg_min, ReduceKind::arg_max}) {
    for (const int64_t axis : {0, 1}) {
      check(Reduce{kind, {axis}, false, random.flip()}, {x}, reduction_tolerance);
    }
  }
}

TEST_P(ReductionTest, RowMaximumOfQuantizedValues) {
  for (const TensorInfo& info : random.float_and_q8_types({7, 21})) {
    check(Reduce{ReduceKind::max, {-1}}, {random.tensor(info)});
  }
}

}  // namespace

}  // namespace foveal::test
