"""The results among which AutoCluster chose."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from sklearn.utils.validation import check_is_fitted

from gpuclust.plot.view import axes_or_new

_LARGEST_DOT = 220  # In square points.
_SMALLEST_DOT = 8


def scales(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how many clusters AutoCluster finds as joins must be surer to hold.

    A dot's area shows the member's support. A long level stretch is a result to trust.

    Parameters
    ----------
    model : gpuclust.AutoCluster
    ax : matplotlib.axes.Axes, optional
        By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> import gpuclust
    >>> X, _ = make_moons(500, noise=0.05, random_state=0)
    >>> gpuclust.plot.scales(gpuclust.AutoCluster().fit(X)).get_ylabel()
    'clusters'
    """
    check_is_fitted(model, "members_", msg="scales needs a fitted AutoCluster.")
    ax = axes_or_new(ax)
    ax.set(
        xscale="log",
        yscale="log",
        xlabel="resolution: the odds that a join needs",
        ylabel="clusters",
    )
    ax.set_title(f"{model.chosen_}, agreement {model.agreement_:.2f}")
    chosen = f"chosen: {model.n_clusters_:,}"
    ax.axhline(max(model.n_clusters_, 1), color="black", linestyle="--", linewidth=1, label=chosen)
    strongest = max((member.support for member in model.members_), default=0) or 1
    for method in dict.fromkeys(member.method for member in model.members_):
        members = [member for member in model.members_ if member.method == method]
        places = [member.resolution or member.k for member in members]
        counts = [max(member.n_clusters, 1) for member in members]
        areas = [_SMALLEST_DOT + _LARGEST_DOT * member.support / strongest for member in members]
        [line] = ax.plot(places, counts, label=method)
        ax.scatter(places, counts, s=areas, color=line.get_color(), alpha=0.5, linewidths=0)
    for axis, steps in ((ax.xaxis, (1,)), (ax.yaxis, (1, 2, 5))):
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())
    ax.legend(title="dot area: support", frameon=False, fontsize="small")
    return ax
