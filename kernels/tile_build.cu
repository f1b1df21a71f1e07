// Tiles for the search in many dimensions: runs of `tile_rows` points, each with a bounding ball
// and a float32 copy of its points, measured from that ball's centre.
//
//   centres: (column, tile)             packed: (tile, column, row of the tile)
#include "coordinates.cuh"
#include "tiles.cuh"

// A thread for each column of each tile.
__global__ void tile_centres(COORDINATE_PARAMETERS(points), const int* __restrict__ order,
                             int64 count, int columns, int tile_rows, int64 tiles,
                             double* centres) {
  GATHER_COORDINATES(points);
  const int64 tile = global_thread() / columns;
  const int column = int(global_thread() % columns);
  if (tile >= tiles) return;
  const int64 start = tile * tile_rows;
  const int64 stop = min(start + tile_rows, count);
  double total = 0;
  for (int64 position = start; position < stop; position++) {
    total += points[order[position]][column];
  }
  centres[column * tiles + tile] = total / double(stop - start);
}

// A warp for each tile.
__global__ void tile_radii(COORDINATE_PARAMETERS(points), const int* __restrict__ order,
                           int64 count, int columns, int tile_rows, int64 tiles,
                           const double* __restrict__ centres, double* radii) {
  GATHER_COORDINATES(points);
  const int64 tile = global_warp();
  if (tile >= tiles) return;
  double farthest = 0;
  for (int64 position = tile * tile_rows; position < min((tile + 1) * tile_rows, count); position++) {
    const Point point = points[order[position]];
    double total = 0;
    for (int column = lane_index(); column < columns; column += WARP_SIZE) {
      total += square(point[column] - centres[column * tiles + tile]);
    }
    farthest = fmax(farthest, warp_sum(total));
  }
  if (lane_index() == 0) radii[tile] = sqrt(farthest + TINY_SQUARE);
}

// A thread for each row of each tile. Rows past the end hold zeros.
__global__ void pack_tiles(COORDINATE_PARAMETERS(points), const int* __restrict__ order,
                           int64 count, int columns, int tile_rows, int64 tiles,
                           const double* __restrict__ centres, double scale, float* packed,
                           float* norms) {
  GATHER_COORDINATES(points);
  const int64 position = global_thread();
  const int64 tile = position / tile_rows;
  if (tile >= tiles) return;
  const Point point = points[order[min(position, count - 1)]];
  float norm = 0;
  for (int column = 0; column < columns; column++) {
    const double offset = point[column] - centres[column * tiles + tile];
    const float value = position < count ? float(offset * scale) : 0.0f;
    packed[(tile * columns + column) * tile_rows + position % tile_rows] = value;
    norm = fmaf(value, value, norm);
  }
  norms[position] = norm;
}

// A warp for each tile of queries: the tile of points with the nearest centre, among those that
// the queries need not avoid.
__global__ void nearest_tiles(const double* __restrict__ query_centres,
                              const int* __restrict__ query_groups, int64 query_tiles,
                              const double* __restrict__ centres,
                              const int* __restrict__ tile_groups, int64 tiles, int columns,
                              int* homes) {
  const int64 query_tile = global_warp();
  if (query_tile >= query_tiles) return;
  const int avoided = query_groups[query_tile];
  double least = infinity();
  int nearest = 0;
  for (int tile = lane_index(); tile < tiles; tile += WARP_SIZE) {
    const double squared =
        between_centres(query_centres, query_tiles, query_tile, centres, tiles, tile, columns);
    if (squared < least && !wholly_avoided(tile_groups[tile], avoided)) {
      least = squared;
      nearest = tile;
    }
  }
  nearest = warp_min(least == warp_min(least) ? nearest : LARGEST_INT);
  if (lane_index() == 0) homes[query_tile] = nearest;
}

// A thread for each pair of a tile of queries and a tile of points: counts those whose balls come
// within the queries' squared limit. It only estimates a search's cost.
__global__ void count_visits(const double* __restrict__ query_centres,
                             const double* __restrict__ query_radii,
                             const double* __restrict__ limits, int64 query_tiles,
                             const double* __restrict__ centres, const double* __restrict__ radii,
                             int64 tiles, int columns, int* visits) {
  const int64 query_tile = global_thread() / tiles;
  const int64 tile = global_thread() % tiles;
  if (query_tile >= query_tiles) return;
  const double reach = query_radii[query_tile] + radii[tile] + sqrt(limits[query_tile]);
  const double squared =
      between_centres(query_centres, query_tiles, query_tile, centres, tiles, tile, columns);
  if (squared <= square(reach)) atomicAdd(visits + query_tile, 1);
}
