#include "ops/fusions.hpp"

#include "harness/kernel_test.hpp"
#include "ops/elementwise_run.hpp"

namespace foveal::test {

namespace {

FOVEAL_KERNEL_SUITE(Fusions, cpu_and_opencl());

TEST_P(Fusions, AgreeWithTheirSteps) {
  constexpr Tolerance of_floats{.of_largest = 2e-6};
  for (int round = 0; round < 25; ++round) {
    Shape shape = random.dims(random.integer(0, 3), 1, 6);
    const int64_t half = random.integer(1, 70);
    shape.push_back(2 * half);
    const Tensor a = random.floats(shape, -3, 3);
    const Tensor b = random.floats(shape, -3, 3);
    const auto row = [&] { return random.flip() ? random.floats({2 * half}, -1, 1) : Tensor(); };
    check(ops::AddNorm{{.rms = random.flip()}}, {a, b, row(), row()}, of_floats);
    check(ops::Gated{{random.pick({UnaryKind::silu, UnaryKind::gelu})}}, {a, b}, of_floats);

    Shape angles = shape.slice(static_cast<int>(random.integer(0, shape.size() - 1)), shape.size());
    for (int64_t& size : angles) size = random.flip() ? 1 : size;
    angles.end()[-1] = random.pick({half, 2 * half});
    check(ops::Rotary{}, {a, random.floats(angles, -1, 1), random.floats(angles, -1, 1)},
          of_floats);
  }
}

TEST_P(Fusions, ARunAgreesWithItsSteps) {
  const ops::ElementwiseRun run{{{Binary{BinaryKind::multiply}, -1, 1.5f},
                                 {Unary{UnaryKind::sigmoid}},
                                 {Binary{BinaryKind::subtract, {UnaryKind::relu}}, 1, 0, true},
                                 {Binary{BinaryKind::maximum}, 2},
                                 {Binary{BinaryKind::add}, 0}}};
  for (const DataType type : {DataType::f32, DataType::f16, DataType::bf16}) {
    check(run,
          {random.tensor({type, {3, 1, 21}}), random.tensor({type, {3, 5, 21}}),
           random.tensor({type, {5, 1}})},
          {.of_largest = 2e-6});
  }
}

}  // namespace

}  // namespace foveal::test
