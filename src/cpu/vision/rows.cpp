#include "cpu/vision/rows.hpp"

namespace foveal::cpu {

void want_rows(Argument& argument) {
  if (!argument.present() || argument.rank() == 0) return;
  TensorInfo wanted = argument.dense();
  if (argument.rank() == 2 || argument.rank() == 3) wanted.strides[0] = argument.strides[0];
  if (wanted != argument) want_dense(argument);
}

RowKernel::RowKernel(Request& request, double cost, int64_t reach)
    : reach_(reach), workers_(workers_of(request)), isa_(isa_of(request)) {
  const auto describe = [](std::vector<Argument>& arguments, auto& layouts) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      Argument& argument = arguments[i];
      want_rows(argument);
      if (argument.rank() < 2 || argument.elements() == 0) continue;
      const int64_t row_bytes = argument.bytes() / argument.shape[0];
      layouts.at(i) = {
          argument.shape[0], row_bytes,
          argument.shape[0] == 1 ? row_bytes : argument.strides[0] * size_of(argument.type)};
    }
  };
  describe(request.inputs, inputs_);
  describe(request.outputs, outputs_);
  const int64_t row_size = request.outputs[0].elements() / std::max<int64_t>(outputs_[0].height, 1);
  set_work(outputs_[0].height, cost * static_cast<double>(row_size));
}

void RowKernel::work_by_input_rows(const Request& request, double cost) {
  set_work(inputs_[0].height, cost * static_cast<double>(ImageShape(request.inputs[0]).row_size()));
}

void RowKernel::set_work(int64_t rows, double row_cost) {
  rows_ = rows;
  row_cost_ = row_cost;
}

Window RowKernel::needs(size_t input, Window rows) const {
  return {std::max<int64_t>(rows.begin - reach_, 0),
          std::min(rows.end + reach_, inputs_[input].height)};
}

Band RowKernel::band_of(const RunContext& context, Window rows, int worker) const {
  Band band{rows, {}, {}, context, worker};
  for (size_t i = 0; i < context.inputs.size(); ++i) {
    band.inputs[i] = {context.inputs[i].data, inputs_[i].stride};
  }
  for (size_t i = 0; i < context.outputs.size(); ++i) {
    band.outputs[i] = {context.outputs[i].data, outputs_[i].stride};
  }
  return band;
}

void RowKernel::run(const RunContext& context) const {
  begin(context);
  parallel_for(context.executor, rows_, row_cost_,
               [&](Window rows, int worker) { compute(band_of(context, rows, worker)); });
  finish(context);
}

}  // namespace foveal::cpu
