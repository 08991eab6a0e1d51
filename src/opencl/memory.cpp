#include "opencl/memory.hpp"

#include <bit>

#include "opencl/backend.hpp"

namespace foveal::opencl {

namespace {

constexpr size_t max_idle_buffers = 256;
// Idle buffers take at most one part in so many of the device's memory.
constexpr int64_t idle_share = 32;

}  // namespace

class Memory::Buffer final : public DeviceMemory {
 public:
  // An application's buffer has no size here, and is not kept.
  Buffer(std::shared_ptr<Memory> owner, cl::Buffer buffer, int64_t bytes)
      : owner_(std::move(owner)), buffer_(std::move(buffer)), bytes_(bytes) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() override {
    if (written_() != nullptr) clWaitForEvents(1, &written_());
    if (bytes_ > 0) owner_->take_back(std::move(buffer_), bytes_);
  }

  void* handle() const override { return buffer_(); }
  bool belongs_to(const Backend& backend) const override {
    const auto* own = dynamic_cast<const OpenClBackend*>(&backend);
    return own != nullptr && &own->memory() == owner_.get();
  }

  void read(std::byte* destination, int64_t bytes, int64_t offset) const override {
    if (bytes == 0) return;
    checked(
        [&] { owner_->queue_.enqueueReadBuffer(buffer_, CL_TRUE, offset, bytes, destination); });
  }
  void write(const std::byte* source, int64_t bytes, int64_t offset) override {
    if (bytes == 0) return;
    checked([&] { owner_->queue_.enqueueWriteBuffer(buffer_, CL_TRUE, offset, bytes, source); });
  }

  void write_later(std::span<const std::byte> bytes) {
    pending_.assign(bytes.begin(), bytes.end());
    checked([&] {
      owner_->queue_.enqueueWriteBuffer(buffer_, CL_FALSE, 0, pending_.size(), pending_.data(),
                                        nullptr, &written_);
    });
  }

 private:
  // The driver may read these until the event.
  std::vector<std::byte> pending_;
  cl::Event written_;
  std::shared_ptr<Memory> owner_;
  cl::Buffer buffer_;
  int64_t bytes_;
};

Memory::Memory(cl::CommandQueue queue, const OpenClLimits& limits)
    : queue_(std::move(queue)), context_(queue_.getInfo<CL_QUEUE_CONTEXT>()), limits_(limits) {}

std::shared_ptr<DeviceMemory> Memory::allocate(int64_t bytes) {
  bytes = std::max<int64_t>(bytes, 1);
  if (bytes > limits_.allocation) {
    fail(ErrorKind::device,
         "OpenCL: the device allows buffers of {} bytes, but one of {} is needed",
         limits_.allocation, bytes);
  }
  const std::scoped_lock lock(mutex_);
  // Most drivers would fail later, at the buffer's first use.
  if (bytes > limits_.memory - used_bytes_) {
    fail(ErrorKind::device,
         "OpenCL: out of memory: {} of the device's {} bytes are in use, and {} more are needed",
         used_bytes_, limits_.memory, bytes);
  }
  cl::Buffer buffer;
  const auto found = std::find_if(idle_.begin(), idle_.end(),
                                  [&](const Idle& idle) { return idle.bytes == bytes; });
  if (found != idle_.end()) {
    buffer = std::move(found->buffer);
    idle_.erase(found);
    idle_bytes_ -= bytes;
  } else {
    trim(limits_.memory - used_bytes_ - bytes);
    buffer = checked([&] { return cl::Buffer(context_, CL_MEM_READ_WRITE, bytes); });
  }
  auto lent = std::make_shared<Buffer>(shared_from_this(), std::move(buffer), bytes);
  used_bytes_ += bytes;
  return lent;
}

std::shared_ptr<DeviceMemory> Memory::upload_table(std::span<const std::byte> bytes) {
  // Few sizes, so that a new shape finds idle buffers.
  std::shared_ptr<DeviceMemory> memory =
      allocate(std::min(static_cast<int64_t>(std::bit_ceil(bytes.size())),
                        std::max(limits_.allocation, std::ssize(bytes))));
  if (!bytes.empty()) static_cast<Buffer&>(*memory).write_later(bytes);
  return memory;
}

std::shared_ptr<DeviceMemory> Memory::adopt(const cl::Buffer& buffer) {
  if (buffer.getInfo<CL_MEM_CONTEXT>()() != context_()) {
    invalid("buffer: it belongs to another context than the device's");
  }
  return std::make_shared<Buffer>(shared_from_this(), buffer, 0);
}

std::shared_ptr<DeviceMemory> Memory::scratch(size_t slot, int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  scratch_.resize(std::max(scratch_.size(), slot + 1));
  std::shared_ptr<DeviceMemory> memory = scratch_[slot].memory.lock();
  if (!memory || scratch_[slot].bytes < bytes) {
    memory = allocate(bytes);
    scratch_[slot] = {memory, bytes};
  }
  return memory;
}

void Memory::take_back(cl::Buffer buffer, int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  used_bytes_ -= bytes;
  idle_bytes_ += bytes;
  idle_.push_front({std::move(buffer), bytes});
  trim(limits_.memory / idle_share);
}

void Memory::trim(int64_t kept_bytes) {
  for (; idle_bytes_ > kept_bytes || idle_.size() > max_idle_buffers; idle_.pop_back()) {
    idle_bytes_ -= idle_.back().bytes;
  }
}

}  // namespace foveal::opencl
