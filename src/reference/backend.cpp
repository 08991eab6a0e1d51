#include "reference/backend.hpp"

#include "core/fork.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

class ReferenceBackend final : public Backend {
 public:
  std::string name() const override { return "reference"; }
  std::string description() const override {
    return "plain loops in double precision, for checking results";
  }
  bool optimizes_graphs() const override { return false; }

  const Implementations& implementations() const override {
    return computed_once([] {
      return concatenated({
          convolution_references(), detection_references(),     elementwise_references(),
          fourier_references(),     keypoint_references(),      matmul_references(),
          movement_references(),    normalization_references(), pad_references(),
          pooling_references(),     prior_box_references(),     quantized_references(),
          recurrent_references(),   reduction_references(),     resize_references(),
          roi_align_references(),   roi_pool_references(),      selection_references(),
          softmax_references(),     vision_references(),
      });
    });
  }
};

}  // namespace

std::shared_ptr<Backend> make_backend() { return std::make_shared<ReferenceBackend>(); }

}  // namespace foveal::reference
