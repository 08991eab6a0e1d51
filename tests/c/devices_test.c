#include "harness.h"

static void devices_are_listed(const foveal_device* cpu) {
  const char* const* names;
  const char* const* descriptions;
  const char* description;
  size_t count;
  OK(foveal_list_devices(&names, &descriptions, &count));
  CHECK(count >= 2 && same_text(names[0], "cpu") && same_text(names[count - 1], "reference"));
  OK(foveal_device_description(cpu, &description));
  CHECK(same_text(description, descriptions[0]));
}

static void a_device_keeps_its_settings(void) {
  for (foveal_precision asked = FOVEAL_PRECISION_FULL; asked <= FOVEAL_PRECISION_FAST; ++asked) {
    foveal_device* device;
    const char* name;
    int32_t threads;
    foveal_precision precision;
    OK(foveal_device_create("cpu", 3, asked, &device));
    OK(foveal_device_name(device, &name));
    OK(foveal_device_threads(device, &threads));
    OK(foveal_device_precision(device, &precision));
    CHECK(same_text(name, "cpu") && threads == 3 && precision == asked);
    OK(foveal_device_finish(device));
    foveal_device_free(device);
  }
}

static void bad_settings_are_refused(void) {
  foveal_device* device = GARBAGE;
  INVALID("got \"tpu\"", foveal_device_create("tpu", 0, FOVEAL_PRECISION_FULL, &device));
  CHECK(device == NULL);
  INVALID("threads", foveal_device_create("cpu", -1, FOVEAL_PRECISION_FULL, &device));
  INVALID("precision", foveal_device_create("cpu", 0, 3, &device));
  INVALID("precision", foveal_device_create("cpu", 0, -1, &device));
}

static void a_long_message_is_cut_between_characters(void) {
  char name[6002] = "a";
  foveal_device* device;
  for (size_t i = 1; i + 2 < sizeof name; i += 2) memcpy(name + i, "µ", sizeof "µ");
  // One of the two would be cut inside a character.
  for (int skipped = 0; skipped < 2; ++skipped) {
    INVALID("device: ", foveal_device_create(name + skipped, 0, FOVEAL_PRECISION_FULL, &device));
    const size_t length = strlen(foveal_error_message());
    CHECK(length >= 4094 && length <= 4095 && same_text(foveal_error_message() + length - 2, "µ"));
  }
}

void test_devices(const foveal_device* cpu) {
  CHECK(same_text(foveal_error_message(), ""));
  CHECK(strspn(foveal_version(), "0123456789.") == strlen(foveal_version()) && *foveal_version());
  devices_are_listed(cpu);
  a_device_keeps_its_settings();
  bad_settings_are_refused();
  a_long_message_is_cut_between_characters();
}

void test_opencl(const foveal_device* cpu) {
  foveal_device* device;
  if (foveal_device_create("opencl", 0, FOVEAL_PRECISION_FULL, &device) != FOVEAL_OK) {
    skip(foveal_error_message());
  }
  foveal_tensor* x = view_floats(FLOATS(1, -2), INTS(2), 1);
  foveal_op* negate = op_named("unary");
  OK(foveal_op_set_word(negate, "kind", "negate"));
  foveal_tensor *there, *y;
  OK(foveal_tensor_to_device(x, device, &there));
  INVALID("cannot reach", foveal_compute(negate, cpu, &there, 1, &y, 1));
  OK(foveal_compute(negate, device, &there, 1, &y, 1));
  OK(foveal_device_finish(device));
  foveal_device_free(device);

  int32_t is_on_host;
  const void* data = GARBAGE;
  OK(foveal_tensor_is_on_host(y, &is_on_host));
  INVALID("foveal_tensor_clone", foveal_tensor_data(y, &data));
  CHECK(!is_on_host && data == NULL && HOLDS(y, -1, 2));
  OK(foveal_tensor_copy(x, y));
  CHECK(HOLDS(x, -1, 2));
  foveal_tensor_free(y);
  foveal_tensor_free(there);
  foveal_tensor_free(x);
  foveal_op_free(negate);
}
