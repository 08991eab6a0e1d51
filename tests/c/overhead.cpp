// Times the smallest calls through C beside the same through C++. docs/c.md quotes it.

#include <foveal/foveal.h>

#include <chrono>
#include <cstdio>
#include <foveal/foveal.hpp>

extern "C" {
#include "onnx_files.h"
}

namespace {

void check(foveal_status status) {
  if (status != FOVEAL_OK) throw std::runtime_error(foveal_error_message());
}

template <class Call>
double nanoseconds_of(const Call& call) {
  constexpr int calls = 1000;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         calls;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

template <class Cpp, class C>
void compare(const char* name, const Cpp& through_cpp, const C& through_c) {
  std::vector<double> cpp_times;
  std::vector<double> c_times;
  for (int round = 0; round < 301; ++round) {
    cpp_times.push_back(nanoseconds_of(through_cpp));
    c_times.push_back(nanoseconds_of([&] { check(through_c()); }));
  }
  std::printf("%-12s C++ %5.0f ns, C %5.0f ns, %.2fx\n", name, median(cpp_times), median(c_times),
              median(c_times) / median(cpp_times));
}

}  // namespace

int main() {
  using namespace foveal;
  const Device cpu("cpu", {.threads = 1});
  const Shape shape = {8, 2};
  const std::vector x = {Tensor::zeros({DataType::f32, shape})};
  const std::vector y = {Tensor::zeros({DataType::f32, shape})};
  foveal_device* c_cpu = nullptr;
  foveal_tensor* c_x = nullptr;
  foveal_tensor* c_y = nullptr;
  check(foveal_device_create("cpu", 1, FOVEAL_PRECISION_FULL, &c_cpu));
  check(foveal_tensor_create(FOVEAL_F32, shape.begin(), shape.size(), &c_x));
  check(foveal_tensor_create(FOVEAL_F32, shape.begin(), shape.size(), &c_y));

  const Op op = Binary{};
  const std::vector twice = {x[0], x[0]};
  Operator add(op, {x[0], x[0]}, cpu);
  const std::array c_twice = {c_x, c_x};
  foveal_op* c_op = nullptr;
  foveal_operator* c_add = nullptr;
  check(foveal_op_create("binary", &c_op));
  check(foveal_operator_create(c_op, c_cpu, c_twice.data(), 2, 0, nullptr, 0, &c_add));
  compare(
      "operator", [&] { add.run(twice, y); },
      [&] { return foveal_operator_run(c_add, c_twice.data(), 2, &c_y, 1); });
  compare(
      "compute_into", [&] { compute_into(op, twice, y, cpu); },
      [&] { return foveal_compute_into(c_op, c_cpu, c_twice.data(), 2, &c_y, 1); });

  const onnx_message file = onnx_accumulator();
  const Model model(std::as_bytes(std::span(file.bytes, file.size)), cpu);
  const NamedTensors inputs = {{"x", x[0]}, {"total", x[0]}};
  const RunOptions options = {.out = {{"sum", y[0]}}};
  foveal_model* c_model = nullptr;
  foveal_request* request = nullptr;
  check(foveal_model_load_bytes(file.bytes, file.size, c_cpu, nullptr, &c_model));
  check(foveal_request_create(c_model, &request));
  check(foveal_request_set_input(request, "x", c_x));
  check(foveal_request_set_input(request, "total", c_x));
  check(foveal_request_set_output(request, "sum", c_y));
  compare(
      "model", [&] { model.run(inputs, options); }, [&] { return foveal_request_run(request); });

  foveal_request_free(request);
  foveal_model_free(c_model);
  foveal_operator_free(c_add);
  foveal_op_free(c_op);
  foveal_tensor_free(c_y);
  foveal_tensor_free(c_x);
  foveal_device_free(c_cpu);
}
