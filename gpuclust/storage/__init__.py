"""Models in files that hold only data, and cluster numbers that last from fit to fit."""

from gpuclust.storage.archive import ModelFileError
from gpuclust.storage.models import save
from gpuclust.storage.numbering import Renumbering, renumber_like

__all__ = ["ModelFileError", "Renumbering", "renumber_like", "save"]
