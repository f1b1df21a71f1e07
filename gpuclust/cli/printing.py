"""Printing a summary, for a person or as JSON."""

import json
import sys
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from gpuclust.cli.errors import printable
from gpuclust.wording import MIDDLING, counted, excerpt, listed, listed_by_reason, rounded, share

Summary = dict[str, Any]

# What fits one screen. The JSON has every cluster.
_MOST_CLUSTERS = 12
_TABLE_LINES = 16
_MOST_VALUES = 4
_PIPE_WIDTH = 120


def print_json(summary: Summary) -> None:
    print(json.dumps(summary, indent=2, default=asdict))


def print_counts(counts: Summary) -> None:
    Console().print(_text(_headline(counts), "bold"), soft_wrap=True)
    sizes = listed([f"{one['size']:,} in {_title(one)}" for one in counts["clusters"]])
    notes = [("Note", note) for note in counts["notes"]]
    written = [("Wrote", path) for path in counts["written"]]
    print_facts([("Rows", sizes or "none in a cluster"), *notes, *written])


def print_edits(summary: Summary) -> None:
    table = _counting_table(summary["clusters"])
    for cluster in summary["clusters"]:
        table.add_row(*_count_cells(cluster))
    Console(highlight=False).print(table, "")
    hint = "gpuclust predict labels a file's rows with these clusters, and can write a report."
    done = [("Edited", sentence) for sentence in summary["edits"]]
    print_facts([*done, *(("Wrote", path) for path in summary["written"]), ("Next", hint)])


def print_summary(summary: Summary) -> None:
    console = Console(highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    console.print(_text(_headline(summary), "bold"), soft_wrap=True)
    by_size = sorted(summary["clusters"], key=lambda cluster: -cluster["size"])
    if by_size:
        console.print()
        console.print(_cluster_table(by_size[:_MOST_CLUSTERS]))
    if rest := by_size[_MOST_CLUSTERS:]:
        n_rows = counted(sum(cluster["size"] for cluster in rest), "row")
        console.print(_text(f"and {counted(len(rest), 'smaller cluster')} with {n_rows} in all"))
    console.print()
    print_facts(_facts(summary), console)


def print_facts(facts: list[tuple[str, str]], console: Console | None = None) -> None:
    """Print headings with their text. The terminal wraps it, so a path can still be copied."""
    console = console or Console(highlight=False)
    width = max(len(heading) for heading, _ in facts) + 2
    for heading, text in facts:
        line = _text(heading.ljust(width), "yellow" if heading == "Note" else "cyan")
        if sys.stdout.isatty() and heading != "Wrote":
            grid = Table.grid()
            grid.add_column(no_wrap=True)
            grid.add_column(overflow="fold")
            grid.add_row(line, _text(text))
            console.print(grid)
        else:
            console.print(Text.assemble(line, _text(text)), soft_wrap=True)


def _headline(summary: Summary) -> str:
    noise = "no noise"
    if n_noise := summary["n_noise"]:
        by_rows = n_noise / (summary["n_rows"] - summary["n_left_out"])
        noise = f"{counted(n_noise, 'row')} of noise ({share(summary.get('noise_share', by_rows))})"
    left_out = f", {counted(n, 'row')} left out" if (n := summary["n_left_out"]) else ""
    found = f"{counted(summary['n_clusters'], 'cluster')} in {counted(summary['n_rows'], 'row')}"
    return f"{found} of {summary['file']}; {noise}{left_out}"


def _text(text: str, style: str = "") -> Text:
    """Text objects keep the user's brackets and colons from being read as markup or emoji."""
    return Text(printable(text, sys.stdout), style)


def _title(cluster: dict[str, Any]) -> str:
    name = f" {excerpt(cluster['name'])}" if "name" in cluster else ""
    return f"{cluster['cluster']}{name}"


def _counting_table(shown: list[dict[str, Any]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="cyan")
    table.add_column("Cluster", justify="left" if any("name" in one for one in shown) else "right")
    for heading in ("Rows", "Share", *["Confidence"] * any("confidence" in one for one in shown)):
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _count_cells(cluster: dict[str, Any]) -> list[Text | str]:
    confidence = [f"{cluster['confidence']:.2f}"] if "confidence" in cluster else []
    return [_text(_title(cluster)), f"{cluster['size']:,}", share(cluster["share"]), *confidence]


def _cluster_table(shown: list[dict[str, Any]]) -> Table:
    table = _counting_table(shown)
    table.add_column("Typical row", overflow="fold")
    if shown[0]["place"] is None:
        has_words = any(cluster["topic"] or cluster["markers"] for cluster in shown)
        heading = "Set apart by" if has_words else "Set apart by (median vs the rest)"
        table.add_column(heading, overflow="fold")
    else:
        table.add_column("Centre (latitude, longitude)", no_wrap=True)
        table.add_column("Radius", justify="right", no_wrap=True)
    for cluster in shown:
        table.add_row(
            *_count_cells(cluster),
            _text(_typical(**cluster["typical_row"])),
            *_distinctions(cluster, len(shown)),
        )
    return table


def _distinctions(cluster: dict[str, Any], n_shown: int) -> list[Text | str]:
    if place := cluster["place"]:
        centre = f"{place.latitude:.5f}, {place.longitude:.5f}"
        return [centre, f"{rounded(place.radius)} {place.unit}"]
    traits = [MIDDLING] * cluster["is_middling"] + list(map(str, cluster["set_apart_by"]))
    lines = traits[: _TABLE_LINES // n_shown] or ["no single column"] * (n_shown > 1)
    return [Text("\n").join(map(_text, lines))]


def _typical(row: int, values: dict[str, float], name: str | None) -> str:
    if name:
        return f"#{row} {excerpt(name)}"
    if 0 < len(values) <= _MOST_VALUES:
        return f"#{row} ({' '.join(map(rounded, values.values()))})"
    return f"#{row}"


def _findings(summary: Summary) -> list[tuple[str, str]]:
    chosen = "; ".join(_setting(name, value) for name, value in summary["chosen"].items())
    facts = [("Method", f"{summary['method']}, {summary['metric']} distance: {chosen}")]
    if summary["scores"] is not None:
        facts.append(("Score", scores_sentence(summary["scores"])))
    if summary["like"]:
        facts.append(("Numbers", numbers_sentence(summary["like"])))
        facts.append(("Moved", moves_sentence(summary)))
    if summary["outliers"]:
        facts.append(("Outliers", listed([f"#{one['row']}" for one in summary["outliers"]])))
    return facts + [("Note", note) for note in summary["notes"]]


def _facts(summary: Summary) -> list[tuple[str, str]]:
    used = listed([excerpt(name) for name in summary["columns_used"]])
    facts = [("Used", used + (" (standardised)" if summary["scaled"] else ""))]
    if left_out := summary["columns_left_out"]:
        facts.append(("Left out", listed_by_reason(left_out)))
    facts += [("Prepared", sentence) for sentence in summary["preparation"]]
    method, *rest = _findings(summary)
    facts.append(method)
    if found := summary["alternatives"]:
        others = (f"{one['n_clusters']:,} (agreement {one['agreement']:.2f})" for one in found)
        facts.append(("Or try", f"--n-clusters {', '.join(others)}"))
    facts += [("Device", f"{summary['device']}, {summary['seconds']:.1f} s"), *rest]
    facts += [("Hint", hint) for hint in summary["hints"]]
    hint = "-o labelled.csv saves the clusters, and --report clusters.html shows them."
    return facts + ([("Wrote", path) for path in summary["written"]] or [("Next", hint)])


def _setting(name: str, value: object) -> str:
    match name, value:
        case "result", _:
            return str(value)
        case "agreement", float():
            return f"agreement {value:.2f} of 1"
        case _, list():
            return f"{name} {listed([str(item) for item in value])}"
        case _, float():
            return f"{name} {rounded(value)}"
    return f"{name} {value}"


def numbers_sentence(like: dict[str, list[int]]) -> str:
    return "; ".join(
        f"{kind} {listed(list(map(str, some)))}" for kind, some in like.items() if some
    )


def moves_sentence(summary: Summary) -> str:
    def place(number: int) -> str:
        return "noise" if number < 0 else str(number)

    if not (n_moved := sum(one["rows"] for one in summary["moved"])):
        return "no row"
    moves = [
        f"{one['rows']:,} from {place(one['from'])} to {place(one['to'])}"
        for one in summary["moved"]
    ]
    n_placed = summary["n_rows"] - summary["n_left_out"]
    return f"{counted(n_moved, 'row')} ({share(n_moved / n_placed)}): {listed(moves)}"


def scores_sentence(scores: dict[str, float]) -> str:
    return (
        f"adjusted Rand index {scores['adjusted_rand_index']:.3f}, accuracy "
        f"{scores['accuracy']:.1%}, against {scores['n_classes']:,} known classes in "
        f"{counted(int(scores['n_scored']), 'row')}"
    )
