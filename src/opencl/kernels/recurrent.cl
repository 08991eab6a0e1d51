// A group takes one sequence in one direction through all its steps. The products of x are done
// already. All arrays are dense f32, and the matrices are [direction, inputs, outputs].

#include "activations.cl"
#include "faults.cl"

// As Cell and Coupling.
enum { RNN, GRU, LSTM };
enum { UNCOUPLED, FORGET_FROM_INPUT, INPUT_FROM_FORGET };

typedef struct {
  long steps;
  long batch;
  long directions;
  long gates;
  long hidden;
  long width;
  long place[4];
  Activation activation;
  Activation gate_activation;
  Activation output_activation;
  float gate_clip;
  float cell_clip;
  float projection_clip;
  float norm_epsilon;
  // The scale is 0 if the state is not rounded.
  float state_scale;
  float state_zero_point;
  int cell;
  int backward;
  int coupling;
  int reset_first;
  int biases;
} Layer;

#define EACH(i, count) for (index i = get_local_id(0); i < (count); i += GROUP_SIZE)

INLINE float clipped(float value, float limit) {
  return limit > 0 ? clip(value, -limit, limit) : value;
}

INLINE float column_product(global const float* column, index stride, global const float* values,
                            index size) {
  float total = 0;
#pragma unroll 8
  for (index k = 0; k < size; ++k) total = fma(column[k * stride], values[k], total);
  return total;
}

// The mean and the inverse deviation. Every work item adds them up for itself, as they are few.
OUTLINE float2 statistics(global const float* sums, index size, float epsilon) {
  float mean = 0;
  for (index i = 0; i < size; ++i) mean += sums[i];
  mean /= size;
  float variance = 0;
  for (index i = 0; i < size; ++i) variance += (sums[i] - mean) * (sums[i] - mean);
  return (float2)(mean, 1 / sqrt(variance / size + epsilon));
}

// `states` and `cells` hold the first values, and get the last. `work` has room for a step's gates
// and one more.
KERNEL recur(Layer layer, global const float* inputs, global const float* weights,
             global const float* bias, TENSOR(lengths), global const float* peepholes,
             global const float* projection, global const float* projection_bias,
             global const float* norm_scales, global float* states, global float* cells,
             global float* work, TENSOR(out), FAULT_LOG) {
  OPEN(lengths);
  OPEN(out);
  const index hidden = layer.hidden;
  const index width = layer.width;
  const index all = layer.gates * hidden;
  const index sequence = get_group_id(0);
  const index direction = sequence / (index)layer.batch;
  const index row = sequence % (index)layer.batch;
  global float* state = states + sequence * width;
  global float* cell = cells + sequence * hidden;
  global float* sums = work + sequence * (all + hidden);
  global float* shown = sums + all;
  global const float* matrix = weights + direction * width * all;

  long length =
      lengths.type == ABSENT ? layer.steps : load_integer(lengths, row * lengths.strides[0]);
  if (length < 0 || length > layer.steps) {
    REPORT(BAD_LENGTH, length, layer.steps, 0);
    length = 0;
  }
#define UNIT(gate, i) ((index)layer.place[gate] * hidden + (i))
#define BIAS(which, unit) \
  (which < layer.biases ? bias[(direction * layer.biases + which) * all + (unit)] : 0)
#define PEEP(which, i) (peepholes ? cell[i] * peepholes[(3 * direction + which) * hidden + (i)] : 0)
#define STATISTICS(gate) \
  (norm_scales ? statistics(sums + UNIT(gate, 0), hidden, layer.norm_epsilon) : 0)
#define NORMAL(unit, known)                                                               \
  (norm_scales ? (sums[unit] - known.x) * known.y * norm_scales[direction * all + (unit)] \
               : sums[unit])
#define GATE(gate, i, known, function)                                                             \
  activate(clipped(NORMAL(UNIT(gate, i), known) + BIAS(0, UNIT(gate, i)) + BIAS(1, UNIT(gate, i)), \
                   layer.gate_clip),                                                               \
           function)
  const float2 plain = 0;

  // A step has four phases, each of which needs all of the one before.
  for (index turn = 0; turn < 4 * length; ++turn) {
    const index step = turn / 4;
    const int phase = turn % 4;
    const index time = direction == 1 || layer.backward ? length - 1 - step : step;
    global const float* given =
        inputs + ((direction * (index)layer.steps + time) * (index)layer.batch + row) * all;
    EACH (unit, phase == 0 ? all : 0) {
      const index i = unit % hidden;
      const bool is_new = layer.cell == GRU && unit == UNIT(2, i);
      const float product =
          is_new && layer.reset_first ? 0 : column_product(matrix + unit, all, state, width);
      sums[unit] = is_new ? product
                          : given[unit] + product +
                                (unit == UNIT(0, i)   ? PEEP(0, i)
                                 : unit == UNIT(1, i) ? PEEP(2, i)
                                                      : 0);
    }
    if (phase == 1 && layer.cell == GRU) {
      EACH (i, hidden) {
        shown[i] = GATE(0, i, plain, layer.gate_activation) *
                   (layer.reset_first ? state[i] : sums[UNIT(2, i)] + BIAS(1, UNIT(2, i)));
      }
    } else if (phase == 1 && layer.cell == LSTM) {
      const float2 known[3] = {STATISTICS(0), STATISTICS(1), STATISTICS(2)};
      EACH (i, hidden) {
        const float input = GATE(0, i, known[0], layer.gate_activation);
        const float forget = GATE(1, i, known[1], layer.gate_activation);
        cell[i] = clipped((layer.coupling == FORGET_FROM_INPUT ? 1 - input : forget) * cell[i] +
                              (layer.coupling == INPUT_FROM_FORGET ? 1 - forget : input) *
                                  GATE(2, i, known[2], layer.activation),
                          layer.cell_clip);
        sums[UNIT(3, i)] += PEEP(1, i);
      }
    }
    const float2 last = phase == 2 ? STATISTICS(3) : 0;
    EACH (i, phase == 2 ? hidden : 0) {
      if (layer.cell == GRU) {
        const index unit = UNIT(2, i);
        const float past = layer.reset_first
                               ? column_product(matrix + unit, all, shown, width) + BIAS(1, unit)
                               : shown[i];
        const float update = GATE(1, i, plain, layer.gate_activation);
        state[i] =
            (1 - update) * activate(clipped(given[unit] + BIAS(0, unit) + past, layer.gate_clip),
                                    layer.activation) +
            update * state[i];
      } else {
        (projection ? shown : state)[i] = layer.cell == RNN
                                              ? GATE(0, i, plain, layer.activation)
                                              : GATE(3, i, last, layer.gate_activation) *
                                                    activate(cell[i], layer.output_activation);
      }
    }
    EACH (i, phase == 3 ? width : 0) {
      if (projection) {
        state[i] = clipped(
            column_product(projection + direction * hidden * width + i, width, shown, hidden) +
                (projection_bias ? projection_bias[direction * width + i] : 0),
            layer.projection_clip);
      }
      if (layer.state_scale > 0) {
        state[i] =
            layer.state_scale * clamp(rint(state[i] / layer.state_scale),
                                      -128 - layer.state_zero_point, 127 - layer.state_zero_point);
      }
      store(out,
            time * out.strides[0] + row * out.strides[1] + (direction * width + i) * out.strides[2],
            state[i]);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
  for (index time = length; time < layer.steps; ++time) {
    EACH (i, width) {
      store(out,
            time * out.strides[0] + row * out.strides[1] + (direction * width + i) * out.strides[2],
            0);
    }
  }
}
