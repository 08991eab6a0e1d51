#pragma once

#include "core/backend.hpp"
#include "cpu/backend.hpp"
#include "cpu/staging.hpp"

namespace foveal::cpu {

inline Isa full_isa_of(const Request& request) {
  return static_cast<const CpuBackend&>(request.backend).isa();
}
inline Isa isa_of(const Request& request) { return base_of(full_isa_of(request)); }
inline int shares_of(const Request& request) { return share_count(request.backend.executor()); }
inline int workers_of(const Request& request) { return worker_count(request.backend.executor()); }

template <class Table>
const Table& kernels_for(const Request& request) {
  return kernels_for<Table>(isa_of(request));
}

Implementations byte_convolution_implementations();
Implementations byte_depthwise_implementations();
Implementations byte_matmul_implementations();
Implementations byte_pooling_implementations();
Implementations byte_softmax_implementations();
Implementations cast_implementations();
Implementations convolution_chain_implementations();
Implementations convolution_implementations();
Implementations deconvolution_implementations();
Implementations depthwise_implementations();
Implementations detection_implementations();
Implementations elementwise_implementations();
Implementations fourier_implementations();
Implementations half_product_implementations();
Implementations indexing_implementations();
Implementations integer_elementwise_implementations();
Implementations keypoint_implementations();
Implementations matmul_implementations();
Implementations movement_implementations();
Implementations nms_implementations();
Implementations normalization_implementations();
Implementations pad_implementations();
Implementations pooling_implementations();
Implementations prior_box_implementations();
Implementations recurrent_implementations();
Implementations reduction_implementations();
Implementations resize_implementations();
Implementations roi_align_implementations();
Implementations roi_pool_implementations();
Implementations selection_implementations();
Implementations softmax_implementations();
Implementations vision_implementations();
Implementations winograd_implementations();

}  // namespace foveal::cpu
