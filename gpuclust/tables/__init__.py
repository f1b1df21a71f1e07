"""From a table of mixed columns to a matrix, and from its labels back to the table's own terms."""

from gpuclust.tables.errors import TableError
from gpuclust.tables.markers import Marker
from gpuclust.tables.preparer import Prepared, TablePreparer
from gpuclust.tables.profiles import Profile, describe, profile_clusters
from gpuclust.tables.traits import Trait

__all__ = [
    "Marker",
    "Prepared",
    "Profile",
    "TableError",
    "TablePreparer",
    "Trait",
    "describe",
    "profile_clusters",
]
