#include <math.h>

#include "harness.h"

#define HAS_INTS(op, option, ...) has_ints(op, option, ALL(INTS(__VA_ARGS__)))

static int has_ints(const foveal_op* op, const char* option, const int64_t* expected,
                    size_t count) {
  int64_t values[16];
  size_t found;
  OK(foveal_op_get_ints(op, option, ALL(values), &found));
  return found == count && memcmp(values, expected, count * sizeof values[0]) == 0;
}

static int has_word(const foveal_op* op, const char* option, const char* expected) {
  const char* word;
  OK(foveal_op_get_word(op, option, &word));
  return same_text(word, expected);
}

static foveal_option_kind kind_of(const foveal_op* op, const char* option) {
  foveal_option_kind kind;
  OK(foveal_op_option_kind(op, option, &kind));
  return kind;
}

// By what its kind says alone, as a binding would.
static void write_and_read_back(foveal_op* op, const char* option) {
  const foveal_option_kind kind = kind_of(op, option);
  size_t count, found;
  if (kind == FOVEAL_OPTION_WORD) {
    const char* const* words;
    OK(foveal_op_option_words(op, option, &words, &count));
    CHECK(count > 1);
    for (size_t i = 0; i < count; ++i) {
      OK(foveal_op_set_word(op, option, words[i]));
      CHECK(has_word(op, option, words[i]));
    }
  } else if (kind == FOVEAL_OPTION_QUANTIZATION) {
    const float* scales;
    OK(foveal_op_set_quantization(op, option, FOVEAL_PER_TENSOR, FLOATS(0.5f), NULL, 1));
    OK(foveal_op_get_quantization(op, option, NULL, &scales, NULL, &count));
    CHECK(count == 1 && scales[0] == 0.5f);
  } else {
    const int is_real = kind == FOVEAL_OPTION_REAL || kind == FOVEAL_OPTION_REALS;
    const int is_list = kind == FOVEAL_OPTION_INTS || kind == FOVEAL_OPTION_REALS;
    double given[16], values[16];
    OK(foveal_op_get_reals(op, option, ALL(values), &count));
    OK(foveal_op_set_reals(op, option, values, count));
    if (count == 0) count = is_list ? 2 : 1;
    for (size_t i = 0; i < count; ++i) given[i] = (double)i + (is_real ? 1.5 : 1);
    OK(foveal_op_set_reals(op, option, given, count));
    OK(foveal_op_get_reals(op, option, ALL(values), &found));
    CHECK(found == count && (is_list || count == 1));
    for (size_t i = 0; i < count; ++i) CHECK(values[i] == given[i]);
  }
}

static void every_option_of_every_op_is_reached(void) {
  const char *const *names, *const *options;
  size_t op_count, option_count, total = 0;
  OK(foveal_list_ops(&names, &op_count));
  CHECK(is_listed("softmax", names, op_count) && is_listed("vision.canny", names, op_count));
  for (size_t i = 0; i < op_count; ++i) {
    foveal_op* op = op_named(names[i]);
    OK(foveal_op_option_names(op, &options, &option_count));
    for (size_t j = 0; j < option_count; ++j) {
      CHECK(!is_listed(options[j], options, j));
      write_and_read_back(op, options[j]);
    }
    total += option_count;
    foveal_op_free(op);
  }
  CHECK(op_count > 100 && total > 300);
}

static void an_op_describes_itself(void) {
  foveal_op* op = op_named("matmul");
  const char *const *inputs, *const *options;
  size_t count;
  OK(foveal_op_input_names(op, &inputs, &count));
  CHECK(count >= 3 && same_text(inputs[2], "bias?"));
  OK(foveal_op_option_names(op, &options, &count));
  CHECK(is_listed("activation", options, count) && is_listed("activation.beta", options, count));
  CHECK(kind_of(op, "transpose_a") == FOVEAL_OPTION_BOOL &&
        kind_of(op, "alpha") == FOVEAL_OPTION_REAL);
  CHECK(HAS_INTS(op, "alpha", 1) && has_word(op, "activation", "identity"));
  OK(foveal_op_set_real(op, "activation.alpha", 3));
  CHECK(HAS_INTS(op, "alpha", 1) && HAS_INTS(op, "activation.alpha", 3));
  foveal_op_free(op);
  CHECK(same_text(inputs[0], "a") && same_text(options[0], "transpose_a"));
}

static void numbers_are_flat_and_exact(void) {
  foveal_op* blur = op_named("vision.box_blur");
  foveal_op* pad = op_named("pad");
  foveal_op* attention = op_named("attention");
  int64_t first[2] = {0, -1};
  size_t count;
  OK(foveal_op_set_int(blur, "size", 5));
  CHECK(HAS_INTS(blur, "size", 5, 5));
  OK(foveal_op_set_ints(pad, "padding", ALL(INTS(1, 2, 3, 4))));
  OK(foveal_op_get_ints(pad, "padding", first, 1, &count));
  CHECK(count == 4 && first[0] == 1 && first[1] == -1);
  OK(foveal_op_set_int(pad, "value", INT64_MAX - 1));
  CHECK(HAS_INTS(pad, "value", INT64_MAX - 1));
  OK(foveal_op_set_real(attention, "scale", INFINITY));
  OK(foveal_op_set_reals(attention, "scale", NULL, 0));
  OK(foveal_op_get_reals(attention, "scale", NULL, 0, &count));
  CHECK(count == 0);

  INVALID("size: expected 2 numbers", foveal_op_set_ints(blur, "size", ALL(INTS(1, 2, 3))));
  INVALID("2 numbers for each", foveal_op_set_ints(pad, "padding", ALL(INTS(1, 2, 3))));
  INVALID("an integer", foveal_op_set_reals(pad, "padding", ALL(((const double[]){7, 7, 7, 0.5}))));
  CHECK(HAS_INTS(pad, "padding", 1, 2, 3, 4));
  foveal_op_free(blur);
  foveal_op_free(pad);
  foveal_op_free(attention);
}

static void bad_options_are_refused(void) {
  foveal_op* op = GARBAGE;
  INVALID("no operator \"softmin\"", foveal_op_create("softmin", &op));
  INVALID("no operator", foveal_op_create("zzz", &op));
  CHECK(op == NULL);
  op = op_named("softmax");
  int64_t value = -7;
  const char* word = GARBAGE;
  INVALID("softmax has no option \"axes\"; it has axis", foveal_op_set_int(op, "axes", 1));
  INVALID("softmax: axis: expected an integer", foveal_op_set_real(op, "axis", 0.5));
  INVALID("an integer", foveal_op_set_real(op, "axis", NAN));
  INVALID("to 2147483647", foveal_op_set_int(op, "axis", INT64_C(1) << 32));
  INVALID("one number", foveal_op_set_ints(op, "axis", NULL, 0));
  INVALID("from 0 to 1", foveal_op_set_int(op, "log", 2));
  INVALID("too large", foveal_op_set_real(op, "beta", 1e300));
  INVALID("holds an integer", foveal_op_set_word(op, "axis", "last"));
  INVALID("holds a number", foveal_op_get_word(op, "beta", &word));
  INVALID("holds a quantization", foveal_op_set_int(op, "output_quantization", 1));
  OK(foveal_op_set_real(op, "beta", 0.5));
  INVALID("an integer", foveal_op_get_ints(op, "beta", &value, 1, NULL));
  CHECK(word == NULL && value == -7);
  foveal_op_free(op);

  op = op_named("binary");
  INVALID("one of add, subtract", foveal_op_set_word(op, "kind", "plus"));
  INVALID("one of add, subtract", foveal_op_set_word(op, "kind", ""));
  INVALID("holds a word", foveal_op_set_int(op, "kind", 1));
  foveal_op_free(op);
  op = op_named("cast");
  INVALID("a foveal_type", foveal_op_set_int(op, "type", 99));
  foveal_op_free(op);
}

void test_options(const foveal_device* cpu) {
  (void)cpu;
  every_option_of_every_op_is_reached();
  an_op_describes_itself();
  numbers_are_flat_and_exact();
  bad_options_are_refused();
}
