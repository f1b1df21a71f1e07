// Known patterns of reads, for the traffic counts.

template <class Value>
__global__ void strided_reads(const Value* values, int lane_step, int round_step, int rounds,
                              Value* sums) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  Value sum = 0;
  for (int round = 0; round < rounds; ++round) {
    sum += values[thread * lane_step + round * round_step];
  }
  sums[thread] = sum;
}

// Odd lanes sit out the first round. The ballot brings them back in step for the second.
__global__ void uneven_reads(const float* values, int rounds, float* sums) {
  float sum = 0;
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x % 2 <= round) sum += values[round * 32 + threadIdx.x];
    sum += __ballot_sync(0xffffffffu, false);
  }
  sums[threadIdx.x] = sum;
}
