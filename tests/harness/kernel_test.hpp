#pragma once

// The one harness that holds every back end against the reference.

#include "harness/environment.hpp"
#include "harness/random.hpp"

namespace foveal::test {

// A float may differ by absolute + relative × |expected| + of_largest × the largest |expected|, and
// by one more rounding if it has 16 bits. An integer may differ by `steps`.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  double of_largest = 0;
  int steps = 0;
};

testing::AssertionResult matches(const Tensor& actual, const Tensor& expected,
                                 const Tolerance& tolerance = {});

// Three threads that are handed work however small, by one caller at a time.
std::shared_ptr<Executor> eager_executor();

// Its parameter is an instruction set or "opencl".
class KernelTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  virtual Precision precision() const { return Precision::full; }

  // Runs an operator on dense tensors and on strided views, all against guard pages, with its
  // inputs as variables and as constants, on one thread and on three. Each result must match the
  // reference, leave its surroundings alone, not depend on the threads, and allocate nothing.
  void check(const Op& op, const std::vector<Tensor>& inputs, const Tolerance& tolerance = {});

  // Holds the first output against known values, on this device and on the reference.
  void check_known(const Op& op, const std::vector<Tensor>& inputs, const Tensor& expected,
                   const Tolerance& tolerance = {});

  // A simulator is slow, so with FOVEAL_FEW_CASES most cases are.
  bool is_left_out(const std::vector<Tensor>& inputs);

  const Device& device() const { return devices_.at(0); }
  const std::vector<Device>& devices() const { return devices_; }

  Random random;

 private:
  // On views of the device's memory. Integers must also have the very bits of the CPU's.
  void check_on_device(const Op& op, const std::vector<Tensor>& inputs,
                       const std::vector<Tensor>& expected, const Tolerance& tolerance);

  std::vector<Device> devices_;
  unsigned small_cases_ = 0;
};

// The instruction sets, without those that differ only in their products.
std::vector<std::string> vector_sets();
// All of them, and the software model of AMX where it can run.
std::vector<std::string> product_sets();
std::vector<std::string> with_opencl(std::vector<std::string> names);
inline std::vector<std::string> cpu_and_opencl() { return with_opencl(vector_sets()); }

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a class.
#define FOVEAL_KERNEL_SUITE(Suite, targets)                     \
  class Suite : public KernelTest {};                           \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(targets), \
                           [](const auto& test) { return test.param; })
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace foveal::test
