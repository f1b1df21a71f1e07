"""Pictures of the clusters, and of how each method found them."""

from gpuclust.plot.choice import scales
from gpuclust.plot.grid import technique_sheet, visibility_histogram
from gpuclust.plot.hierarchy import condensed_tree
from gpuclust.plot.links import parent_links, spanning_tree
from gpuclust.plot.scatter import clusters
from gpuclust.plot.table import as_seen, table_clusters

__all__ = [
    "as_seen",
    "clusters",
    "condensed_tree",
    "parent_links",
    "scales",
    "spanning_tree",
    "table_clusters",
    "technique_sheet",
    "visibility_histogram",
]
