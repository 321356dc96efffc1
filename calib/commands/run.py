"""`calib run`: compute the notebooks' records in one pass, then execute the notebooks on them."""

from argparse import Namespace

import pandas as pd

from calib.commands import parameters
from calib.commands.execution import executed
from calib.experiments import experiment_of, find_notebook, needs
from calib.outputs import headline
from calib.pages.report import write_report
from calib.runs import Run
from calib.steps import Step, missing


def main(arguments: Namespace) -> None:
    given = parameters(arguments)
    run = Run(**given, shard=arguments.shard, offline=arguments.dry_run)
    notebooks = list(dict.fromkeys(map(find_notebook, arguments.notebooks or run.study.notebooks)))
    plans = {notebook: run.steps(*experiment_of(notebook).PLANS) for notebook in notebooks}
    steps = [step for planned in plans.values() for step in planned]
    print(f"Study: {run.study.name}. Output folder: {run.out}", flush=True)
    for notebook in (notebook for notebook, planned in plans.items() if not planned and not arguments.shard):
        print(f"{notebook.stem} does not apply to this study: {needs(experiment_of(notebook), run.study)}")
    if arguments.dry_run:
        print(estimate(run, steps))
        for name in sorted(run.subjects.guessed):
            print(f"This assumes that {name} does not think. If it does, --set models.modes, or run it once.")
        return
    run.collect(steps, retry=True)
    if arguments.shard:
        left = len(missing(steps, run.store))
        waiting = f" {left:,} steps wait for other shards' records: run it again after them." if left else ""
        print(f"This shard is done.{waiting} When all are, run without --shard for the notebooks.")
        return
    for notebook in executed(notebooks, run.out, given):
        tables = [run.out / f"{name}.csv" for name in experiment_of(notebook).TABLES]
        for table in (table for table in tables if plans[notebook] and table.exists()):
            print(f"\n{table}\n{headline(pd.read_csv(table)).to_string(index=False)}", flush=True)
    print(f"\nReport: {write_report(run, steps)}")
    if ungraded := len(run.ungraded(steps)):
        print(f"\nThe judge gave no readable verdict on {ungraded:,} answers. Run again to retry them.")


def estimate(run: Run, steps: list[Step]) -> str:
    """What a run would compute."""
    lacking = [
        (step.kind, step.subject.model.id, step.subject.mode, 1, step.tokens)
        for step in missing(steps, run.store)
    ]
    ungraded = f"{len(run.ungraded(steps)):,} recorded answers need grading."
    if not lacking:
        return f"No record is missing. {ungraded}"
    table = pd.DataFrame(lacking, columns=["records", "model", "mode", "missing", "estimated_tokens"])
    table = table.groupby(["records", "model", "mode"], sort=False, as_index=False).sum()
    total = f"{table.missing.sum():,} records are missing: about {table.estimated_tokens.sum():,} tokens."
    judging = run.study.judge and f"\n{run.study.judge.id} also judges each new answer that the rules doubt."
    return f"{table.to_string(index=False)}\n{total} {ungraded}{judging or ''}"
