#include <stdio.h>
#include <stdlib.h>

#include "harness.h"
#include "onnx_files.h"

static foveal_request* request_for(const foveal_model* model) {
  foveal_request* request;
  OK(foveal_request_create(model, &request));
  return request;
}

// The request alone keeps the view.
static void set_rows(foveal_request* request, const char* name, float* data, int64_t rows) {
  foveal_tensor* tensor = view_floats(data, INTS(rows, 2), 2);
  OK(foveal_request_set_input(request, name, tensor));
  foveal_tensor_free(tensor);
}

static foveal_model* load_unary(const char* op, const foveal_device* cpu) {
  const onnx_message file = onnx_unary(op);
  foveal_model* model;
  OK(foveal_model_load_bytes(file.bytes, file.size, cpu, NULL, &model));
  return model;
}

static void a_model_describes_itself(const foveal_model* model) {
  const foveal_port* const* ports;
  const char *name, *alias;
  const char *const *axis_names, *const *keys, *const *values;
  const int64_t* shape;
  foveal_type type;
  int32_t rank, is_stateful;
  size_t count;
  OK(foveal_model_inputs(model, &ports, &count));
  OK(foveal_port_name(ports[1], &name));
  OK(foveal_port_alias(ports[1], &alias));
  OK(foveal_port_type(ports[1], &type));
  CHECK(count == 2 && same_text(name, "total") && same_text(alias, "") && type == FOVEAL_F32);
  OK(foveal_port_shape(ports[1], &shape, &axis_names, &rank));
  CHECK(rank == 2 && shape[0] == FOVEAL_ANY && shape[1] == 2);
  CHECK(same_text(axis_names[0], "batch") && same_text(axis_names[1], ""));
  OK(foveal_model_outputs(model, &ports, &count));
  OK(foveal_port_name(ports[1], &name));
  CHECK(count == 2 && same_text(name, "negated"));
  OK(foveal_model_metadata(model, &keys, &values, &count));
  CHECK(count == 2 && same_text(keys[1], "unit") && same_text(values[1], "µm"));
  OK(foveal_model_signatures(model, NULL, &count));
  OK(foveal_model_is_stateful(model, &is_stateful));
  CHECK(count == 0 && !is_stateful);
}

static void a_rank_may_be_unknown(const foveal_device* cpu) {
  foveal_model* model = load_unary("Neg", cpu);
  const foveal_port* const* ports;
  const int64_t* shape = GARBAGE;
  int32_t rank;
  OK(foveal_model_inputs(model, &ports, NULL));
  OK(foveal_port_shape(ports[0], &shape, NULL, &rank));
  CHECK(rank == FOVEAL_ANY && shape == NULL);
  foveal_model_free(model);
}

static void runs_read_anew_and_follow_free_axes(const foveal_model* model) {
  float x[] = {1, 2, 3, 4};
  foveal_request* request = request_for(model);
  foveal_tensor* first;
  set_rows(request, "x", x, 1);
  set_rows(request, "total", FLOATS(10, 20), 1);
  OK(foveal_request_run(request));
  OK(foveal_request_output(request, "sum", &first));
  x[0] = 5;
  OK(foveal_request_run(request));
  CHECK(GAVE(request, "sum", 15, 22) && GAVE(request, "negated", -5, -2));
  set_rows(request, "x", x, 2);
  set_rows(request, "total", x, 2);
  OK(foveal_request_run(request));
  CHECK(GAVE(request, "sum", 10, 4, 6, 8));
  foveal_request_free(request);
  CHECK(HOLDS(first, 11, 22));
  foveal_tensor_free(first);
}

static void outputs_are_chosen_and_written_in_place(const foveal_model* model) {
  float spaced[] = {0, 9, 0};
  foveal_request* request = request_for(model);
  foveal_tensor *into, *result = GARBAGE;
  set_rows(request, "x", FLOATS(1, 2), 1);
  set_rows(request, "total", FLOATS(10, 20), 1);
  OK(foveal_request_choose_outputs(request, ALL(NAMES("negated"))));
  INVALID("no output \"z\"", foveal_request_choose_outputs(request, ALL(NAMES("sum", "z"))));
  OK(foveal_request_run(request));
  INVALID("not chosen", foveal_request_output(request, "sum", &result));
  CHECK(result == NULL && GAVE(request, "negated", -1, -2));

  OK(foveal_tensor_view(spaced, FOVEAL_F32, INTS(1, 2), INTS(3, 2), 2, &into));
  OK(foveal_request_set_output(request, "sum", into));
  OK(foveal_request_run(request));
  CHECK(spaced[0] == 11 && spaced[1] == 9 && spaced[2] == 22 && GAVE(request, "sum", 11, 22));

  spaced[0] = 0;
  OK(foveal_request_unset_output(request, "sum"));
  OK(foveal_request_choose_outputs(request, NULL, 0));
  OK(foveal_request_run(request));
  CHECK(spaced[0] == 0 && GAVE(request, "sum", 11, 22) && GAVE(request, "negated", -1, -2));
  foveal_tensor_free(into);
  foveal_request_free(request);
}

static void a_state_feeds_outputs_back(const foveal_model* model) {
  float sum[2];
  foveal_request* request = request_for(model);
  foveal_state* state;
  OK(foveal_state_create(model, NAMES("sum"), NAMES("total"), 1, &state));
  OK(foveal_request_set_state(request, state));
  set_rows(request, "x", FLOATS(1, 2), 1);
  OK(foveal_request_run(request));
  OK(foveal_request_run(request));
  CHECK(GAVE(request, "sum", 2, 4));
  OK(foveal_state_reset(state));
  foveal_state_free(state);
  OK(foveal_request_run(request));
  CHECK(GAVE(request, "sum", 1, 2));

  set_rows(request, "total", FLOATS(10, 20), 1);
  OK(foveal_request_run(request));
  OK(foveal_request_unset_input(request, "total"));
  foveal_tensor* into = view_floats(sum, INTS(1, 2), 2);
  OK(foveal_request_set_output(request, "sum", into));
  OK(foveal_request_run(request));
  CHECK(sum[0] == 12 && sum[1] == 24);
  // The state has its own copy.
  sum[0] = -100;
  OK(foveal_request_run(request));
  CHECK(sum[0] == 13 && sum[1] == 26);
  foveal_tensor_free(into);
  foveal_request_free(request);
}

// Such an output could be returned as a view of the input, which the caller may then free.
static void a_result_never_views_an_input(const foveal_device* cpu) {
  float x[] = {1, 2};
  foveal_model* model = load_unary("Identity", cpu);
  foveal_request* request = request_for(model);
  foveal_state* state;
  OK(foveal_state_create(model, NAMES("y"), NAMES("x"), 1, &state));
  OK(foveal_request_set_state(request, state));
  set_rows(request, "x", x, 1);
  OK(foveal_request_run(request));
  x[0] = 9;
  CHECK(GAVE(request, "y", 1, 2));
  OK(foveal_request_unset_input(request, "x"));
  OK(foveal_request_run(request));
  CHECK(GAVE(request, "y", 1, 2));
  foveal_state_free(state);
  foveal_request_free(request);
  foveal_model_free(model);
}

static void a_seed_repeats_random_numbers(const foveal_device* cpu) {
  float drawn[2];
  foveal_model* model = load_unary("RandomUniformLike", cpu);
  foveal_request* request = request_for(model);
  foveal_model_free(model);
  foveal_tensor* into = view_floats(drawn, INTS(1, 2), 2);
  set_rows(request, "x", FLOATS(0, 0), 1);
  OK(foveal_request_set_output(request, "y", into));
  OK(foveal_request_set_seed(request, 7));
  OK(foveal_request_run(request));
  OK(foveal_request_unset_output(request, "y"));
  OK(foveal_request_run(request));
  CHECK(GAVE(request, "y", drawn[0], drawn[1]));
  OK(foveal_request_set_seed(request, 8));
  OK(foveal_request_run(request));
  CHECK(!GAVE(request, "y", drawn[0], drawn[1]));
  foveal_tensor_free(into);
  foveal_request_free(request);
}

static void a_bad_run_leaves_no_results(const foveal_model* model, const foveal_device* cpu) {
  foveal_request* request = request_for(model);
  foveal_tensor* wide = view_floats(FLOATS(1, 2, 3), INTS(1, 3), 2);
  foveal_tensor* result;
  INVALID("no input \"y\"; its inputs are: x, total", foveal_request_set_input(request, "y", wide));
  INVALID("no results", foveal_request_output(request, "sum", &result));
  set_rows(request, "x", FLOATS(1, 2), 1);
  INVALID("total", foveal_request_run(request));
  set_rows(request, "total", FLOATS(1, 2), 1);
  OK(foveal_request_run(request));
  OK(foveal_request_set_output(request, "sum", wide));
  INVALID("f32[1, 3]", foveal_request_run(request));
  INVALID("no results", foveal_request_output(request, "sum", &result));

  foveal_model* other = load_unary("Neg", cpu);
  foveal_state* state = GARBAGE;
  INVALID("no output \"sum\"", foveal_state_create(other, NAMES("sum"), NAMES("x"), 1, &state));
  CHECK(state == NULL);
  OK(foveal_state_create(other, NAMES("y"), NAMES("x"), 1, &state));
  OK(foveal_request_set_state(request, state));
  INVALID("another model's", foveal_request_run(request));
  foveal_state_free(state);
  foveal_model_free(other);
  foveal_tensor_free(wide);
  foveal_request_free(request);
}

static void bad_files_are_refused(const foveal_device* cpu) {
  const onnx_message unknown = onnx_unary("Levitate");
  const onnx_message whole = onnx_accumulator();
  foveal_model* model = GARBAGE;
  FAILS(FOVEAL_ERROR_IO, "absent.onnx", foveal_model_load("absent.onnx", cpu, NULL, &model));
  CHECK(model == NULL);
  FAILS(FOVEAL_ERROR_UNSUPPORTED, "Levitate",
        foveal_model_load_bytes(unknown.bytes, unknown.size, cpu, NULL, &model));
  INVALID("", foveal_model_load_bytes(whole.bytes, whole.size / 2, cpu, NULL, &model));
  INVALID("", foveal_model_load_bytes(NULL, 0, cpu, NULL, &model));
  INVALID("encode", foveal_model_load(FOVEAL_SOURCE_DIR "/tests/fuzz/convolution.tflite", cpu,
                                      "encode", &model));
}

void test_models(const foveal_device* cpu) {
  foveal_model* model = load_accumulator(cpu);
  a_model_describes_itself(model);
  a_rank_may_be_unknown(cpu);
  runs_read_anew_and_follow_free_axes(model);
  outputs_are_chosen_and_written_in_place(model);
  a_state_feeds_outputs_back(model);
  a_result_never_views_an_input(cpu);
  a_seed_repeats_random_numbers(cpu);
  a_bad_run_leaves_no_results(model, cpu);
  bad_files_are_refused(cpu);
  foveal_model_free(model);
}

// A wake word: quantized, with a signature and variables.
void test_published_models(const foveal_device* cpu) {
  const char* folder = getenv("FOVEAL_TEST_DATA");
  char path[4096];
  snprintf(path, sizeof path, "%s/micro_wake_word/okay_nabu.tflite",
           folder != NULL ? folder : FOVEAL_SOURCE_DIR "/../shared/data");
  foveal_model* model;
  if (foveal_model_load(path, cpu, NULL, &model) == FOVEAL_ERROR_IO) skip(path);

  const char* const* signatures;
  int32_t is_stateful;
  size_t count;
  OK(foveal_model_is_stateful(model, &is_stateful));
  OK(foveal_model_signatures(model, &signatures, &count));
  CHECK(is_stateful && count == 1 && same_text(signatures[0], "serving_default"));

  const foveal_port *const *inputs, *const *outputs;
  const char *input_alias, *output_alias;
  const int64_t* shape;
  const float *scales, *result_scales;
  const int32_t* zero_points;
  int32_t rank, axis;
  OK(foveal_model_inputs(model, &inputs, NULL));
  OK(foveal_model_outputs(model, &outputs, NULL));
  OK(foveal_port_alias(inputs[0], &input_alias));
  OK(foveal_port_alias(outputs[0], &output_alias));
  OK(foveal_port_shape(inputs[0], &shape, NULL, &rank));
  OK(foveal_port_quantization(inputs[0], &axis, &scales, &zero_points, &count));
  CHECK(axis == FOVEAL_PER_TENSOR && count == 1 && zero_points[0] == -128);

  foveal_request* request = request_for(model);
  foveal_tensor *features, *score;
  foveal_state* state;
  OK(foveal_tensor_create(FOVEAL_I8, shape, rank, &features));
  OK(foveal_tensor_set_quantization(features, axis, scales, zero_points, count));
  OK(foveal_request_set_input(request, input_alias, features));
  INVALID("state", foveal_request_run(request));
  OK(foveal_state_create(model, NULL, NULL, 0, &state));
  OK(foveal_request_set_state(request, state));
  OK(foveal_request_run(request));
  OK(foveal_request_output(request, output_alias, &score));
  OK(foveal_tensor_quantization(score, NULL, &result_scales, NULL, &count));
  CHECK(count == 1 && result_scales[0] == 1.0f / 256);
  foveal_tensor_free(score);
  foveal_tensor_free(features);
  foveal_state_free(state);
  foveal_request_free(request);
  foveal_model_free(model);
}
