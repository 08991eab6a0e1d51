#include <bit>

#include "foveal/vision/descriptors.hpp"
#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

void run_hamming_neighbors(const vision::HammingNeighbors& op, const Call& call) {
  const Array query = call.read(0);
  const Array train = call.read(1);
  std::vector<double> indices;
  std::vector<double> distances;
  for (int64_t i = 0; i < query.shape[0]; ++i) {
    std::vector<std::pair<int, int64_t>> ranking;
    for (int64_t j = 0; j < train.shape[0]; ++j) {
      int distance = 0;
      for (int64_t byte = 0; byte < query.shape[1]; ++byte) {
        distance += std::popcount(static_cast<unsigned>(query[{i, byte}]) ^
                                  static_cast<unsigned>(train[{j, byte}]));
      }
      ranking.emplace_back(distance, j);
    }
    std::sort(ranking.begin(), ranking.end());
    ranking.resize(op.k, {-1, -1});
    for (const auto& [distance, index] : ranking) {
      indices.push_back(static_cast<double>(index));
      distances.push_back(distance);
    }
  }
  write_values(call, 0, indices);
  write_values(call, 1, distances);
}

}  // namespace

Implementations matching_references() {
  return {meaning<vision::HammingNeighbors, run_hamming_neighbors>()};
}

}  // namespace foveal::reference
