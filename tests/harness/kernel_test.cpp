#include "harness/kernel_test.hpp"

#include <barrier>
#include <bit>
#include <cmath>
#include <cstring>
#include <thread>

#include "harness/allocations.hpp"
#include "harness/device_views.hpp"
#include "harness/guarded_view.hpp"

namespace foveal::test {

namespace {

// Unlike Foveal's own pool, it runs three threads however few cores there are.
class EagerExecutor final : public Executor {
 public:
  EagerExecutor() {
    for (int worker = 1; worker < threads(); ++worker) {
      helpers_.emplace_back([this, worker] {
        while (take_part(worker)) {
        }
      });
    }
  }
  ~EagerExecutor() override { take_part(0); }

  int threads() const override { return 3; }
  int64_t grain() const override { return 1; }

  void run(int count, FunctionRef<void(int)> worker) override {
    count_ = count;
    worker_ = &worker;
    take_part(0);
    worker_ = nullptr;
  }

 private:
  // A round without work ends the helpers.
  bool take_part(int worker) {
    barrier_.arrive_and_wait();
    if (worker_ == nullptr) return false;
    if (worker < count_) (*worker_)(worker);
    barrier_.arrive_and_wait();
    return true;
  }

  std::barrier<> barrier_{3};
  int count_ = 0;
  const FunctionRef<void(int)>* worker_ = nullptr;
  std::vector<std::jthread> helpers_;
};

bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.elements() == 0 ||
         std::memcmp(a.clone().raw_data(), b.clone().raw_data(), a.info().bytes()) == 0;
}

std::vector<double> stored_values(const Tensor& tensor) {
  return cast(tensor.to_host().with_quantization({}), {DataType::f64}, "reference")
      .to_vector<double>();
}

struct Attempt {
  std::vector<GuardedView> views;
  std::vector<Tensor> tensors;
  std::vector<Argument> arguments;

  void add(const Tensor& like, bool dense, Random& random) {
    tensors.push_back(like.present() ? views.emplace_back(like.info(), dense, random).tensor()
                                     : like);
    arguments.emplace_back(tensors.back());
  }
};

}  // namespace

std::shared_ptr<Executor> eager_executor() { return std::make_shared<EagerExecutor>(); }

testing::AssertionResult matches(const Tensor& actual, const Tensor& expected,
                                 const Tolerance& tolerance) {
  if (actual.info().dense() != expected.info().dense()) {
    return testing::AssertionFailure()
           << "got " << to_string(actual.info()) << " for " << to_string(expected.info());
  }
  if (same_bytes(actual, expected)) return testing::AssertionSuccess();
  if (actual.type() == DataType::keypoint) {
    return testing::AssertionFailure() << "the key points differ";
  }

  const std::vector<double> given = stored_values(actual);
  const std::vector<double> wanted = stored_values(expected);
  double largest = 0;
  for (const double value : wanted) {
    largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  }
  const double rounding = actual.type() == DataType::f16    ? 0x1p-10
                          : actual.type() == DataType::bf16 ? 0x1p-7
                                                            : 0;
  const bool exact =
      tolerance.absolute == 0 && tolerance.relative == 0 && tolerance.of_largest == 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (given[i] == wanted[i] || (std::isnan(given[i]) && std::isnan(wanted[i]))) continue;
    const double allowed = !is_float(actual.type()) ? tolerance.steps
                           : exact                  ? 0
                                   : tolerance.absolute + tolerance.relative * std::abs(wanted[i]) +
                                         rounding * std::max(std::abs(wanted[i]), 0x1p-14) +
                                         tolerance.of_largest * largest;
    if (!std::isfinite(wanted[i]) || !(std::abs(given[i] - wanted[i]) <= allowed)) {
      return testing::AssertionFailure() << "element " << i << " of " << to_string(actual.info())
                                         << " is " << given[i] << ", not " << wanted[i];
    }
  }
  if (!is_float(actual.type()) && tolerance.steps == 0) {
    return testing::AssertionFailure() << "the low bits differ";
  }
  return testing::AssertionSuccess();
}

std::vector<std::string> vector_sets() {
  std::vector<std::string> names = instruction_sets();
  std::erase_if(names, [](const std::string& name) {
    return name == "amx" || name.find('_') != std::string::npos;
  });
  return names;
}

std::vector<std::string> product_sets() {
  std::vector<std::string> names = instruction_sets();
  if (std::count(names.begin(), names.end(), "avx2") > 0) names.emplace_back("amx_model");
  return names;
}

std::vector<std::string> with_opencl(std::vector<std::string> names) {
  if (FOVEAL_HAS_OPENCL != 0) names.emplace_back("opencl");
  return names;
}

void KernelTest::SetUp() {
  if (GetParam() == "opencl") {
    SKIP_UNLESS(has_opencl(), "an OpenCL device");
    devices_ = {Device("opencl")};
  } else {
    devices_ = {
        Device("cpu", {.threads = 1, .isa = GetParam(), .precision = precision()}),
        Device("cpu", {.isa = GetParam(), .executor = eager_executor(), .precision = precision()})};
  }
}

bool KernelTest::is_left_out(const std::vector<Tensor>& inputs) {
  if (std::getenv("FOVEAL_FEW_CASES") == nullptr) return false;
  const bool is_large = std::any_of(inputs.begin(), inputs.end(),
                                    [](const Tensor& input) { return input.elements() > 1500; });
  // The first, and then ever fewer.
  return is_large || !std::has_single_bit(++small_cases_);
}

void KernelTest::check(const Op& op, const std::vector<Tensor>& inputs,
                       const Tolerance& tolerance) {
  // One failure says enough.
  if (HasFailure() || is_left_out(inputs)) return;
  const std::vector<Tensor> expected = compute(op, inputs, "reference");
  if (GetParam() == "opencl") check_on_device(op, inputs, expected, tolerance);
  for (const bool dense : {true, false}) {
    Attempt in;
    std::string description = std::string(op.name());
    for (const Tensor& input : inputs) {
      in.add(input, dense, random);
      if (input.present()) in.tensors.back().copy_from(input);
      if (in.tensors.size() > 1 && random.flip()) in.arguments.back() = constant(in.tensors.back());
      description +=
          ", " + to_string(input.info()) + " by " + to_string(in.tensors.back().strides());
    }
    SCOPED_TRACE(description);
    const Random for_outputs = random;
    std::vector<Tensor> on_one_thread;
    for (const Device& target : devices_) {
      random = for_outputs;
      Attempt out;
      for (const Tensor& output : expected) out.add(output, dense, random);
      Operator configured(op, in.arguments, target, out.arguments);
      const int64_t before = allocation_count();
      configured.run(in.tensors, out.tensors);
      // An OpenCL driver allocates as it likes.
      ASSERT_TRUE(target.isa().empty() || allocation_count() == before) << "the run allocated";
      for (size_t i = 0; i < expected.size(); ++i) {
        const Tensor& result = out.tensors[i];
        ASSERT_TRUE(matches(result, expected[i], tolerance))
            << configured.kernel_name() << ", output " << i << " by "
            << to_string(result.strides());
        if (on_one_thread.size() == i) on_one_thread.push_back(result.clone());
        ASSERT_TRUE(same_bytes(result, on_one_thread[i]))
            << "the result depends on the thread count";
      }
      for (const GuardedView& view : out.views) {
        ASSERT_TRUE(view.gaps_are_intact()) << "it wrote outside its output";
      }
    }
  }
}

void KernelTest::check_on_device(const Op& op, const std::vector<Tensor>& inputs,
                                 const std::vector<Tensor>& expected, const Tolerance& tolerance) {
  const std::vector<Tensor> on_cpu = compute(op, inputs, Device("cpu", {.threads = 1}));
  const std::vector<Tensor> results = compute_on_views(op, inputs, device(), random);
  for (size_t i = 0; i < expected.size(); ++i) {
    const Tensor& result = results[i];
    ASSERT_TRUE(matches(result, expected[i], tolerance)) << op.name() << " on views, output " << i;
    if (is_float(result.type())) continue;
    ASSERT_TRUE(matches(result, on_cpu[i])) << op.name() << " differs from the CPU, output " << i;
  }
}

void KernelTest::check_known(const Op& op, const std::vector<Tensor>& inputs,
                             const Tensor& expected, const Tolerance& tolerance) {
  for (const Device& target : {device(), Device("reference")}) {
    EXPECT_TRUE(matches(compute(op, inputs, target)[0], expected, tolerance))
        << op.name() << " on " << target.name();
  }
}

}  // namespace foveal::test
