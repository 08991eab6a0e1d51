#include "opencl/transfers.hpp"

#include "core/host_copy.hpp"
#include "opencl/backend.hpp"

namespace foveal::opencl {

namespace {

class Transfers final : public Kernel {
 public:
  Transfers(std::unique_ptr<Kernel> kernel, const Request& request)
      : kernel_(std::move(kernel)),
        kernel_scratch_(reserve<std::byte>(kernel_->scratch_bytes())),
        operands_(reserve<Operand>(std::ssize(request.inputs) + std::ssize(request.outputs))),
        uploads_(plan(request.inputs, request.backend)),
        downloads_(plan(request.outputs, request.backend)) {}

  void run(const RunContext& context) const override {
    // A kernel's arguments and the buffers below are set per run.
    const std::scoped_lock lock(mutex_);
    Operand* inputs = operands_.in(context);
    Operand* outputs =
        std::uninitialized_copy(context.inputs.begin(), context.inputs.end(), inputs);
    std::uninitialized_copy(context.outputs.begin(), context.outputs.end(), outputs);
    for (const Transfer& upload : uploads_) {
      const std::byte* data = context.input(upload.index);
      if (!upload.host.is_dense()) {
        copy_elements(upload.host, data, upload.dense, upload.gathered.in(context));
      }
      upload.memory->write(upload.host.is_dense() ? data : upload.gathered.in(context),
                           upload.dense.bytes());
      inputs[upload.index].memory = upload.memory.get();
    }
    for (const Transfer& download : downloads_) {
      outputs[download.index].memory = download.memory.get();
    }
    checked([&] {
      kernel_->run({{inputs, context.inputs.size()},
                    {outputs, context.outputs.size()},
                    kernel_scratch_.in(context),
                    context.executor});
    });
    for (const Transfer& download : downloads_) {
      std::byte* data = context.output(download.index);
      download.memory->read(download.host.is_dense() ? data : download.gathered.in(context),
                            download.dense.bytes());
      if (!download.host.is_dense()) {
        copy_elements(download.dense, download.gathered.in(context), download.host, data);
      }
    }
  }

 private:
  struct Transfer {
    size_t index;
    TensorInfo host;
    TensorInfo dense;
    std::shared_ptr<DeviceMemory> memory;
    Scratch<std::byte> gathered;
  };

  std::vector<Transfer> plan(const std::vector<Argument>& arguments, Backend& backend) {
    std::vector<Transfer> transfers;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Argument& argument = arguments[i];
      if (!argument.present() || !argument.on_host) continue;
      transfers.push_back({i, argument, argument.dense(), backend.allocate(argument.bytes()),
                           reserve<std::byte>(argument.is_dense() ? 0 : argument.bytes())});
    }
    return transfers;
  }

  std::unique_ptr<Kernel> kernel_;
  Scratch<std::byte> kernel_scratch_;
  Scratch<Operand> operands_;
  std::vector<Transfer> uploads_;
  std::vector<Transfer> downloads_;
  mutable std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Kernel> with_transfers(std::unique_ptr<Kernel> kernel, const Request& request) {
  return std::make_unique<Transfers>(std::move(kernel), request);
}

}  // namespace foveal::opencl
