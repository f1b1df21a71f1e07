"""The scales at which the methods are run."""

from gpuclust.density.mst_dc_adaptive import is_narrow
from gpuclust.neighbors.points import Points

# Values of k, about four to a doubling.
LADDER = (4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 23, 27, 32, 38, 45, 54, 64, 76, 90)

# As points multiply, a small k only fragments, and neighbouring rungs say the same. So above each
# number of points the ladder keeps every second rung of its upper part. The longest chance gap in
# a curve grows with n too, and takes a larger k to bridge.
THIN_LADDERS = ((150_000, (16, 23, 32, 45, 64)), (20_000, (12, 16, 23, 32, 45, 64)))
THIN_LADDER_ON_CURVES = (32, 45, 64, 90, 128)
THIN_STEP = 2

# Modularity's usual resolution is 1. The lowest here join whatever is linked at all.
RESOLUTIONS = (1.4, 1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08, 0.05, 0.03, 0.015, 0.007, 0.003)

# Modularity cannot see a group that is a tiny share of the data, so large data also get these,
# each from POINTS_FOR_RESOLUTION times as many points.
FINE_RESOLUTIONS = (32.0, 22.0, 16.0, 11.0, 8.0, 5.6, 4.0, 2.8, 2.0)
POINTS_FOR_RESOLUTION = 2500

# On a precomputed graph too narrow for a large k, only these can keep a long shape whole.
COARSE_RESOLUTIONS = (1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6)


def ladder_for(points: Points, on_curves: bool = False) -> tuple[list[int], int]:
    """The values of k, rising, and how many rungs of the whole ladder each stands for."""
    widest = min(len(points) // 3, points.most_neighbors)
    for fewest_points, ladder in THIN_LADDERS:
        if len(points) > fewest_points and not is_narrow(points):
            return [
                k for k in (THIN_LADDER_ON_CURVES if on_curves else ladder) if k <= widest
            ], THIN_STEP
    return [k for k in LADDER if k <= widest], 1


def resolutions_for(points: Points) -> list[float]:
    fine = [value for value in FINE_RESOLUTIONS if value * POINTS_FOR_RESOLUTION <= len(points)]
    return [*fine, *RESOLUTIONS, *(COARSE_RESOLUTIONS if is_narrow(points) else ())]
