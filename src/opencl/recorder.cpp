#include "opencl/recorder.hpp"

#include <bit>
#include <chrono>

#include "core/host_copy.hpp"
#include "ops/key.hpp"

namespace foveal::opencl {

namespace {

constexpr int64_t max_group_size = 256;
// Below this, 32-bit indices have room for a few sums.
constexpr int64_t max_short_reach = INT32_MAX / 4;

struct GroupTooLarge {
  std::string function;
  // The largest that its registers allow.
  int64_t allowed;
};

// As in kernels/common.cl.
struct View {
  int64_t offset;
  int32_t type;
  float scale;
  float zero_point;
  int32_t unused = 0;
  std::array<int64_t, 5> sizes{1, 1, 1, 1, 1};
  std::array<int64_t, 5> strides{};

  explicit View(const Array& array)
      : offset(array.offset),
        type(static_cast<int32_t>(array.type)),
        scale(array.quantization.scale()),
        zero_point(static_cast<float>(array.quantization.zero_point())) {
    for (int axis = 0; axis < std::min(array.rank(), 5); ++axis) {
      sizes[axis] = array.shape[axis];
      strides[axis] = array.shape[axis] == 1 ? 0 : array.strides[axis];
    }
  }
};

const Operand& operand_of(const RunContext& context, size_t index) {
  return index < context.inputs.size() ? context.inputs[index]
                                       : context.outputs[index - context.inputs.size()];
}

Operand locate(const Array& array, const RunContext& context) {
  if (array.operand < 0) return {nullptr, array.memory.get(), array.offset};
  return operand_of(context, array.operand).advanced(array.offset);
}

void bind(cl::Kernel& kernel, cl_uint position, const DeviceMemory* memory) {
  cl_mem buffer = buffer_of(memory);
  kernel.setArg(position, sizeof(cl_mem), &buffer);
}

void bind(cl::Kernel& kernel, cl_uint position, const Operand& place, View view) {
  view.offset = place.offset;
  bind(kernel, position, place.memory);
  kernel.setArg(position + 1, sizeof view, &view);
}

}  // namespace

class Recorder::Recording final : public Kernel {
 public:
  explicit Recording(OpenClBackend& owner) : backend(owner) {}

  void run(const RunContext& given) const override {
    const std::scoped_lock lock(backend.queue_mutex());
    RunContext context = given;
    // Without a caller who keeps a log, it has to wait and look itself.
    const bool waits = has_log && given.faults.memory == nullptr;
    if (waits) context.faults.memory = &backend.shared_fault_log();
    checked([&] {
      for (const Step& step : steps) step(context);
    });
    if (const std::optional<Fault> fault =
            waits ? backend.take_fault(*context.faults.memory) : std::nullopt) {
      throw Error(fault->error);
    }
    for (const Step& step : downloads) step(context);
  }

  bool logs_faults() const override { return has_log; }

  OpenClBackend& backend;
  std::vector<Step> steps;
  std::vector<Step> downloads;
  bool has_log = false;
};

Recorder::Recorder(Request& request, int64_t group_size)
    : request_(request),
      backend_(backend_of(request)),
      group_size_(group_size),
      recording_(std::make_unique<Recording>(backend_)) {}

Recorder::~Recorder() = default;

Array Recorder::own_array(const TensorInfo& info) {
  const Extent extent = extent_of(info);
  return {info, backend_.allocate(extent.end - extent.begin), -1, -extent.begin};
}

Array Recorder::temporary(const TensorInfo& info) {
  return {info, backend_.memory().scratch(temporaries_++, extent_of(info).end)};
}

Array Recorder::constant(const Tensor& values) {
  const TensorInfo packed = packed_in_order(values.info(), memory_order(values.info()));
  Tensor source = values;
  if (values.info() != packed) (source = Tensor(packed)).copy_from(values);
  if (packed.bytes() <= max_table_bytes) {
    return {packed, backend_.memory().upload_table(
                        {source.raw_data(), static_cast<size_t>(packed.bytes())})};
  }
  Array array = own_array(packed);
  array.memory->write(source.raw_data(), packed.bytes(), 0);
  return array;
}

Array Recorder::input(size_t index) {
  if (index >= request_.inputs.size() || !request_.inputs[index].present()) return {};
  const Argument& given = request_.inputs[index];
  if (!given.on_host) return {given, nullptr, static_cast<int>(index)};
  Array& array = operands_[index];
  if (array.present()) return array;
  const TensorInfo packed = packed_in_order(given, memory_order(given));
  if (given.constant.present()) {
    const auto upload = [&] { return constant(given.constant).memory; };
    return array = {packed, created_on_device(index, {}, packed.bytes(), upload)};
  }
  array = own_array(packed);
  const bool has_gaps = packed != given;
  steps_.emplace_back([=, host = TensorInfo(given), memory = array.memory,
                       gathered = recording_->reserve<std::byte>(has_gaps ? packed.bytes() : 0)](
                          const RunContext& context) {
    if (has_gaps) copy_elements(host, context.input(index), packed, gathered.in(context));
    memory->write(has_gaps ? gathered.in(context) : context.input(index), packed.bytes(), 0);
  });
  return array;
}

Array Recorder::output(size_t index) {
  if (index >= request_.outputs.size()) return {};
  const Argument& given = request_.outputs[index];
  const size_t operand = request_.inputs.size() + index;
  if (!given.on_host) return {given, nullptr, static_cast<int>(operand)};
  Array& array = operands_[operand];
  if (array.present()) return array;
  const TensorInfo packed = packed_in_order(given, memory_order(given));
  array = own_array(packed);
  const bool has_gaps = packed != given;
  recording_->downloads.emplace_back(
      [=, host = TensorInfo(given), memory = array.memory,
       gathered = recording_->reserve<std::byte>(has_gaps ? packed.bytes() : 0)](
          const RunContext& context) {
        memory->read(has_gaps ? gathered.in(context) : context.output(index), packed.bytes(), 0);
        if (has_gaps) copy_elements(packed, gathered.in(context), host, context.output(index));
      });
  return array;
}

Array Recorder::derived(size_t index, const std::string& key, const TensorInfo& info,
                        FunctionRef<void(const Array&, const Array&)> make) {
  const Tensor& source = request_.inputs[index].constant;
  if (!source.present()) {
    const Array given = input(index);
    Array result = temporary(info);
    make(given, result);
    return result;
  }
  const auto make_now = [&] {
    const Array result = own_array(info);
    now([&] { make(constant(source), result); });
    return result.memory;
  };
  return {info,
          created_on_device(index, ops::Key(info, key).bytes(), extent_of(info).end, make_now)};
}

std::shared_ptr<DeviceMemory> Recorder::created_on_device(
    size_t input, const std::string& key, int64_t bytes,
    FunctionRef<std::shared_ptr<DeviceMemory>()> make) {
  return request_.created({"buffer", {static_cast<int64_t>(input)}, key}, [&] {
    return request_.weights.get_on_device(request_.inputs[input].constant, key, bytes, make);
  });
}

std::vector<Recorder::Step> Recorder::steps_of(FunctionRef<void()> work) {
  std::vector<Step> earlier = std::exchange(steps_, {});
  work();
  return std::exchange(steps_, std::move(earlier));
}

void Recorder::run_now(const std::vector<Step>& steps) {
  const std::scoped_lock lock(backend_.queue_mutex());
  for (const Step& step : steps) step({{}, {}, {}, backend_.executor()});
}

void Recorder::now(FunctionRef<void()> work) { run_now(steps_of(work)); }

double Recorder::time(FunctionRef<void()> work) {
  const std::vector<Step> steps = steps_of(work);
  const auto mean_of = [&](int runs) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < runs; ++i) run_now(steps);
    backend_.finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
  };
  mean_of(1);
  // Bursts of about half a millisecond hide the cost of waiting.
  const int runs = static_cast<int>(std::clamp(5e-4 / mean_of(1), 1.0, 32.0));
  return std::min({mean_of(runs), mean_of(runs), mean_of(runs)});
}

void Recorder::Launch::add(const Array& array) {
  arrays.emplace_back(count, array);
  count += 2;
  reach = std::max(reach, array.reach());
}

void Recorder::Launch::add(const Plain& plain) {
  held.push_back(plain.array.memory);
  add(buffer_of(plain.array.memory.get()));
  if (plain.array.present()) reach = std::max(reach, plain.array.elements());
}

void Recorder::Launch::add(LogFaults /*tag*/) {
  fault_log = count;
  count += 2;
}

void Recorder::add_launch(const Function& function, int64_t work_items, Launch launch) {
  if (work_items == 0) return;
  const int64_t group = function.group_size > 0 ? function.group_size : group_size_;
  const std::shared_ptr<KernelObject> object = backend_.kernel(
      function.file,
      fmt::format(" -DGROUP_SIZE={}{}{}", group,
                  launch.reach > max_short_reach ? " -DLONG_INDEX" : "", function.defines),
      function.name);
  cl::Kernel& kernel = object->kernel;
  if (group > object->max_group_size || object->local_memory > backend_.limits().local_memory) {
    throw GroupTooLarge{function.name, object->max_group_size};
  }
  for (const auto& [position, bytes] : launch.values) {
    kernel.setArg(position, bytes.size(), bytes.data());
  }
  struct Bound {
    cl_uint position;
    int operand;
    View view;
  };
  std::vector<Bound> bound;
  bound.reserve(launch.arrays.size());
  for (const auto& [position, array] : launch.arrays) {
    if (array.operand >= 0) {
      bound.push_back({position, array.operand, View(array)});
    } else {
      bind(kernel, position, {nullptr, array.memory.get(), array.offset}, View(array));
      launch.held.push_back(array.memory);
    }
  }
  logs_faults_ = logs_faults_ || launch.fault_log;
  steps_.emplace_back([&backend = backend_, object, &kernel, bound = std::move(bound),
                       held = std::move(launch.held), log = launch.fault_log, work_items,
                       group](const RunContext& context) {
    for (const Bound& array : bound) {
      bind(kernel, array.position, operand_of(context, array.operand).advanced(array.view.offset),
           array.view);
    }
    if (log) {
      bind(kernel, *log, context.faults.memory);
      kernel.setArg(*log + 1, context.faults.step);
    }
    backend.enqueue(kernel, work_items, group);
  });
}

void Recorder::call(std::shared_ptr<const Kernel> kernel, const std::vector<Array>& inputs,
                    const std::vector<Array>& outputs) {
  logs_faults_ = logs_faults_ || kernel->logs_faults();
  const auto scratch = recording_->reserve<std::byte>(kernel->scratch_bytes());
  steps_.emplace_back([=, kernel = std::move(kernel),
                       operands = recording_->reserve<Operand>(
                           std::ssize(inputs) + std::ssize(outputs))](const RunContext& context) {
    const auto place = [&](const Array& array) { return locate(array, context); };
    Operand* first = operands.in(context);
    Operand* middle = std::transform(inputs.begin(), inputs.end(), first, place);
    Operand* end = std::transform(outputs.begin(), outputs.end(), middle, place);
    kernel->run({{first, middle},
                 {middle, end},
                 kernel->scratch_at(scratch.in(context)),
                 context.executor,
                 context.faults});
  });
}

void Recorder::on_host(const std::vector<Array>& inputs, const std::vector<Array>& outputs,
                       HostWork work, const Array& rows) {
  steps_.emplace_back([=, work = std::move(work)](const RunContext& context) {
    const auto download = [&](const Array& array) {
      if (!array.present()) return Tensor();
      Tensor copy(array);
      const Operand place = locate(array, context);
      place.memory->read(copy.raw_data(), array.bytes(), place.offset);
      return copy;
    };
    std::vector<Tensor> given;
    std::vector<Tensor> results;
    for (const Array& input : inputs) {
      given.push_back(
          download(rows.present() ? input.sliced(0, 0, *download(rows).data<int64_t>()) : input));
    }
    for (const Array& output : outputs) results.push_back(Tensor::zeros(output));
    work(given, results);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Operand place = locate(outputs[i], context);
      place.memory->write(results[i].raw_data(), outputs[i].bytes(), place.offset);
    }
  });
}

std::unique_ptr<Kernel> Recorder::finish() {
  for (; !afterwards_.empty(); afterwards_.pop_back()) afterwards_.back()();
  recording_->steps = std::move(steps_);
  recording_->has_log = logs_faults_;
  for (size_t i = 0; i < request_.inputs.size(); ++i) {
    if (request_.inputs[i].constant.present()) request_.consume(i);
  }
  return std::move(recording_);
}

std::unique_ptr<Kernel> record(Request& request, FunctionRef<void(Recorder&)> work) {
  const OpenClLimits& limits = backend_of(request).limits();
  // Only a compiled kernel tells how large a group its registers and local memory allow.
  for (auto group = static_cast<int64_t>(
           std::bit_floor<uint64_t>(std::min(limits.work_group, max_group_size)));
       ; group /= 2) {
    try {
      return checked([&] {
        Recorder recorder(request, group);
        work(recorder);
        return recorder.finish();
      });
    } catch (const GroupTooLarge& large) {
      // Each try compiles the kernels again.
      while (group > 2 && group / 2 > large.allowed) group /= 2;
      if (group > 1) continue;
      fail(ErrorKind::device,
           "OpenCL: the kernel {} does not fit in work groups of {} with {} bytes of local memory",
           large.function, limits.work_group, limits.local_memory);
    }
  }
}

std::string one_type_define(std::initializer_list<DataType> types) {
  const DataType first = *types.begin();
  const bool same = std::all_of(types.begin(), types.end(), [&](DataType type) {
    return type == first || type == DataType::none;
  });
  return same && first == DataType::f32   ? " -DONLY_TYPE=F32"
         : same && first == DataType::f16 ? " -DONLY_TYPE=F16"
                                          : "";
}

std::string float_type_define(DataType type) {
  return type == DataType::bf16 ? " -DONLY_TYPE=BF16" : one_type_define({type});
}

std::string number_define(const TensorInfo& info) {
  return info.type == DataType::f64 ? " -DDOUBLES" : is_float(info.type) ? "" : " -DINTEGERS";
}

std::string function_define(const Activation& activation) {
  return activation.kind > UnaryKind::linear ? " -DALL_FUNCTIONS" : "";
}

bool has_precision(const Request& request) {
  const auto is_double = [](const Argument& argument) { return argument.type == DataType::f64; };
  return backend_of(request).limits().doubles ||
         (std::none_of(request.inputs.begin(), request.inputs.end(), is_double) &&
          std::none_of(request.outputs.begin(), request.outputs.end(), is_double));
}

}  // namespace foveal::opencl
