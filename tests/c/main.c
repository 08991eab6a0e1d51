#include <stdio.h>

#include "harness.h"

static const struct {
  const char* name;
  void (*run)(const foveal_device* cpu);
} groups[] = {
    {"Devices", test_devices},
    {"OpenCl", test_opencl},
    {"Tensors", test_tensors},
    {"Models", test_models},
    {"PublishedModels", test_published_models},
    {"Options", test_options},
    {"Operators", test_operators},
    {"Nulls", test_nulls},
    {"Concurrency", test_concurrency},
};

int main(int count, char** words) {
  for (size_t i = 0; count == 2 && i < sizeof groups / sizeof groups[0]; ++i) {
    if (!same_text(words[1], groups[i].name)) continue;
    foveal_device* cpu;
    OK(foveal_device_create("cpu", 0, FOVEAL_PRECISION_FULL, &cpu));
    groups[i].run(cpu);
    foveal_device_free(cpu);
    return 0;
  }
  fprintf(stderr, "usage: %s GROUP\n", words[0]);
  return 2;
}
