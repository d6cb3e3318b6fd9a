"""Draws the plots of docs/benchmarks.md from the comparison's JSON output. Needs Matplotlib."""

import argparse
import json
from collections import defaultdict
from itertools import accumulate
from pathlib import Path
from statistics import median

import matplotlib.pyplot as plt

BUDGETS_MS = (2, 16, 100)
CLIFF_BUDGET_MS = 16
CLIFF_METHODS = {
    "compact_slice": "chunked (compact_slice)",
    "best_fixed": "Best fixed size",
    "tune_once": "Tune once",
    "by_tenths": "10% steps",
    "running_mean": "Running mean",
}
WAYS = ("slice", "compact_slice", "by_block", "per_warp", "for_each_range")


def read_runs(path):
    """Returns the device, and the repetitions by workload, budget and method."""
    output = json.loads(path.read_text())
    runs = defaultdict(list)
    for run in output["benchmarks"]:
        work, *rest = run["run_name"].split("/")
        if run["run_type"] == "iteration" and rest[0].startswith("budget_ms:"):
            runs[work, int(rest[0].removeprefix("budget_ms:")), rest[1]].append(run)
    return output["context"]["device"].split(",")[0], dict(runs)


def time_ratio(repetitions):
    return median(run["time_ratio"] for run in repetitions)


def plot_cliff(device, runs):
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
    figure.suptitle(f"Blocks turn 200 times dearer, at a budget of {CLIFF_BUDGET_MS} ms ({device})",
                    fontsize=11)
    return figure


def plot_overhead(device, runs):
    figure, axes = plt.subplots(figsize=(8, 5.2), layout="constrained")
    workloads = dict.fromkeys(work for work, budget, _ in runs if budget == min(BUDGETS_MS))
    for number, work in enumerate(workloads):
        best = [min(time_ratio(runs[work, budget, way]) for way in WAYS
                    if (work, budget, way) in runs)
                for budget in BUDGETS_MS]
        axes.plot(BUDGETS_MS, [100 * (ratio - 1) for ratio in best], label=work,
                  color=f"C{number % 10}", marker="os"[number // 10 % 2],
                  linestyle=("-", "--")[number // 10 % 2], markersize=4)
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=1, linscale=0.5)
    percentages = (-2, -1, 0, 1, 2, 5, 10, 20, 50, 100)
    axes.set(xlabel="Budget, ms", ylabel="Time beyond one launch's, %", xticks=BUDGETS_MS,
             xticklabels=BUDGETS_MS, yticks=percentages, yticklabels=percentages)
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8, frameon=False)
    axes.set_title(f"What slicing costs, in the better of two ways ({device})", fontsize=11)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="build/bench/comparison.json")
    parser.add_argument("folder", type=Path, help="where to write cliff.png and overhead.png")
    arguments = parser.parse_args()
    device, runs = read_runs(arguments.results)
    plot_cliff(device, runs).savefig(arguments.folder / "cliff.png", dpi=110)
    plot_overhead(device, runs).savefig(arguments.folder / "overhead.png", dpi=110)


if __name__ == "__main__":
    main()
