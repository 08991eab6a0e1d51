#pragma once

// Small ONNX files, written field by field.

#include <stddef.h>

// NOLINTNEXTLINE(modernize-use-using)
typedef struct {
  size_t size;
  unsigned char bytes[512];
} onnx_message;

// sum = x + total, and negated = -x. All are f32["batch", 2]. Its metadata has "author" and "unit".
onnx_message onnx_accumulator(void);

// y = op(x), on f32 of any rank.
onnx_message onnx_unary(const char* op);
