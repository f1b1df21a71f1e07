// One dense layer of a network. Each sum runs in the order of the inputs, as on the CPU.
#include "common.cuh"

// A thread for each output of each row. `width` is a multiple of the warp size, so a warp shares
// one row's inputs and reads consecutive weights.
__global__ void apply_layer(const float* __restrict__ inputs, int64 rows, int columns,
                            const float* __restrict__ weights, const float* __restrict__ biases,
                            int width, float least, float* outputs) {
  const int64 entry = global_thread();
  if (entry >= rows * width) return;
  const float* row = inputs + entry / width * columns;
  const int output = int(entry % width);
  float sum = biases[output];
  for (int column = 0; column < columns; column++) {
    sum += weights[column * width + output] * row[column];
  }
  outputs[entry] = sum > least ? sum : least;
}
