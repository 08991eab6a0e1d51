#include "ops/svdf.hpp"

#include "cpu/engines/stage_lists.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/recurrent.hpp"

namespace foveal::cpu {

namespace {

namespace svdf = ops::svdf_input;

bool has_wide_memory(const Request& request) {
  return request.inputs[svdf::state].type == DataType::i16 &&
         request.inputs[svdf::time_weights].type == DataType::i16 &&
         request.options<ops::IntegerSvdf>().feature_stage.offset == 0;
}

class SvdfKernel final : public Kernel {
 public:
  explicit SvdfKernel(Request& request)
      : kernels_(kernels_for<RecurrentKernels>(request)),
        narrow_(kernels_for<QuantizedKernels>(request).output_stage),
        batch_(request.inputs[svdf::x].shape[0]),
        inputs_(request.inputs[svdf::x].shape[1]),
        features_(request.inputs[svdf::feature_weights].shape[1]),
        memory_(request.inputs[svdf::time_weights].elements()),
        units_(request.outputs[0].shape[1]),
        zero_point_(request.inputs[svdf::x].quantization.zero_point()),
        feature_stage_(request.options<ops::IntegerSvdf>().feature_stage, features_),
        result_stage_(request.options<ops::IntegerSvdf>().result_stage, units_),
        sums_(reserve<int32_t>(features_ + lanes_of(isa_of(request)))) {
    std::for_each(request.inputs.begin(), request.inputs.end(), want_dense);
    std::for_each(request.outputs.begin(), request.outputs.end(), want_dense);
  }

  void run(const RunContext& context) const override {
    int32_t* sums = sums_.in(context);
    for (int64_t row = 0; row < batch_; ++row) {
      int16_t* state = context.output<int16_t>(1) + row * memory_;
      int16_t* newest = std::copy_n(context.input<int16_t>(svdf::state) + row * memory_ + features_,
                                    memory_ - features_, state);
      kernels_.weigh_rows(context.input<int8_t>(svdf::feature_weights),
                          context.input<int8_t>(svdf::x) + row * inputs_, zero_point_, inputs_,
                          features_, sums);
      narrow_(feature_stage_.columns(), sums, nullptr, newest, features_);
      kernels_.sum_products(state, context.input<int16_t>(svdf::time_weights), memory_ / units_,
                            units_, sums);
      narrow_(result_stage_.columns(), sums, context.input<int32_t>(svdf::bias),
              context.output() + row * units_, units_);
    }
  }

 private:
  const RecurrentKernels& kernels_;
  decltype(QuantizedKernels::output_stage) narrow_;
  int64_t batch_;
  int64_t inputs_;
  int64_t features_;
  // The elements of one row's state.
  int64_t memory_;
  int64_t units_;
  int32_t zero_point_;
  StageLists feature_stage_;
  StageLists result_stage_;
  Scratch<int32_t> sums_;
};

}  // namespace

Implementations svdf_implementations() {
  return {implement<ops::IntegerSvdf, SvdfKernel>("simd", has_wide_memory)};
}

}  // namespace foveal::cpu
