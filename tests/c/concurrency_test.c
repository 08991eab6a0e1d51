// Threads share a device, a model, an op and a tensor. Each has its own request, state and error.

#include <pthread.h>

#include "harness.h"

typedef struct {
  const foveal_device* cpu;
  const foveal_model* model;
  const foveal_op* softmax;
  foveal_tensor* ones;
  const char* own_name;
} caller;

static void* call_repeatedly(void* argument) {
  const caller* self = argument;
  foveal_request* request;
  foveal_state* state;
  CHECK(same_text(foveal_error_message(), ""));
  OK(foveal_request_create(self->model, &request));
  OK(foveal_state_create(self->model, NAMES("sum"), NAMES("total"), 1, &state));
  OK(foveal_request_set_state(request, state));
  OK(foveal_request_set_input(request, "x", self->ones));
  for (int runs = 1; runs <= 50; ++runs) {
    foveal_tensor* halves;
    INVALID(self->own_name, foveal_request_unset_input(request, self->own_name));
    OK(foveal_request_run(request));
    OK(foveal_compute(self->softmax, self->cpu, &self->ones, 1, &halves, 1));
    CHECK(GAVE(request, "sum", runs, runs) && HOLDS(halves, 0.5f, 0.5f));
    CHECK(strstr(foveal_error_message(), self->own_name));
    foveal_tensor_free(halves);
  }
  foveal_state_free(state);
  foveal_request_free(request);
  return NULL;
}

void test_concurrency(const foveal_device* cpu) {
  enum { count = 4 };
  const char* const names[count] = {"first", "second", "third", "fourth"};
  foveal_model* model = load_accumulator(cpu);
  foveal_op* softmax = op_named("softmax");
  foveal_tensor* ones = view_floats(FLOATS(1, 1), INTS(1, 2), 2);
  caller callers[count];
  pthread_t threads[count];
  for (int i = 0; i < count; ++i) {
    callers[i] = (caller){cpu, model, softmax, ones, names[i]};
    CHECK(pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]) == 0);
  }
  for (int i = 0; i < count; ++i) CHECK(pthread_join(threads[i], NULL) == 0);
  CHECK(same_text(foveal_error_message(), ""));
  foveal_tensor_free(ones);
  foveal_op_free(softmax);
  foveal_model_free(model);
}
