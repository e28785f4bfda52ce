"""How well each strategy decides, beside Thompson sampling and Vowpal Wabbit. Prints Markdown tables.

    python -m benchmarks.decisions DATA_FOLDER [--parts learning change] [--plot curves.png]

The folder holds bfcl.parquet, bfcl_timed.parquet, openhands.parquet and specialists.parquet.
docs/adaptive.md names their sources. Every figure is seeded, and none depends on the machine.
"""

import argparse
import logging
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import scenarios
from benchmarks.peers import Thompson, VowpalWabbit
from draftpick import Config, Selector
from draftpick.replay import replay

TABLES = ("bfcl", "openhands", "specialists")
THOMPSON = {
    "Thompson, each type": partial(Thompson, by_type=True),
    "Thompson, ignoring type": partial(Thompson, by_type=False),
}


def ours(config=None):
    return {name: partial(Selector, strategy=name, config=config) for name in ("adaptive", "uct")}


def wabbits(config=None):
    explorations = {"VW, epsilon 0.05": "--epsilon 0.05", "VW, SquareCB": "--squarecb"}
    return {
        name: partial(VowpalWabbit, exploration=exploration, config=config or Config())
        for name, exploration in explorations.items()
    }


def compare(options, table, *, config=None, **settings):
    """Results by player, and a random agent's. Vowpal Wabbit gets fewer runs, being far slower."""
    play = partial(replay, options.data / f"{table}.parquet", seed=options.seed, **settings)
    players = ours(config) | THOMPSON
    if config is None and not settings:
        players["round-robin"] = "round-robin"
    result = play(strategies=players, runs=options.runs)
    results = list(result.strategies)
    if options.vw_runs:
        results += play(strategies=wabbits(config), runs=options.vw_runs).strategies
    return {entry.name: entry for entry in results}, result


def show(title, columns):
    """`columns` maps each heading to its cells by row."""
    print(f"\n{title}\n\n| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(cells[row] for cells in columns.values())} |", flush=True)


def learning(options):
    runs = {table: compare(options, table) for table in TABLES}
    columns, many = {}, 10 * options.runs
    for table, (results, result) in runs.items():
        # One unlucky start moves a mean of 20 by half a point.
        again = replay(options.data / f"{table}.parquet", strategies="adaptive", runs=many, seed=options.seed)
        early = result.checkpoints.index(1_000)
        columns[table] = {
            name: f"{entry.gain_curve[early]:.1f} / {entry.gain:.1f}"
            for name, entry in ({f"adaptive, {many} runs": again["adaptive"]} | results).items()
        }
        columns[table][f"adaptive, the worst of {many}"] = f"- / {min(again['adaptive'].run_gains):.1f}"
    show("Points over random, in the first 1,000 / 5,000 tasks", columns)
    if options.plot:
        plot(runs, options.plot)


def in_flight(options):
    runs = {table: compare(options, table, in_flight=64, unanswered=0.05)[0] for table in TABLES}
    columns = {table: {name: f"{entry.gain:.1f}" for name, entry in runs[table].items()} for table in TABLES}
    show("Points over random in 5,000 tasks, with 64 in flight and 5% never answered", columns)


def long_run(options):
    columns = {}
    for table in TABLES:
        play = partial(replay, options.data / f"{table}.parquet", seed=options.seed, tasks=100_000)
        changes = []
        watched = {"adaptive": partial(ours()["adaptive"], on_drift=changes.append)}
        results = play(strategies=ours() | watched | THOMPSON, runs=options.runs).strategies
        columns[table] = {entry.name: f"{entry.gain:.1f}" for entry in results}
        columns[table]["False alarms of drift, in all runs"] = str(len(changes))
    show("Points over random in 100,000 tasks", columns)


def objectives(options):
    columns = {}
    for table, name, weight, mean in (
        ("bfcl_timed", "time_weight", 0.01, "mean_duration"),
        ("openhands", "cost_weight", 0.15, "mean_cost"),
    ):
        results, result = compare(options, table, config=Config(**{name: weight}))
        at_random = getattr(result.random_agent, mean)
        columns[f"{table}, `{name}={weight}`"] = {
            player: f"{1 - getattr(entry, mean) / at_random:.0%} / {entry.gain:.1f}"
            for player, entry in results.items()
        }
    show("Time or cost saved / points of success gained, against random, in 5,000 tasks", columns)


def change(options):
    watchful = {"uct with drift_detection": ours(Config(drift_detection=True))["uct"]}
    players = [(ours() | watchful | THOMPSON, options.runs), (wabbits(), options.vw_runs)]
    for types in (1, 8):
        columns = {"Tasks to the fallen": {}, "Tasks until it leads again": {}, "Until a newcomer leads": {}}
        for group, runs in players:
            seeds = range(options.seed, options.seed + runs)
            for name, player in group.items() if runs else ():
                wasted, recovery = zip(
                    *(scenarios.fall_and_recovery(player, types, s) for s in seeds), strict=True
                )
                arrival = [scenarios.newcomer(player, types, seed) for seed in seeds]
                for cells, values in zip(columns.values(), (wasted, recovery, arrival), strict=True):
                    cells[name] = mean_and_worst(values)
        show(f"A changing pool with {types} task type(s): the mean, and the worst run", columns)


def mean_and_worst(values):
    missed = np.isinf(values).sum()
    return (
        f"over 10,000 in {missed} of {len(values)}" if missed else f"{np.mean(values):,.0f} ({max(values):,})"
    )


def shapes(options):
    players = {"adaptive": "adaptive", **THOMPSON}
    columns = {name: {} for name in players}
    for shape in scenarios.SHAPES:
        table = scenarios.shaped_table(shape, options.seed)
        result = replay(
            table, strategies=players, tasks=25_000, runs=max(options.runs // 4, 1), seed=options.seed
        )
        early = result.checkpoints.index(5_000)
        for entry in result.strategies:
            columns[entry.name][shape] = f"{entry.gain_curve[early]:.1f} / {entry.gain:.1f}"
    show("Simulated pools: points over random in 5,000 / 25,000 tasks", columns)


def varied(options):
    pools = [scenarios.varied_pool(number, options.seed) for number in range(2 * options.runs)]
    lost = {
        name: np.array([scenarios.regret(player, *pool, options.seed, (1_000, 5_000)) for pool in pools])
        for name, player in (ours() | THOMPSON).items()
    }
    rival = np.minimum(*(lost[name] for name in THOMPSON)).sum(axis=0)
    cells = {name: "{:.2f} / {:.2f}".format(*lost[name].sum(axis=0) / rival) for name in ours()}
    show(f"{len(pools)} varied pools, in 1,000 / 5,000 tasks", {"Regret over the better Thompson's": cells})


def traffic(options):
    seeds = range(options.seed, options.seed + options.runs)
    scenes = {
        "Success, with poor newcomers: 1 type": partial(scenarios.poor_newcomers, types=1),
        "8 types": partial(scenarios.poor_newcomers, types=8),
        "Points over random, at ten tasks a day": scenarios.slow_traffic,
    }
    columns = {
        title: {
            name: f"{np.mean([scene(player, seed=seed) for seed in seeds]):.3g}"
            for name, player in ours().items()
        }
        for title, scene in scenes.items()
    }
    show("A stream of poor newcomers, and slow traffic", columns)


def plot(runs, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, (table, (results, result)) in zip(figure.subplots(1, len(runs)), runs.items(), strict=True):
        for name, entry in results.items():
            if name != "round-robin":
                style = "--" if name in THOMPSON else ":" if name.startswith("VW") else "-"
                width = 2.5 if name == "adaptive" else 1.4
                axes.plot(result.checkpoints[1:], entry.gain_curve[1:], style, label=name, linewidth=width)
        axes.set(title=table, xlabel="tasks", xlim=(0, result.tasks))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
    figure.axes[0].set_ylabel("points over random, so far")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False, fontsize=8
    )
    figure.savefig(path, dpi=110)


PARTS = {
    part.__name__: part
    for part in (learning, in_flight, long_run, objectives, change, shapes, varied, traffic)
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--vw-runs", type=int, default=3, help="0 leaves Vowpal Wabbit out")
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--plot", type=Path, help="where to draw the learning curves")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # a line for each change
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
