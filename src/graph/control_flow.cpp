#include "graph/control_flow.hpp"

#include "core/errors.hpp"
#include "foveal/ops/movement.hpp"
#include "graph/composer.hpp"
#include "graph/folding.hpp"

namespace foveal::graph {

namespace {

int64_t count_in(Tracer& tracer, Value value) {
  const Tensor contents = tracer.contents(value);
  expect(contents.elements() == 1 && contents.type() == DataType::i64, "count", "one i64",
         contents.info());
  return contents.to_vector<int64_t>()[0];
}

// From the limit, the condition and the trip's number.
std::vector<Value> goes_on(Tracer& tracer, const std::vector<Value>& values) {
  const int64_t trip = count_in(tracer, values[2]);
  const bool more = (!values[0].present() || trip < count_in(tracer, values[0])) &&
                    (!values[1].present() || is_true(tracer.contents(values[1])));
  // Without a condition, its length is known at once.
  if (values[0].present() && !values[1].present()) check_trip_count(count_in(tracer, values[0]));
  return {tracer.graph().constant(Tensor::scalar(more))};
}

}  // namespace

Expansion trimming(int axis) {
  return [axis](Tracer& tracer, const std::vector<Value>& values) {
    return std::vector{
        tracer.graph().add(Slice{{0}, {count_in(tracer, values[1])}, {axis}}, {values[0]})};
  };
}

void add_loop(Blueprint& blueprint, const std::string& name, const std::vector<int>& inputs,
              const std::vector<int>& state, int flag, const std::vector<Tensor>& empty_lists,
              FunctionRef<std::vector<int>()> add_body) {
  std::vector<Step>& steps = blueprint.steps;
  steps.push_back({name, inputs, state, [empty_lists](Tracer& tracer, std::vector<Value> values) {
                     values[0] = tracer.graph().constant(Tensor::scalar<int64_t>(0));
                     if (!values[1].present()) {
                       values[1] = tracer.graph().constant(Tensor::scalar(true));
                     }
                     for (const Tensor& list : empty_lists) {
                       values.push_back(tracer.graph().constant(list));
                     }
                     return values;
                   }});
  const size_t head = steps.size();
  steps.push_back(
      {name, {inputs[0], inputs[1] == no_slot ? no_slot : state[1], state[0]}, {flag}, goes_on});
  steps.push_back({name, {flag}});
  std::vector<int> results = add_body();
  results.insert(results.begin(), state[0]);
  results.insert(results.end(), state.begin() + std::ssize(inputs), state.end());
  steps.push_back(
      {name, results, state,
       [lists = inputs.size(), size = state.size()](Tracer& tracer, std::vector<Value> values) {
         GraphComposer composer(tracer.graph());
         const int64_t trip = count_in(tracer, values[0]);
         values[0] = composer.constant(Tensor::scalar(trip + 1));
         for (size_t i = lists; i < size; ++i) {
           const ops::Term entry = ops::Term(composer, values[i]).unsqueeze(0);
           values[i] =
               (trip == 0 ? entry
                          : ops::join_along(0, {{composer, values[size + i - lists]}, entry}))
                   .value();
         }
         return values;
       }});
  steps.push_back({.name = name, .target = head});
  steps[head + 1].target = steps.size();
}

}  // namespace foveal::graph
