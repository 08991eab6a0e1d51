#pragma once

// Steps for what the data decides: the size of a result, and the trips of a loop.

#include "graph/blueprint.hpp"

namespace foveal::graph {

// Cuts its first input along an axis, to the size that its second holds.
Expansion trimming(int axis);

// `inputs` are an optional limit on the trips, an optional condition, and the carried values.
// `state` has new slots for the trip's number, the condition, the carried values, and then for
// lists that gain an entry in each trip. `add_body` adds steps that read those, and returns the
// slots of the next condition, the next carried values and the entries. `flag` is one more new
// slot. `empty_lists` are what the lists are after no trip.
void add_loop(Blueprint& blueprint, const std::string& name, const std::vector<int>& inputs,
              const std::vector<int>& state, int flag, const std::vector<Tensor>& empty_lists,
              FunctionRef<std::vector<int>()> add_body);

}  // namespace foveal::graph
