// Tests between a tile of queries and a tile of points.
#pragma once
#include "search.cuh"

__device__ inline double between_centres(const double* query_centres, int64 query_tiles,
                                         int64 query_tile, const double* centres, int64 tiles,
                                         int64 tile, int columns) {
  double total = 0;
  for (int column = 0; column < columns; column++) {
    total += square(query_centres[column * query_tiles + query_tile] - centres[column * tiles + tile]);
  }
  return total;
}

__device__ inline bool wholly_avoided(int tile_group, int avoided_by_all) {
  return tile_group != MIXED_GROUPS && tile_group == avoided_by_all;
}
