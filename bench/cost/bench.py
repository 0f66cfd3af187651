"""What each mode costs on real programs, beside its peers. It takes about 18 minutes.

Arguments choose among the runtimes: lua, luajit, ruby, python, raku, java. Their figures replace
those in results.tsv, and the manual is brought up to date from that file.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from cost import publish, results
from cost.trials import RUNTIMES, Figure, Trial
from measure import Median, show
from turns import take_turns

# Each trial runs for as long as it is allowed, unless this stops it sooner.
MOST_ROUNDS = int(os.environ.get("VMSCOPE_BENCH_ROUNDS", "400"))


def run_round(trial: Trial, due: list[str], earlier: list[dict[str, float]]) -> dict[str, float]:
    """A spy's time is scaled by an unprofiled run beside it, to compare with those of the turns."""
    programs = {name: trial.variants[name] for name in due if name in trial.variants}
    expected = {
        name: statistics.median([times[name] / times[results.PLAIN] for times in earlier] or [1])
        for name in programs
    }
    times = take_turns(programs, expected)
    for name in (name for name in due if name in trial.spies):
        alone = trial.variants[results.PLAIN].time_alone()
        times[name] = times[results.PLAIN] * trial.spies[name]() / alone
    return times


def run_rounds(trial: Trial) -> list[dict[str, float]]:
    """Gives each round's times. No round is begun that would end after the trial's deadline."""
    shuffler, every = random.Random(0), trial.variants_and_spies()
    deadline = time.monotonic() + trial.seconds
    rounds: list[dict[str, float]] = []
    while len(rounds) < MOST_ROUNDS:
        due = [name for name in every if len(rounds) < trial.limits.get(name, MOST_ROUNDS)]
        expected = sum(rounds[-1][name] for name in due) if rounds else 0
        if not due or time.monotonic() + expected > deadline:
            break
        rounds.append(run_round(trial, shuffler.sample(due, len(due)), rounds))
    return rounds


def median_of(figure: Figure, rounds: list[dict[str, float]]) -> Median:
    complete = [times for times in rounds if times.keys() >= set(figure.variants)]
    return Median.of([figure.compute(*(times[n] for n in figure.variants)) for times in complete])


def measure(runtime: str, folder: Path) -> list[results.Result]:
    measured = []
    for trial in RUNTIMES[runtime](folder):
        rounds = run_rounds(trial)
        for figure in trial.figures:
            if set(trial.variants_and_spies()) >= set(figure.variants):
                median = median_of(figure, rounds)
                show(f"{runtime}, {trial.program}: {figure.name}", median, figure.goal)
                measured.append(results.Result.of(runtime, trial.program, figure.name, median))
    return measured


def main() -> None:
    chosen = sys.argv[1:] or list(RUNTIMES)
    if unknown := [name for name in chosen if name not in RUNTIMES]:
        sys.exit(f"no runtime '{unknown[0]}'. Choose among: {', '.join(RUNTIMES)}")
    for runtime in chosen:
        with tempfile.TemporaryDirectory() as folder:
            measured = measure(runtime, Path(folder))
        results.save([row for row in results.load() if row.runtime != runtime] + measured)
    publish.write()


if __name__ == "__main__":
    main()
