#pragma once

#include "core/backend.hpp"
#include "cpu/backend.hpp"
#include "cpu/staging.hpp"

namespace foveal::cpu {

inline const CpuBackend& backend_of(const Request& request) {
  return static_cast<const CpuBackend&>(request.backend);
}
inline Isa full_isa_of(const Request& request) { return backend_of(request).isa(); }
inline Isa isa_of(const Request& request) { return base_of(full_isa_of(request)); }
inline int shares_of(const Request& request) { return share_count(request.backend.executor()); }
inline int workers_of(const Request& request) { return worker_count(request.backend.executor()); }

template <class Table>
const Table& kernels_for(const Request& request) {
  return kernels_for<Table>(isa_of(request));
}

// Written by the build, which finds each function of the layer that gives such a list.
Implementations all_families();

}  // namespace foveal::cpu
