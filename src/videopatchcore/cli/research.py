"""The commands that measure against labels."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import UsageError
from ..results.wording import duration
from . import options
from .shared import clock_options, footage_options, model_options, run_options, taking

DatasetFolder = Annotated[
    Path,
    Argument(metavar="DATASET", help="A benchmark as downloaded, or a folder with train/, test/ and labels.csv."),
]
LabelsPath = Annotated[
    Path | None, Option(metavar="PATH", help="The label file or folder, where there is a choice.")
]


@taking(model_options, footage_options, clock_options, run_options)
def evaluate(
    dataset: DatasetFolder,
    protocol: Annotated[
        str, Option(metavar="NAME", help="deployable, published or published-search.")
    ] = "deployable",
    labels: LabelsPath = None,
    tracks: Annotated[Path | None, Option(metavar="DIR", help="Published track files, for RBDC and TBDC.")] = None,
    scores: Annotated[
        Path | None, Option(metavar="FILE", help="Fit nothing, and measure this table of video,frame,score.")
    ] = None,
    as_json: options.AsJson = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write the figures, plots and scores here.")
    ] = None,
    maps: Annotated[bool, Option("--maps", help="Write each frame's heat map there too.")] = False,
    **shared: Any,
) -> None:
    """Fit on a data set's training videos, and measure on its test videos. The default preset is realtime."""
    from ..research.evaluate import PROTOCOLS, evaluate
    from ..research.output import claim, write_evaluation

    if maps and not output:
        raise UsageError("--maps needs a folder to write them to: add -o DIR.")
    if output:
        claim(output, scores=not scores)
    evaluation = evaluate(
        dataset, protocol=protocol, labels=labels, tracks=tracks, scores=scores, maps=maps, progress=True, **shared
    )
    print(json.dumps(evaluation.metrics, indent=1) if as_json else _table(evaluation.metrics, PROTOCOLS[protocol]))
    if output:
        write_evaluation(evaluation, output, scores=not scores, maps=maps)


@taking(model_options, footage_options)
def study(
    dataset: DatasetFolder,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For the results and the feature cache.")],
    every: Annotated[int, Option(min=1, metavar="N", help="Encode one clip in N.")] = 1,
    curves: Annotated[list[str] | None, Option(metavar="VIDEO", help="Plot this test video. Repeatable.")] = None,
    labels: LabelsPath = None,
    **shared: Any,
) -> None:
    """Repeat the paper's ablation studies. An interrupted run resumes. The default preset is paper."""
    from ..research.studies.run import run_studies

    print(run_studies(dataset, output, labels=labels, every=every, curves=curves or (), **shared))


def _table(metrics: dict[str, Any], protocol: str) -> str:
    rows = {
        "Data set": "{dataset}: {videos} test videos, {frames:,} frames, {anomalous_frames:,} anomalous".format(
            **metrics
        ),
        "Labels": metrics["labels"],
    }
    if "scores" in metrics:
        rows["Scores"] = metrics["scores"]
    else:
        several = f", one model for each of {metrics['models']} scenes" * (metrics["models"] > 1)
        rows |= {"Preset": metrics["preset"] + several, "Protocol": f"{metrics['protocol']} ({protocol})"}
    rows |= _by_frame(metrics) | _by_place(metrics) | _by_event(metrics)
    if "chosen" in metrics:
        rows["Weights"] = " ".join(f"{name}={value:g}" for name, value in metrics["chosen"].items())
    if metrics.get("unseen_s"):
        rows["Not seen"] = f"{duration(metrics['unseen_s'])} of test footage, which no figure covers"
    if metrics.get("unscored_frames"):
        rows["Not scored"] = f"{metrics['unscored_frames']:,} test frames, which no figure covers"
    if "frames_per_second" in metrics:
        rows["Speed"] = f"{metrics['frames_per_second']:,.1f} frames a second, from file to events"
    return "\n".join(f"{name:<18} {text}" for name, text in rows.items())


def _by_frame(metrics: dict[str, Any]) -> dict[str, str]:
    interval = metrics["auroc_interval"]
    return {
        "Micro AUROC": _percent(metrics["auroc"])
        + (f" (95% interval {_percent(interval[0])} to {_percent(interval[1])})" if interval else ""),
        "Macro AUROC": f"{_percent(metrics['macro_auroc'])} ({metrics['macro_videos']} videos with both classes)",
        "Average precision": _percent(metrics["average_precision"]),
    }


def _by_place(metrics: dict[str, Any]) -> dict[str, str]:
    rows = {}
    if metrics["rbdc"] is not None:
        basis = "published tracks" if metrics["tracks"] == "published" else "tracks derived from masks"
        figures = f"{_percent(metrics['rbdc'])}, {_percent(metrics['tbdc'])}"
        rows["RBDC, TBDC"] = f"{figures} ({basis}, {metrics['localised_videos']} videos)"
    if metrics["pixel_auroc"] is not None:
        rows["Pixel AUROC"] = _percent(metrics["pixel_auroc"])
    if metrics.get("boxes_touching_mask") is not None:
        rows["Events' boxes"] = f"{metrics['boxes_touching_mask']:.0%} touch the mask at the peak"
    return rows


def _by_event(metrics: dict[str, Any]) -> dict[str, str]:
    if "events" not in metrics:
        return {}
    return {
        "Event recall": "{ranges_found} of {labelled_ranges} labelled ranges".format(**metrics),
        "False alarms": f"{metrics['false_alarms']} in {duration(metrics['normal_s'])} of normal footage "
        f"({metrics['false_alarms_per_hour'] or 0:.0f} an hour)",
    }


def _percent(value: float | None) -> str:
    return "undefined" if value is None else f"{100 * value:.1f}"
