"""The scales at which the methods are run."""

from gpuclust.neighbors.points import Points

# Values of k, about four to a doubling.
LADDER = (4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 23, 27, 32, 38, 45, 54, 64, 76, 90)

# As points multiply, a small k only fragments, and neighbouring rungs say the same. Above each
# number of points: the smallest k, the largest, and the step along the ladder.
THINNING = ((150_000, 16, 64, 2), (20_000, 12, 64, 2))

# Modularity's usual resolution is 1. The lowest here join whatever is linked at all.
RESOLUTIONS = (1.4, 1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08, 0.05, 0.03, 0.015, 0.007, 0.003)

# Modularity cannot see a group that is a tiny share of the data, so large data also get these,
# each from POINTS_FOR_RESOLUTION times as many points.
FINE_RESOLUTIONS = (16.0, 11.0, 8.0, 5.6, 4.0, 2.8, 2.0)
POINTS_FOR_RESOLUTION = 5000


def ladder_for(points: Points) -> tuple[list[int], int]:
    """The values of k, rising, and how many rungs of the whole ladder each stands for."""
    widest = min(len(points) // 3, points.most_neighbors)
    for fewest_points, smallest, largest, step in THINNING:
        rungs = [k for k in LADDER if smallest <= k <= min(largest, widest)]
        if len(points) > fewest_points and len(rungs) > 2 * step:
            return rungs[::-step][::-1], step
    return [k for k in LADDER if k <= widest], 1


def resolutions_for(points: Points) -> list[float]:
    fine = [value for value in FINE_RESOLUTIONS if value * POINTS_FOR_RESOLUTION <= len(points)]
    return [*fine, *RESOLUTIONS]
