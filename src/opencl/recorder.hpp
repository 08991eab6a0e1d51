#pragma once

// An OpenCL operator is a list of launches, recorded once when it is configured. Its implementation
// is thus a plain function of arrays, and may call on engines such as copy() and contract(). A run
// only binds the operands' buffers and enqueues.

#include <functional>

#include "foveal/ops/elementwise.hpp"
#include "opencl/array.hpp"
#include "opencl/backend.hpp"

namespace foveal::opencl {

// A kernel of kernels/<file>.cl.
struct Function {
  std::string_view file;
  const char* name;
  std::string defines = {};
  // 0 for the recorder's.
  int64_t group_size = 0;
  // The largest number that it computes with, where the arrays' sizes do not tell.
  int64_t reach = 0;
};

// Stands for a kernel's FAULT_LOG arguments.
struct LogFaults {};

// Compiles a kernel for one float type, if all these arrays that are present have it. Kernels
// otherwise look at the types as they run, which keeps the programs few.
std::string one_type_define(std::initializer_list<DataType> types);

// The same for a kernel that needs to know its one float type, which may also be bf16.
std::string float_type_define(DataType type);

// Compiles a kernel to compute in what holds all of a type's values.
std::string number_define(const TensorInfo& info);

// What a kernel needs to apply this function.
std::string function_define(const Activation& activation);

class Recorder {
 public:
  using HostWork =
      std::function<void(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs)>;

  Recorder(Request& request, int64_t group_size);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  const Request& request() const { return request_; }
  OpenClBackend& backend() const { return backend_; }
  // A power of two. Kernels know it as GROUP_SIZE.
  int64_t group_size() const { return group_size_; }

  // Operands on the host are moved to the device and back, and constants are moved once.
  Array input(size_t index);
  Array output(size_t index = 0);
  // It holds nothing from one run to the next.
  Array temporary(const TensorInfo& info);
  Array constant(const Tensor& values);
  template <class T>
  Array table(const std::vector<T>& values) {
    return constant(Tensor::view(values.data(), {std::ssize(values)}));
  }
  // The same for structs that have twins in kernels/.
  template <class T>
  Array records(const std::vector<T>& values) {
    static_assert(sizeof(T) % sizeof(int32_t) == 0);
    return constant(Tensor::view(reinterpret_cast<const int32_t*>(values.data()),
                                 {std::ssize(values) * int64_t{sizeof(T) / sizeof(int32_t)}}));
  }
  // What `make(source, result)` records is run now if the input is a constant, and otherwise in
  // each run. Nodes share the results of one `key`.
  Array derived(size_t index, const std::string& key, const TensorInfo& info,
                FunctionRef<void(const Array&, const Array&)> make);
  // Runs what `work` records at once, and not in later runs.
  void now(FunctionRef<void()> work);
  // The same many times, for the time of one in seconds.
  double time(FunctionRef<void()> work);

  // The range is rounded up to whole work groups, so kernels check their own bounds.
  template <class... Args>
  void launch(const Function& function, int64_t work_items, const Args&... arguments) {
    Launch launch{.reach = std::max(function.reach, work_items)};
    launch.values.reserve((size_t{!std::is_same_v<Args, Array>} + ... + 0));
    launch.arrays.reserve((size_t{std::is_same_v<Args, Array>} + ... + 0));
    launch.held.reserve(sizeof...(Args));
    (launch.add(arguments), ...);
    add_launch(function, work_items, std::move(launch));
  }
  // Runs another kernel of this device.
  void call(std::shared_ptr<const Kernel> kernel, const std::vector<Array>& inputs,
            const std::vector<Array>& outputs);
  // Waits, copies dense arrays to the host, works on them there, and copies the outputs back.
  // If there is an i64 `rows`, the inputs are cut to so many.
  void on_host(const std::vector<Array>& inputs, const std::vector<Array>& outputs, HostWork work,
               const Array& rows = {});
  // For what has to be recorded last.
  void afterwards(std::function<void()> work) { afterwards_.push_back(std::move(work)); }

  std::unique_ptr<Kernel> finish();

 private:
  using Step = std::function<void(const RunContext&)>;
  class Recording;

  struct Launch {
    // Arguments that are the same in every run, by position.
    std::vector<std::pair<cl_uint, std::string>> values = {};
    std::vector<std::pair<cl_uint, Array>> arrays = {};
    std::vector<std::shared_ptr<DeviceMemory>> held = {};
    std::optional<cl_uint> fault_log = {};
    cl_uint count = 0;
    int64_t reach = 0;

    template <class T>
    void add(const T& value) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is passed by value.
      constexpr size_t size = sizeof(T);
      static_assert(std::is_trivially_copyable_v<T> && size >= 4 && !std::is_same_v<T, double>);
      values.emplace_back(count++, std::string(reinterpret_cast<const char*>(&value), size));
    }
    void add(bool value) { add(cl_int{value}); }
    void add(const Array& array);
    void add(const Plain& plain);
    void add(LogFaults /*tag*/);
  };

  void add_launch(const Function& function, int64_t work_items, Launch launch);
  std::shared_ptr<DeviceMemory> created_on_device(
      size_t input, const std::string& key, int64_t bytes,
      FunctionRef<std::shared_ptr<DeviceMemory>()> make);
  Array own_array(const TensorInfo& info);
  std::vector<Step> steps_of(FunctionRef<void()> work);
  void run_now(const std::vector<Step>& steps);

  Request& request_;
  OpenClBackend& backend_;
  int64_t group_size_;
  std::unique_ptr<Recording> recording_;
  std::vector<Step> steps_;
  std::vector<std::function<void()>> afterwards_;
  std::map<size_t, Array> operands_;
  size_t temporaries_ = 0;
  bool logs_faults_ = false;
};

// Records with the largest work groups that the device allows for every kernel that `work`
// launches.
std::unique_ptr<Kernel> record(Request& request, FunctionRef<void(Recorder&)> work);

// Lists a function `void(Recorder&, const Options&)` as an implementation.
template <OpOptions Options, void (*Record)(Recorder&, const Options&)>
Implementation recorded(std::string_view name, bool (*accepts)(const Request&) = nullptr) {
  return {Options::name, name, accepts, [](Request& request) {
            return record(
                request, [&](Recorder& recorder) { Record(recorder, request.options<Options>()); });
          }};
}

// Whether the device can compute in all the request's types.
bool has_precision(const Request& request);

}  // namespace foveal::opencl
