"""The facts that the commands report, as `--json` prints them. The text comes from them too."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gpuclust.cli import findings
from gpuclust.cli.errors import with_flags
from gpuclust.cli.printing import Summary
from gpuclust.cli.request import FitRequest
from gpuclust.storage import Renumbering
from gpuclust.tables import profile_clusters
from gpuclust.tables.files.outcomes import Legend, Tally
from gpuclust.tables.files.output import Output
from gpuclust.tables.files.sample import Sample
from gpuclust.tables.geography import USUAL_UNIT
from gpuclust.tables.io.reader import Notation
from gpuclust.wording import counted, excerpt, listed


def counts(
    file: Path,
    tally: Tally,
    legend: Legend,
    notations: Mapping[str, Notation | None],
    output: Output | None,
) -> Summary:
    """`notations` has an entry for each file, which is None if it has no rows."""
    found = list(filter(None, notations.values()))
    gaps = listed(list({excerpt(name): None for one in found for name in one.gaps}))
    where = f"empty cells in {gaps}" if gaps else "only zeros"
    cautions = []
    if tally.n_incomplete:
        rows = counted(tally.n_incomplete, "row")
        cautions.append(f"Placed {rows} by the other cells, despite {where}.")
    if n_lost := tally.n_left_out - sum(one.has_totals for one in found):
        cautions.append(f"No cluster for {counted(n_lost, 'row')} with {where}.")
    numbers = sorted(number for number in tally.sizes if number >= 0)
    return {
        "file": str(file),
        "n_rows": tally.n_rows,
        "n_clusters": len(numbers),
        "n_noise": tally.sizes[-1],
        "n_left_out": tally.n_left_out,
        "n_incomplete": tally.n_incomplete,
        "clusters": clusters({number: tally.sizes[number] for number in numbers}, legend),
        "notes": _file_notes(notations)
        + cautions
        + (output.notes(found[0].names) if output else []),
        "cautions": cautions,
    }


def clusters(sizes: Mapping[int, int], legend: Legend) -> list[dict[str, Any]]:
    """A cluster has a name or a confidence only if the model gives it one."""
    known: dict[str, dict] = {"name": legend.names, "confidence": legend.confidences}
    return [
        {"cluster": number, "size": size}
        | {key: one[number] for key, one in known.items() if number in one}
        for number, size in sizes.items()
    ]


def moved(change: Renumbering) -> list[dict[str, int]]:
    return [{"from": one.before, "to": one.after, "rows": round(one.rows)} for one in change.moves]


def add_findings(summary: Summary, request: FitRequest, model: Any, sample: Sample) -> None:
    (preparer, estimator), unit = model, request.eps_unit or USUAL_UNIT
    weights = None if sample.weights is None else sample.weights * sample.stands_for
    found = profile_clusters(
        sample.table, sample.labels, preparer, unit=unit, markers=sample.markers, weights=weights
    )
    total = sum(sample.totals.values())
    summary["noise_share"] = sample.totals.get(-1, 0) / total
    profiles = {profile.cluster: profile for profile in found}
    given = {"eps": request.eps} if request.eps else {}
    for cluster in summary["clusters"]:
        profile = profiles[cluster["cluster"]]
        row = int(sample.numbers[profile.typical_rows[0]])
        cluster["typical_row"] = {"row": row, "values": profile.values, "name": profile.name}
        cluster |= {"set_apart_by": profile.traits, "place": profile.place, "topic": profile.topic}
        cluster |= {"markers": profile.markers, "is_middling": profile.is_middling}
        cluster["share"] = sample.totals.get(profile.cluster, 0) / total
    summary |= {
        "columns_used": preparer.columns_,
        "scaled": preparer.scaled_,
        "logged": preparer.logged_,
        "preparation": preparer.notes_,
        "method": request.method,
        "metric": preparer.metric_,
        "chosen": given | findings.what_was_chosen(estimator),
        "device": estimator.device_,
        "alternatives": findings.alternatives(estimator),
    }
    for key in ("notes", "cautions"):
        summary[key] += findings.result_notes(estimator)


def _file_notes(notations: Mapping[str, Notation | None]) -> list[str]:
    """Many files that say the same are counted."""
    names = defaultdict(list)
    for name, notation in notations.items():
        for note in notation.notes if notation else ["There are no rows."]:
            names[with_flags(note)].append(name)
    homes = (some[0] if len(some) == 1 else counted(len(some), "file") for some in names.values())
    return list(names) if len(notations) == 1 else list(map("In {}: {}".format, homes, names))
