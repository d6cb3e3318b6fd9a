"""Draws the plots of docs/benchmarks.md from the comparison's JSON output. Needs Matplotlib."""

import argparse
import json
from collections import defaultdict
from itertools import accumulate
from math import nan
from pathlib import Path
from statistics import median
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

Runs = dict[tuple[str, int, str], list[dict[str, Any]]]

OVERHEAD_BUDGET_MS = 100
CLIFF_BUDGET_MS = 16
CLIFF_METHODS = {
    "every_loop": "chunked",
    "best_fixed": "Best fixed size",
    "tune_once": "Tune once",
    "by_tenths": "10% steps",
    "running_mean": "Running mean",
}
EDITS = ("slice", "compact_slice", "by_block", "per_warp")


def read_runs(path: Path) -> tuple[str, Runs]:
    """Returns the device, and the repetitions by workload, budget and method."""
    output = json.loads(path.read_text())
    runs = defaultdict(list)
    for run in output["benchmarks"]:
        work, *rest = run["run_name"].split("/")
        if run["run_type"] == "iteration" and rest[0].startswith("budget_ms:"):
            runs[work, int(rest[0].removeprefix("budget_ms:")), rest[1]].append(run)
    return output["context"]["device"].split(",")[0], dict(runs)


def time_ratio(repetitions: list[dict[str, Any]]) -> float:
    return median(run["time_ratio"] for run in repetitions)


def plot_cliff(device: str, runs: Runs) -> Figure:
    figure, rows = plt.subplots(
        len(CLIFF_METHODS), figsize=(8, 5.2), sharex=True, sharey=True, layout="constrained"
    )
    for axes, (method, title) in zip(rows, CLIFF_METHODS.items()):
        repetitions = runs["cliff", CLIFF_BUDGET_MS, method]
        launches = [int(micros) / 1000 for micros in repetitions[0]["label"].split()]
        starts = [0, *accumulate(launches)][:-1]
        colours = ["tab:red" if took > CLIFF_BUDGET_MS else "tab:blue" for took in launches]
        outlines = [0.6 if took > 1 else 0 for took in launches]
        axes.bar(starts, launches, launches, align="edge", color=colours, edgecolor="white",
                 linewidth=outlines)
        axes.axhline(CLIFF_BUDGET_MS, color="black", linewidth=0.8, linestyle="--")
        axes.set(yscale="log", ylim=(0.03, 400), yticks=(0.1, CLIFF_BUDGET_MS),
                 yticklabels=("0.1", str(CLIFF_BUDGET_MS)))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.text(1.01, 0.5, f"{title}\nlongest launch {max(launches):.0f} ms\n"
                  f"{time_ratio(repetitions):.2f} of one launch's time",
                  transform=axes.transAxes, va="center", fontsize=9)
    rows[-1].set_xlabel("Time in the job's launches, ms")
    figure.supylabel("Duration of each launch, ms", fontsize=10)
    figure.suptitle(f"Blocks turn 200 times slower, at a budget of {CLIFF_BUDGET_MS} ms ({device})",
                    fontsize=11)
    return figure


def plot_overhead(device: str, runs: Runs) -> Figure:
    def percent(work: str, methods: tuple[str, ...]) -> float:
        keys = [(work, OVERHEAD_BUDGET_MS, method) for method in methods]
        return min((100 * (time_ratio(runs[key]) - 1) for key in keys if key in runs), default=nan)

    workloads = [work for work, budget, method in runs
                 if (budget, method) == (OVERHEAD_BUDGET_MS, "every_loop")
                 and not work.endswith("_x10")]
    workloads.sort(key=lambda work: -percent(work, ("every_loop",)))
    figure, axes = plt.subplots(figsize=(8, 7.5), layout="constrained")
    axes.barh(workloads, [percent(work, ("every_loop",)) for work in workloads],
              color="lightsteelblue", label="Unedited kernel")
    for methods, label, style in ((("outer_loops",), "Unedited, outer_loops", "k|"),
                                  (EDITS, "Edited by hand", "C1o")):
        axes.plot([percent(work, methods) for work in workloads], workloads, style, label=label)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel="Time beyond one launch's, %", ylim=(-1, len(workloads)))
    axes.grid(axis="x", alpha=0.3)
    axes.legend(loc="center right")
    axes.set_title(f"What slicing costs at {OVERHEAD_BUDGET_MS} ms ({device})", fontsize=11)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="build/bench/comparison.json")
    parser.add_argument("folder", type=Path, help="where to write cliff.png and overhead.png")
    arguments = parser.parse_args()
    device, runs = read_runs(arguments.results)
    plot_cliff(device, runs).savefig(arguments.folder / "cliff.png", dpi=110)
    plot_overhead(device, runs).savefig(arguments.folder / "overhead.png", dpi=110)


if __name__ == "__main__":
    main()
