#include "opencl/programs.hpp"

#include "core/errors.hpp"

namespace foveal::opencl {

namespace {

// The driver cannot see embedded files, so each #include is replaced here.
std::string expanded_source(std::string_view file) {
  constexpr std::string_view directive = "#include \"";
  std::string_view rest = kernel_source(file);
  std::string text;
  for (size_t at = 0; (at = rest.find(directive)) != std::string_view::npos;) {
    const size_t name = at + directive.size();
    text += rest.substr(0, at);
    text += expanded_source(rest.substr(name, rest.find('.', name) - name));
    rest.remove_prefix(rest.find('\n', name));
  }
  return text += rest;
}

}  // namespace

Programs::Programs(const cl::CommandQueue& queue, std::string identity,
                   std::filesystem::path cache_folder)
    : context_(queue.getInfo<CL_QUEUE_CONTEXT>()),
      devices_{queue.getInfo<CL_QUEUE_DEVICE>()},
      identity_(std::move(identity)),
      cache_(std::move(cache_folder)) {}

std::shared_ptr<KernelObject> Programs::lend(std::string_view file, const std::string& options,
                                             const char* function) {
  const std::scoped_lock lock(mutex_);
  Built& built = built_[std::string(file) + options];
  if (built.program() == nullptr) built.program = build(file, options);
  std::shared_ptr<Idle>& idle = built.by_function[function];
  if (!idle) idle = std::make_shared<Idle>();
  const auto take_back = [idle](KernelObject* lent) {
    const std::unique_ptr<KernelObject> owned(lent);
    const std::scoped_lock idle_lock(idle->mutex);
    idle->kernels.push_back(std::move(*owned));
  };
  std::unique_ptr<KernelObject> object;
  if (const std::scoped_lock idle_lock(idle->mutex); !idle->kernels.empty()) {
    object = std::make_unique<KernelObject>(std::move(idle->kernels.back()));
    idle->kernels.pop_back();
  }
  if (!object) {
    const cl::Kernel kernel(built.program, function);
    object = std::make_unique<KernelObject>(KernelObject{
        kernel,
        static_cast<int64_t>(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(devices_[0])),
        static_cast<int64_t>(kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(devices_[0]))});
  }
  return {object.release(), take_back};
}

cl::Program Programs::build(std::string_view file, const std::string& options) const {
  const std::string source = expanded_source("common") + expanded_source(file);
  const std::string key = fmt::format("{}\n{}\n{}", identity_, options, source);
  if (const std::optional<std::string> binary = cache_.find(key)) {
    try {
      cl::Program program(context_, devices_, {{binary->begin(), binary->end()}});
      program.build(devices_, options.c_str());
      return program;
    } catch (const cl::Error&) {
      // A driver may refuse what it once made. The source still serves.
    }
  }
  cl::Program program(context_, source);
  try {
    program.build(devices_, options.c_str());
  } catch (const cl::BuildError&) {
    fail(ErrorKind::device, "OpenCL: {}.cl did not build on {}:\n{}", file,
         devices_[0].getInfo<CL_DEVICE_NAME>(),
         program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(devices_[0]));
  }
  if (!cache_.is_enabled()) return program;
  // A context may have other devices, whose binaries are empty.
  for (const std::vector<unsigned char>& binary : program.getInfo<CL_PROGRAM_BINARIES>()) {
    if (!binary.empty()) {
      cache_.store(key, {reinterpret_cast<const char*>(binary.data()), binary.size()});
    }
  }
  return program;
}

}  // namespace foveal::opencl
