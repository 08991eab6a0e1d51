#pragma once

// A failed check prints its place, and ends the program.

#include <foveal/foveal.h>
#include <string.h>

#define CHECK(condition) check((condition) != 0, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == FOVEAL_OK)
// With this kind, and a message that holds `words`.
#define FAILS(kind, words, call) CHECK((call) == (kind) && strstr(foveal_error_message(), words))
#define INVALID(words, call) FAILS(FOVEAL_ERROR_INVALID, words, call)

#define INTS(...) ((const int64_t[]){__VA_ARGS__})
#define FLOATS(...) ((float[]){__VA_ARGS__})
#define NAMES(...) ((const char* const[]){__VA_ARGS__})
#define TENSORS(...) ((foveal_tensor* const[]){__VA_ARGS__})
// An array and its count, as two arguments.
#define ALL(array) (array), (sizeof(array) / sizeof((array)[0]))
// Whether a tensor of f32 has just these elements, in row order.
#define HOLDS(tensor, ...) holds(tensor, ALL(FLOATS(__VA_ARGS__)))
// What a result holds before a call that must clear it.
#define GARBAGE ((void*)8)

void check(int is_true, const char* condition, const char* file, int line);
// Ends the program: as a skip, or with FOVEAL_NO_SKIPS as a failure.
void skip(const char* missing);

int same_text(const char* a, const char* b);
int is_listed(const char* name, const char* const* names, size_t count);
int holds(const foveal_tensor* tensor, const float* expected, size_t count);

// These three give new handles.
foveal_tensor* view_floats(float* data, const int64_t* shape, size_t rank);
foveal_op* op_named(const char* name);
foveal_model* load_accumulator(const foveal_device* device);

// Whether the request's result of this name has just these elements.
#define GAVE(request, name, ...) gave(request, name, ALL(FLOATS(__VA_ARGS__)))
int gave(const foveal_request* request, const char* name, const float* expected, size_t count);

// The groups that main() runs by name.
void test_devices(const foveal_device* cpu);
void test_opencl(const foveal_device* cpu);
void test_tensors(const foveal_device* cpu);
void test_models(const foveal_device* cpu);
void test_published_models(const foveal_device* cpu);
void test_options(const foveal_device* cpu);
void test_operators(const foveal_device* cpu);
void test_nulls(const foveal_device* cpu);
void test_concurrency(const foveal_device* cpu);
