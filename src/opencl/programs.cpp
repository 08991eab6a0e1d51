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

cl::Program Programs::get(std::string_view file, const std::string& options) {
  const std::scoped_lock lock(mutex_);
  cl::Program& program = built_[fmt::format("{} {}", file, options)];
  if (program() == nullptr) program = build(file, options);
  return program;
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
