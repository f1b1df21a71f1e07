"""One labelling from several: the sorting rules of McIlhany and Wiggins, and co-association."""

from gpuclust.ensemble.numbering import NOISE, number_by_population
from gpuclust.ensemble.rules import RULES, check_rule, combine

__all__ = ["NOISE", "RULES", "check_rule", "combine", "number_by_population"]
