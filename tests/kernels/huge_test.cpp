// Tensors of over 2^31 elements. They are slow, so `make test-large` runs them.
#include "harness/kernel_test.hpp"

namespace foveal::test {
namespace {

constexpr int64_t row_length = 1001;
constexpr int64_t row_count = (int64_t{1} << 31) / row_length + 1000;

// Rows repeat with a period that no wrapped index keeps. Near the start, 2^31 and the end, the
// results must be those of the same rows alone.
void check_huge(const Op& op, DataType type, const Tolerance& tolerance = {}) {
  const Tensor period = cast(Random().floats({997, row_length}, 0, 9), {type});
  const Tensor huge({type, {row_count, row_length}});
  for (int64_t at = 0; at < huge.info().bytes(); at += period.info().bytes()) {
    std::copy_n(period.raw_data(), std::min(period.info().bytes(), huge.info().bytes() - at),
                huge.raw_data() + at);
  }
  const size_t arity = op.as<Binary>() != nullptr ? 2 : 1;
  const Tensor result = compute(op, std::vector(arity, huge))[0];
  for (const int64_t first : {int64_t{0}, row_count / 2 - 1500, row_count - 3000}) {
    const Tensor part = huge.sliced(0, first, first + 3000);
    EXPECT_TRUE(matches(result.sliced(0, first, first + 3000),
                        compute(op, std::vector(arity, part), "reference")[0], tolerance));
  }
}

TEST(Huge, DISABLED_Pad) { check_huge(Pad{{{0, 0}, {2, 3}}, PadMode::reflect}, DataType::u8); }
TEST(Huge, DISABLED_Softmax) { check_huge(Softmax{}, DataType::f16, {1e-6}); }
TEST(Huge, DISABLED_Add) { check_huge(Binary{BinaryKind::add}, DataType::f32); }

}  // namespace
}  // namespace foveal::test
