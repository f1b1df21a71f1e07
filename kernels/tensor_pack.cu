// Rounding rows to half precision, in the order in which the matrix instruction wants them.
#include "coordinates.cuh"
#include "tensor.cuh"

// Subtracting the centre rounds by 2^-53 of a coordinate, and so do the sums below for each column.
constexpr double FLOAT64_MARGIN = 0x1p-32;

// In the instruction's first operand, a lane holds two slots, eight apart, and of each two pairs
// of columns, eight apart. Its second operand takes the same registers, one slot at a time.
__device__ inline int64 packed_place(int64 slot, int column, int steps) {
  const int64 strip_step = slot / STRIP_SLOTS * steps + column / STEP_COLUMNS;
  const int64 fragment = strip_step * STRIP_FRAGMENTS + slot % STRIP_SLOTS / FRAGMENT_SLOTS;
  const int lane = int(slot % 8) * 4 + column % 8 / 2;
  const int word = column % STEP_COLUMNS / 8 * 2 + int(slot % FRAGMENT_SLOTS / 8);
  return (fragment * WARP_SIZE + lane) * 8 + word * 2 + column % 2;
}

// A warp for each slot. `packed` starts as zeros. For each slot it gives:
// - `norms`, the squared length of the rounded row;
// - `errors`, at least how far rounding moved the row, or infinity if it is out of range;
// - `starts`, which the product begins from: minus half of the norm, less its share of `slip`.
// `share_bits` rises to a float32 share such that each error is at most that share of the row's
// length plus the flushing error.
__global__ void pack_halves(COORDINATE_PARAMETERS(points), const int* __restrict__ slot_rows,
                            int64 slots, int columns, int steps, const double* __restrict__ centre,
                            double scale, double slip, bool whole_rows, uint16* packed,
                            double* norms, double* errors, float* starts, int* share_bits) {
  GATHER_COORDINATES(points);
  const int64 slot = global_warp();
  if (slot >= slots) return;
  const int row = slot_rows[slot];
  const Point point = points[max(row, 0)];
  double norm = 0;
  double error = 0;
  for (int column = lane_index(); row != EMPTY_SLOT && column < columns; column += WARP_SIZE) {
    const double exact = (point[column] - centre[column]) * scale;
    const bool fits = fabs(exact) <= LARGEST_HALF;
    const uint16 half = fits && fabs(exact) >= SMALLEST_HALF ? to_half(exact) : uint16(0);
    const double rounded = from_half(half);
    const int64 in_row = slot * steps * STEP_COLUMNS + column;
    packed[whole_rows ? in_row : packed_place(slot, column, steps)] = half;
    norm += square(rounded);
    error += fits ? square(rounded - exact) : infinity();
  }
  norm = warp_sum(norm);
  error = sqrt(warp_sum(error));
  if (lane_index() > 0) return;

  const double length = sqrt(norm);
  error += (length + error) * FLOAT64_MARGIN;
  norms[slot] = norm;
  errors[slot] = error;
  starts[slot] = row == EMPTY_SLOT ? -closed_floor() : float(-0.5 * (1 - slip) * norm);
  const double excess = error - flushing_error(columns);
  if (excess > 0 && length > 0) {
    const int bits = __float_as_int(__double2float_ru(excess / length));
    if (bits > *static_cast<volatile int*>(share_bits)) atomicMax(share_bits, bits);
  }
}
