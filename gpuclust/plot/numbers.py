"""Clusters' numbers in a picture, none of which covers another."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.transforms import Bbox

MOST_NUMBERED = 100
# Between two numbers, as a share of their height, so that 1 and 2 do not read as 12.
_GAP = 0.35


def add_numbers(ax: Axes, places: Mapping[int, np.ndarray], **style: Any) -> None:
    """Write each label at the first of its places that those before it leave free, if any."""
    halo = withStroke(linewidth=2.5, foreground="white")
    style = {"ha": "center", "path_effects": [halo], "in_layout": False, **style}
    texts = [ax.text(at[0, 0], at[0, 1], str(label), **style) for label, at in places.items()]
    ax.add_artist(_Placer(ax, list(zip(texts, places.values(), strict=True))))


class _Placer(Artist):
    """Moves the numbers just before they are drawn, since only then is the picture's size known."""

    def __init__(self, ax: Axes, numbers: list[tuple[Text, np.ndarray]]) -> None:
        super().__init__()
        self.set(zorder=Text.zorder - 1, in_layout=False)
        self._ax, self._numbers = ax, numbers

    def draw(self, renderer: RendererBase) -> None:
        taken: list[Bbox] = []
        for text, spots in self._numbers:
            text.set_visible(True)
            on_page = self._ax.transData.transform(spots)
            # A number that would hide its whole cluster stands above it.
            would_hide = np.ptp(on_page, axis=0).max() < text.get_window_extent(renderer).height
            text.set_verticalalignment("bottom" if would_hide else "center")
            for at in np.argsort(-on_page[:, 1]) if would_hide else range(len(spots)):
                text.set_position(spots[at])
                box = text.get_window_extent(renderer)
                is_in_frame = self._ax.bbox.contains(*on_page[at])
                if is_in_frame and not any(box.overlaps(other) for other in taken):
                    taken.append(box.padded(_GAP * box.height))
                    break
            else:
                text.set_visible(False)
