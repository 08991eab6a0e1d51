// Several element-wise operators in one pass.

#define ALL_FUNCTIONS
#include "combine.cl"
#include "walk.cl"

// As in operators/fusions.cpp. The work items all take the same steps, so reading them from a list
// costs little, and every run shares this one program.
#define NO_OPERAND -2

typedef struct {
  int kind;
  // An input, or else the number.
  int operand;
  float value;
  int is_operand_first;
  Activation activation;
} Step;

KERNEL run(Walk walk, TENSOR(out), TENSOR(a), TENSOR(b), TENSOR(c), global const Step* steps,
           int count) {
  WALK;
  OPEN(out);
  OPEN(a);
  OPEN(b);
  OPEN(c);
  const float4 first = LOAD(a, 1);
  const float4 second = b.type == ABSENT ? 0 : LOAD(b, 2);
  const float4 third = c.type == ABSENT ? 0 : LOAD(c, 3);
  float4 values = first;
  for (int i = 0; i < count; ++i) {
    const Step step = steps[i];
    if (step.operand != NO_OPERAND) {
      const float4 other = step.operand == 0   ? first
                           : step.operand == 1 ? second
                           : step.operand == 2 ? third
                                               : (float4)step.value;
      values = combine4(step.is_operand_first ? other : values,
                        step.is_operand_first ? values : other, step.kind, a.type);
    }
    values = activate4(values, step.activation);
  }
  STORE(out, values);
}

// The walk is over the first halves of the rows. `second` says how far on each tensor's other half
// is.
KERNEL rotary(Walk walk, TENSOR(out), TENSOR(x), TENSOR(cosines), TENSOR(sines), long4 second) {
  WALK;
  OPEN(out);
  OPEN(x);
  OPEN(cosines);
  OPEN(sines);
#define SECOND(tensor, i) \
  load4(tensor, place.at[i] + (index)second.s##i, place.step[i], place.count)
  const float4 u = LOAD(x, 1);
  const float4 v = SECOND(x, 1);
  const float4 other = v * SECOND(cosines, 2) + u * SECOND(sines, 3);
  STORE(out, u * LOAD(cosines, 2) - v * LOAD(sines, 3));
  store4(out, place.at[0] + (index)second.s0, place.step[0], place.count, other);
}
