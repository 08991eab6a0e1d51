// Complex tensors have a last axis for their parts, of size 1 if they are real.

#include "walk.cl"

INLINE float2 times(float2 a, float2 b) {
  return (float2)(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

// For lines [outer, length, inner, parts]. One pass of Stockham's algorithm, which joins `radix`
// transforms of the length `done`. A work item makes one output.
KERNEL fourier_pass(TENSOR(x), TENSOR(out), global const float2* roots, int radix, long done,
                    float factor) {
  OPEN(x);
  OPEN(out);
  const index length = x.sizes[1];
  index outer = item_id();
  const index inner = take_of(&outer, x.sizes[2]);
  const index i = take_of(&outer, length);
  if (outer >= x.sizes[0]) return;
  index block = i;
  const index frequency = take_of(&block, done * radix);
  const index turn = frequency * (length / ((index)done * radix));
  index at = outer * x.strides[0] + (block * (index)done + frequency % (index)done) * x.strides[1] +
             inner * x.strides[2];
  float2 total = 0;
  for (index r = 0, root = 0; r < radix; ++r, at += length / radix * x.strides[1]) {
    total +=
        times((float2)(load(x, at), x.sizes[3] == 1 ? 0 : load(x, at + x.strides[3])), roots[root]);
    root += root + turn < length ? turn : turn - length;
  }
  const index to = outer * out.strides[0] + i * out.strides[1] + inner * out.strides[2];
  store(out, to, total.x * factor);
  store(out, to + out.strides[3], total.y * factor);
}

// The walk is over the real parts. The imaginary ones are `parts` further on.
KERNEL complex_multiply(Walk walk, TENSOR(out), TENSOR(a), TENSOR(b), long out_parts, long a_parts,
                        long b_parts, int a_is_real) {
  WALK;
  OPEN(out);
  OPEN(a);
  OPEN(b);
  const float2 result =
      times((float2)(load(a, place.at[1]), a_is_real ? 0 : load(a, place.at[1] + a_parts)),
            (float2)(load(b, place.at[2]), load(b, place.at[2] + b_parts)));
  store(out, place.at[0], result.x);
  store(out, place.at[0] + out_parts, result.y);
}
