#include "opencl/faults.hpp"

#include "ops/movement.hpp"
#include "ops/recurrent.hpp"
#include "ops/roi_align.hpp"

namespace foveal::opencl {

namespace {

// In the words of the host's own checks.
void raise(const FaultRecord& fault) {
  using enum FaultRecord::Kind;
  switch (fault.kind) {
    case index: ops::refuse_index(fault.place, fault.limit);
    case roi_batch: ops::refuse_roi_image(fault.place, fault.value, fault.limit);
    case roi_coordinate: ops::refuse_roi_coordinate(fault.place, fault.value);
    case length: return void(ops::checked_length(fault.place, fault.limit));
    case matrix_entry: return expect(false, "matrix", "finite numbers", fault.value);
    case singular_matrix:
      return expect(false, "matrix", "one that has an inverse", "a singular one");
    case none: return;
  }
}

}  // namespace

void clear_log(DeviceMemory& log) {
  const std::array<std::byte, sizeof(FaultRecord)> zeros{};
  log.write(zeros.data(), zeros.size(), 0);
}

std::optional<Fault> take_from_log(DeviceMemory& log) {
  FaultRecord record{};
  log.read(reinterpret_cast<std::byte*>(&record), sizeof record, 0);
  try {
    raise(record);
    return std::nullopt;
  } catch (const Error& error) {
    clear_log(log);
    return Fault{record.step, error};
  }
}

}  // namespace foveal::opencl
