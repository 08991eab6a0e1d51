#include "harness.h"

static void free_all(foveal_tensor* const* tensors, size_t count) {
  for (size_t i = 0; i < count; ++i) foveal_tensor_free(tensors[i]);
}

static void options_reach_the_kernel(const foveal_device* cpu) {
  foveal_op* op = op_named("matmul");
  foveal_tensor* a = view_floats(FLOATS(1, 2), INTS(1, 2), 2);
  foveal_tensor* b = view_floats(FLOATS(3, 4, -5, -6), INTS(2, 2), 2);
  foveal_tensor *plain, *fused;
  OK(foveal_compute(op, cpu, ALL(TENSORS(a, b)), &plain, 1));
  OK(foveal_op_set_int(op, "transpose_b", 1));
  OK(foveal_op_set_word(op, "activation", "leaky_relu"));
  OK(foveal_op_set_real(op, "activation.alpha", 0.5));
  OK(foveal_compute(op, cpu, ALL(TENSORS(a, b, NULL)), &fused, 1));
  CHECK(HOLDS(plain, -7, -8) && HOLDS(fused, 11, -8.5f));
  free_all(ALL(TENSORS(a, b, plain, fused)));
  foveal_op_free(op);
}

static void a_filter_takes_a_grid_and_may_overlap_its_input(const foveal_device* cpu) {
  foveal_op* op = op_named("vision.filter");
  foveal_tensor* row = view_floats(FLOATS(1, 2, 3), INTS(1, 3), 2);
  OK(foveal_op_set_ints(op, "taps.size", ALL(INTS(1, 3))));
  INVALID("taps", foveal_compute_into(op, cpu, &row, 1, &row, 1));
  OK(foveal_op_set_ints(op, "taps.values", ALL(INTS(1, 10, 1))));
  OK(foveal_op_set_word(op, "border", "constant"));
  OK(foveal_compute_into(op, cpu, &row, 1, &row, 1));
  CHECK(HOLDS(row, 12, 24, 32));
  foveal_tensor_free(row);
  foveal_op_free(op);
}

static void an_op_may_have_no_inputs(const foveal_device* cpu) {
  foveal_op* op = op_named("fill");
  foveal_tensor* filled;
  const void* data;
  OK(foveal_op_set_int(op, "shape", 2));
  OK(foveal_op_set_int(op, "type", FOVEAL_I64));
  OK(foveal_op_set_int(op, "value", INT64_MAX - 1));
  OK(foveal_compute(op, cpu, NULL, 0, &filled, 1));
  OK(foveal_tensor_data(filled, &data));
  CHECK(((const int64_t*)data)[1] == INT64_MAX - 1);
  foveal_tensor_free(filled);
  foveal_op_free(op);
}

static void several_outputs_come_together_or_not_at_all(const foveal_device* cpu) {
  static const uint8_t pixels[] = {0, 0, 0, 0, 0, 200};
  foveal_op* op = op_named("threshold_keypoints");
  foveal_tensor* image;
  foveal_tensor* outputs[3] = {GARBAGE, GARBAGE, GARBAGE};
  const void *points, *count;
  OK(foveal_tensor_view_const(pixels, FOVEAL_U8, INTS(2, 3), NULL, 2, &image));
  OK(foveal_op_set_int(op, "capacity", 4));
  INVALID("number of outputs: expected 2, got 3", foveal_compute(op, cpu, &image, 1, outputs, 3));
  CHECK(outputs[0] == NULL && outputs[1] == NULL && outputs[2] == NULL);
  OK(foveal_compute(op, cpu, &image, 1, outputs, 2));
  OK(foveal_tensor_data(outputs[0], &points));
  OK(foveal_tensor_data(outputs[1], &count));
  const foveal_keypoint* point = points;
  CHECK(*(const int64_t*)count == 1 && point->x == 2 && point->y == 1);
  CHECK(point->strength == 200 && point->tracking_status == 1);
  free_all(ALL(TENSORS(image, outputs[0], outputs[1])));
  foveal_op_free(op);
}

static void a_quantized_op_wraps_a_float_one(const foveal_device* cpu) {
  uint8_t stored[] = {12, 16};
  foveal_op *add = op_named("binary"), *op, *twice;
  foveal_tensor *x, *y;
  const void* data;
  size_t count;
  OK(foveal_op_quantized(add, &op));
  foveal_op_free(add);
  INVALID("already", foveal_op_quantized(op, &twice));
  OK(foveal_op_input_names(op, NULL, &count));
  CHECK(count == 2);
  OK(foveal_op_set_int(op, "type", FOVEAL_I8));
  OK(foveal_op_set_quantization(op, "quantization", FOVEAL_PER_TENSOR, FLOATS(2),
                                (const int32_t[]){-5}, 1));
  OK(foveal_tensor_view(stored, FOVEAL_U8, INTS(2), NULL, 1, &x));
  OK(foveal_tensor_set_quantization(x, FOVEAL_PER_TENSOR, FLOATS(0.5f), (const int32_t[]){10}, 1));
  OK(foveal_compute(op, cpu, ALL(TENSORS(x, x)), &y, 1));
  OK(foveal_tensor_data(y, &data));
  // 1 + 1 and 3 + 3.
  CHECK(((const int8_t*)data)[0] == -4 && ((const int8_t*)data)[1] == -2);
  free_all(ALL(TENSORS(x, y)));
  foveal_op_free(op);
}

static void an_operator_keeps_its_constants(const foveal_device* cpu) {
  foveal_op* op = op_named("matmul");
  foveal_tensor* first = view_floats(FLOATS(1, 0), INTS(1, 2), 2);
  foveal_tensor* second = view_floats(FLOATS(1, 1), INTS(1, 2), 2);
  foveal_tensor* view = view_floats(FLOATS(1, 2, 3, 4), INTS(2, 2), 2);
  foveal_tensor *weights, *y;
  foveal_operator* product = GARBAGE;
  size_t count;
  OK(foveal_tensor_clone(view, &weights));
  INVALID("constants",
          foveal_operator_create(op, cpu, ALL(TENSORS(first, weights)), 4, NULL, 0, &product));
  CHECK(product == NULL);
  OK(foveal_operator_create(op, cpu, ALL(TENSORS(first, weights)), 2, NULL, 0, &product));
  foveal_tensor_free(weights);
  foveal_op_free(op);
  OK(foveal_operator_output_count(product, &count));
  OK(foveal_operator_make_outputs(product, &y, count));
  OK(foveal_operator_run(product, &first, 1, &y, 1));
  CHECK(count == 1 && HOLDS(y, 1, 2));
  INVALID("configured for f32[1, 2]", foveal_operator_run(product, &view, 1, &y, 1));
  INVALID("overlaps", foveal_operator_run(product, &first, 1, &first, 1));
  INVALID("number of outputs", foveal_operator_run(product, &first, 1, NULL, 0));
  OK(foveal_operator_run(product, &second, 1, &y, 1));
  CHECK(HOLDS(y, 4, 6));
  foveal_operator_free(product);
  free_all(ALL(TENSORS(first, second, view, y)));
}

static void an_operator_runs_in_place_on_strided_rows(const foveal_device* cpu) {
  float buffer[] = {3, 3, -1, 5, 5, -1};
  foveal_op* op = op_named("softmax");
  foveal_tensor *rows, *read_only;
  foveal_operator* softmax;
  OK(foveal_tensor_view(buffer, FOVEAL_F32, INTS(2, 2), INTS(3, 1), 2, &rows));
  OK(foveal_tensor_view_const(buffer, FOVEAL_F32, INTS(2, 2), INTS(3, 1), 2, &read_only));
  OK(foveal_operator_create(op, cpu, &rows, 1, 0, &rows, 1, &softmax));
  INVALID("read-only", foveal_operator_run(softmax, &rows, 1, &read_only, 1));
  OK(foveal_operator_run(softmax, &rows, 1, &rows, 1));
  CHECK(HOLDS(rows, 0.5f, 0.5f, 0.5f, 0.5f) && buffer[2] == -1);
  foveal_operator_free(softmax);
  free_all(ALL(TENSORS(rows, read_only)));
  foveal_op_free(op);
}

// Nothing validates an op before it meets its inputs, and most need more than their defaults.
static void every_op_runs_or_says_why_not(const foveal_device* cpu) {
  const char* const* names;
  size_t count, succeeded = 0;
  foveal_tensor* x;
  OK(foveal_list_ops(&names, &count));
  OK(foveal_tensor_create(FOVEAL_F32, INTS(4, 4), 2, &x));
  for (size_t i = 0; i < count; ++i) {
    foveal_op* op = op_named(names[i]);
    for (size_t inputs = 0; inputs <= 2; ++inputs) {
      foveal_tensor* y = GARBAGE;
      const foveal_status status = foveal_compute(op, cpu, TENSORS(x, x), inputs, &y, 1);
      CHECK(status <= FOVEAL_ERROR_UNSUPPORTED && (status == FOVEAL_OK) == (y != NULL));
      succeeded += status == FOVEAL_OK;
      foveal_tensor_free(y);
    }
    foveal_op_free(op);
  }
  CHECK(succeeded > 30);
  foveal_tensor_free(x);
}

void test_operators(const foveal_device* cpu) {
  options_reach_the_kernel(cpu);
  a_filter_takes_a_grid_and_may_overlap_its_input(cpu);
  an_op_may_have_no_inputs(cpu);
  several_outputs_come_together_or_not_at_all(cpu);
  a_quantized_op_wraps_a_float_one(cpu);
  an_operator_keeps_its_constants(cpu);
  an_operator_runs_in_place_on_strided_rows(cpu);
  every_op_runs_or_says_why_not(cpu);
}
