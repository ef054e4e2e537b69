"""The commands that measure against labels."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..results.wording import duration
from . import options

DatasetFolder = Annotated[
    Path,
    Argument(metavar="DATASET", help="A benchmark as downloaded, or a folder with train/, test/ and labels.csv."),
]
LabelsPath = Annotated[
    Path | None, Option(metavar="PATH", help="The label file or folder, where there is a choice.")
]


def evaluate(
    dataset: DatasetFolder,
    preset: options.Preset = "realtime",
    protocol: Annotated[
        str, Option(metavar="NAME", help="deployable, published or published-search.")
    ] = "deployable",
    labels: LabelsPath = None,
    as_json: options.AsJson = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write metrics.json, roc.png and scores.png.")
    ] = None,
    encoder: options.Encoder = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = None,
    clock: options.Clock = None,
    join: options.Join = False,
    fps: options.Fps = None,
    precision: options.Precision = None,
    overrides: options.Overrides = None,
    detector: options.Detector = None,
    classes: options.Classes = None,
    boxes: options.Boxes = None,
    save_boxes: options.SaveBoxes = None,
    ray: options.Ray = None,
) -> None:
    """Fit on a data set's training videos, and measure on its test videos."""
    from ..research.evaluate import PROTOCOLS, evaluate
    from ..storage import check_outputs, write_text

    settings = options.settings_from(
        preset, overrides, encoder=encoder, precision=precision, detector=detector, classes=classes
    )
    if output:
        check_outputs(output, "metrics.json", rb'\{\s*"dataset"', ["roc.png", "scores.png"])
    evaluation = evaluate(
        dataset,
        preset=preset,
        protocol=protocol,
        labels=labels,
        fps=fps,
        ignore=ignore or (),
        timezone=timezone,
        clock=clock,
        join=join,
        boxes=boxes,
        save_boxes=save_boxes,
        ray=ray,
        progress=True,
        **settings,
    )
    document = json.dumps(evaluation.metrics, indent=1)
    print(document if as_json else _table(evaluation.metrics, PROTOCOLS[protocol]))
    if output:
        from ..research.plots import plot_roc, plot_scores

        write_text(output / "metrics.json", document)
        plot_roc(evaluation, output / "roc.png")
        plot_scores(evaluation, output / "scores.png")


def study(
    dataset: DatasetFolder,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For the results and the feature cache.")],
    preset: options.Preset = "paper",
    every: Annotated[int, Option(min=1, metavar="N", help="Encode one clip in N.")] = 1,
    curves: Annotated[list[str] | None, Option(metavar="VIDEO", help="Plot this test video. Repeatable.")] = None,
    labels: LabelsPath = None,
    encoder: options.Encoder = None,
    fps: options.Fps = None,
    precision: options.Precision = None,
    overrides: options.Overrides = None,
    detector: options.Detector = None,
    classes: options.Classes = None,
    boxes: options.Boxes = None,
) -> None:
    """Repeat the paper's ablation studies. An interrupted run resumes."""
    from ..api.model import given
    from ..research.datasets import open_dataset
    from ..research.studies.run import run_studies

    settings = options.settings_from(
        preset, overrides, encoder=encoder, precision=precision, detector=detector, classes=classes
    )
    data = open_dataset(dataset, labels, fps)
    print(run_studies(data, output, preset, settings, given(boxes=boxes), every, curves or ()))


def _table(metrics: dict[str, Any], protocol: str) -> str:
    def percent(value: float | None) -> str:
        return "undefined" if value is None else f"{100 * value:.1f}"

    interval = metrics["auroc_interval"]
    rows = {
        "Data set": "{dataset}: {videos} test videos, {frames:,} frames, {anomalous_frames:,} anomalous".format(
            **metrics
        ),
        "Labels": metrics["labels"],
        "Preset": metrics["preset"]
        + (f", one model for each of {metrics['models']} scenes" * (metrics["models"] > 1)),
        "Protocol": f"{metrics['protocol']} ({protocol})",
        "Micro AUROC": percent(metrics["auroc"])
        + (f" (95% interval {percent(interval[0])} to {percent(interval[1])})" if interval else ""),
        "Macro AUROC": f"{percent(metrics['macro_auroc'])} ({metrics['macro_videos']} videos with both classes)",
        "Average precision": percent(metrics["average_precision"]),
    }
    if "chosen" in metrics:
        rows["Weights"] = " ".join(f"{name}={value:g}" for name, value in metrics["chosen"].items())
    else:
        rows["Event recall"] = "{ranges_found} of {labelled_ranges} labelled ranges".format(**metrics)
        rows["False alarms"] = (
            f"{metrics['false_alarms']} in {duration(metrics['normal_s'])} of normal footage "
            f"({metrics['false_alarms_per_hour'] or 0:.0f} an hour)"
        )
        if metrics["boxes_touching_mask"] is not None:
            rows["Localisation"] = f"{metrics['boxes_touching_mask']:.0%} of boxes touch the mask at the peak"
    if metrics["unseen_s"]:
        rows["Not seen"] = f"{duration(metrics['unseen_s'])} of test footage, which no figure covers"
    rows["Speed"] = f"{metrics['frames_per_second']:,.1f} frames a second, from file to events"
    return "\n".join(f"{name:<18} {text}" for name, text in rows.items())
