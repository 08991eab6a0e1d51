#include <cmath>

#include "foveal/vision/descriptors.hpp"
#include "ops/vision/image.hpp"

namespace foveal::vision {

DescriptorMatches match_descriptors(const Tensor& query, const Tensor& train,
                                    const MatchFilter& filter, const Device& device) {
  const int max_distance = filter.max_distance.value_or(INT32_MAX);
  in_context("vision.match_descriptors", [&] {
    ops::expect_between(filter.ratio.value_or(1), 0, 1, "ratio");
    ops::expect_between(max_distance, 0, HUGE_VAL, "max_distance");
  });
  const int k = filter.ratio ? 2 : 1;
  const Neighbors found = hamming_neighbors(query, train, {k}, device);
  const std::vector<int32_t> indices = found.indices.to_vector<int32_t>();
  const std::vector<int32_t> distances = found.distances.to_vector<int32_t>();
  std::vector<int32_t> nearest_queries;
  if (filter.cross_check) {
    nearest_queries = hamming_neighbors(train, query, {}, device).indices.to_vector<int32_t>();
  }

  std::array<std::vector<int32_t>, 3> lists;
  for (int32_t i = 0; i < query.shape()[0]; ++i) {
    const int32_t nearest = indices[int64_t{i} * k];
    const int32_t* distance = &distances[int64_t{i} * k];
    if (nearest < 0 || distance[0] > max_distance) continue;
    if (filter.ratio && distance[1] >= 0 && distance[0] >= *filter.ratio * distance[1]) continue;
    if (filter.cross_check && nearest_queries[nearest] != i) continue;
    lists[0].push_back(i);
    lists[1].push_back(nearest);
    lists[2].push_back(distance[0]);
  }
  const Shape shape{std::ssize(lists[0])};
  return {Tensor::from(lists[0], shape), Tensor::from(lists[1], shape),
          Tensor::from(lists[2], shape)};
}

}  // namespace foveal::vision
