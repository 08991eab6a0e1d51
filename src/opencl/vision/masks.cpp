#include "foveal/vision/masks.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {

namespace {

void record_label_components(Recorder& recorder, const vision::LabelComponents& op) {
  const Array mask = recorder.input(0);
  const int32_t bits = op.connectivity == 8 ? 1 : 0;
  const int64_t nodes = ceil_div(mask.shape[0], bits + 1) * ceil_div(mask.shape[1], bits + 1) + 1;
  const Array parents = recorder.temporary({DataType::u32, {nodes}});
  const Array ranks = recorder.temporary({DataType::i64, {1, nodes, 1}});
  fill(recorder, parents);
  recorder.launch({"masks", "plant_nodes"}, mask.elements(), mask, bits, Plain{parents});
  recorder.launch({"masks", "join_neighbours"}, mask.elements(), mask, bits, Plain{parents});
  recorder.launch({"masks", "mark_roots"}, nodes, nodes, Plain{parents}, Plain{ranks});
  scan_lines(recorder, ranks, ranks);
  const Array labels = recorder.output(0);
  recorder.launch({"masks", "write_labels"}, mask.elements(), mask, labels, recorder.output(1),
                  bits, nodes, Plain{parents}, Plain{ranks});
}

void record_distance_transform(Recorder& recorder, const vision::DistanceTransform& op) {
  const Array mask = recorder.input(0);
  const Array heights = recorder.temporary({DataType::u16, mask.shape});
  recorder.launch({"masks", "measure_columns"}, mask.shape[1], mask, Plain{heights});
  recorder.launch({"masks", "measure_rows"}, mask.elements(), recorder.output(), Plain{heights},
                  op.metric);
}

}  // namespace

Implementations mask_implementations() {
  return {recorded<vision::LabelComponents, record_label_components>("union-find"),
          recorded<vision::DistanceTransform, record_distance_transform>("separable")};
}

}  // namespace foveal::opencl
