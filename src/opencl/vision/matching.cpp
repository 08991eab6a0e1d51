#include "foveal/vision/descriptors.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

// Dense, in whole vectors of 16 bytes.
Array packed_descriptors(Recorder& recorder, const Array& list, int64_t quads) {
  Array packed =
      recorder.temporary({DataType::u32, {std::max<int64_t>(list.shape[0], 1), quads, 4}});
  recorder.launch({"matching", "pack_descriptors"}, list.shape[0] * quads, list, quads,
                  Plain{packed});
  return packed;
}

void record_hamming_neighbors(Recorder& recorder, const vision::HammingNeighbors& /*op*/) {
  constexpr int64_t descriptors_per_member = 16;
  const Array query = recorder.input(0);
  const Array train = recorder.input(1);
  const int64_t quads = ceil_div(query.shape[1], 16);
  const Array pairs{{DataType::u8, {query.shape[0], std::max<int64_t>(train.shape[0], 1), 1}}};
  const Teams teams(pairs, recorder.group_size(), descriptors_per_member);
  const Array packed_query = packed_descriptors(recorder, query, quads);
  const Array packed_train = packed_descriptors(recorder, train, quads);
  recorder.launch({"matching", "hamming_neighbors"}, teams.work_items(), teams, Plain{packed_query},
                  Plain{packed_train}, train.shape[0], quads, recorder.output(0),
                  recorder.output(1));
}

}  // namespace

Implementations matching_implementations() {
  return {recorded<vision::HammingNeighbors, record_hamming_neighbors>("teams")};
}

}  // namespace foveal::opencl
