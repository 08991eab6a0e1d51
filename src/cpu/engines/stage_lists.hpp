#pragma once

#include "cpu/kernels/quantized.hpp"

namespace foveal::cpu {

// An output stage as its kernel takes it.
class StageLists {
 public:
  StageLists(OutputStage op, int64_t columns) : op_(std::move(op)) {
    const auto per_column = [&](auto& list) {
      list.resize(columns + 64, list.empty() ? 0 : list[0]);
    };
    per_column(op_.multipliers);
    per_column(op_.shifts);
    per_column(op_.scales);
  }

  StageColumns columns() const {
    return {op_.kind,          op_.multipliers.data(),
            op_.shifts.data(), op_.scales.data(),
            op_.offset,        op_.low,
            op_.high,          op_.type};
  }

 private:
  OutputStage op_;
};

}  // namespace foveal::cpu
