"""`standcal calibrate`: the main job."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from standcal.cli import common
from standcal.cli.common import Output, Target, WorldName, choose_world, within
from standcal.cli.learning import Alpha, CameraFile, Gamma, learned_corrections
from standcal.cli.operator import confirm_skill
from standcal.cli.prior import simulator_stage
from standcal.job.errors import BadInput, StandcalError
from standcal.job.records import Event
from standcal.job.world import World

if TYPE_CHECKING:
    from standcal.cli.settings import Settings
    from standcal.learn.plan import Plan
    from standcal.runs.store import Store


class Method(StrEnum):
    GUIDED = "guided"
    PLAIN = "plain"


class Evidence(StrEnum):
    ALL = "all"
    OUTCOMES = "outcomes"


def calibrate(
    world: common.WorldOption = None,
    port: common.Port = None,
    camera: common.CameraSource = None,
    camera_file: CameraFile = None,
    config: common.Config = None,
    run: Annotated[
        Path | None,
        typer.Option("--run", help="Run folder; an unfinished one is resumed. Default: a new one."),
    ] = None,
    earlier: Annotated[
        Path | None, typer.Option("--from", help="Start from this run, check it and say what drifted.")
    ] = None,
    method: Annotated[
        Method, typer.Option(case_sensitive=False, help="plain is the tutorial's, and takes hours on an arm.")
    ] = Method.GUIDED,
    evidence: Annotated[
        Evidence, typer.Option(case_sensitive=False, help="outcomes: learn from verdicts and offsets alone.")
    ] = Evidence.ALL,
    tolerance: Annotated[
        float, within(0.05, 20, "Learn until every 95 % interval is within ± this many mm.", "--tolerance")
    ] = 1.0,
    max_skills: Annotated[
        int | None, within(1, 100_000, "Budget of skills. Default: 400, or 5000 for plain.", "--max-skills")
    ] = None,
    max_minutes: Annotated[float | None, within(0.1, 10_000, "Budget of arm time.", "--max-minutes")] = None,
    hours: Annotated[float, within(0, 1000, "Once verified, cycle until this much arm time.", "--hours")] = 0,
    notify: Annotated[
        str | None, typer.Option("--notify", help="Command to run when the run ends or needs a person.")
    ] = None,
    prior: Annotated[
        Path | None, typer.Option("--prior", help="Start from this Q-table and skip the simulator stage.")
    ] = None,
    alpha: Alpha = 0.3,
    gamma: Gamma = 0.95,
    zerror: common.ZError = None,
    zsag: common.ZSag = None,
    seed: common.Seed = 0,
    yes: common.Yes = False,
    step: common.Step = False,
    as_json: common.Json = False,
) -> None:
    """Check the set-up, learn the corrections on the arm, verify them with a clean row, and write them."""
    from standcal.cli.notify import notifier
    from standcal.cli.progress import summarise
    from standcal.cli.recording import open_run
    from standcal.cli.settings import load_settings
    from standcal.learn.plan import Plan
    from standcal.learn.qtable import QTable, Rule

    target = Target(
        choose_world(world, port, camera, WorldName.REAL), port, camera, seed, zerror, zsag, yes, step
    )
    settings, tell, out, rule = load_settings(config), notifier(notify), Output(as_json), Rule(alpha, gamma)
    if earlier and method is Method.PLAIN:
        raise BadInput(
            "--from needs --method guided. To start plain from an earlier table, give --prior FILE."
        )
    if earlier and run and earlier.resolve() == run.resolve():
        raise BadInput("--from and --run name the same folder. Give a new folder for --run.")
    before = learned_corrections(earlier, target.world, settings, out) if earlier else []
    table = QTable.load(prior) if prior else simulator_stage(settings.layout.blocks, rule)
    limits = (tolerance, max_skills, max_minutes, hours)
    plan = Plan(settings.layout, method.value, evidence.value, *limits, rule, seed, table, before)

    try:
        with open_run(run, target, settings, method.value, evidence=evidence.value) as store:
            if _finished(store, plan):
                out.say(
                    f"The run in {store.folder} is finished, and stays as it is. "
                    f"To check the arm again, give --from {store.folder} and another --run."
                )
            else:
                _carry_out(store, plan, target, settings, camera_file, out, tell)
            verified, verdict = summarise(store, out)
    except (Exception, KeyboardInterrupt) as error:
        tell(f"Calibration stopped. {str(error) or 'It was interrupted.'}")
        raise
    tell(verdict)
    if not verified:
        raise StandcalError(verdict)


def _finished(store: "Store", plan: "Plan") -> bool:
    """A run that its budget cut short goes on under a larger one."""
    match store.recall("cut short"):
        case ["skills", int(skills)] if plan.skills > skills:
            return False
        case ["minutes", float(minutes)] if plan.max_minutes is None or plan.max_minutes > minutes:
            return False
    return store.calibration() is not None


def _carry_out(
    store: "Store",
    plan: "Plan",
    target: Target,
    settings: "Settings",
    camera_file: Path | None,
    out: Output,
    tell: Callable[[str], None],
) -> None:
    from standcal.cli.progress import journal
    from standcal.cli.recording import conclude
    from standcal.learn import calibration
    from standcal.learn.plan import why_stopped

    def on_event(event: Event) -> None:
        store.add_event(event)
        if event.kind == "request":  # the world has already asked at the terminal
            tell(f"{event.message} (run {store.folder})")
        else:
            out.say(f"{event.kind.capitalize()}: {event.message}")

    done = store.totals().trials
    out.say(
        f"Resuming the run in {store.folder} after {done} trials." if done else f"Run folder: {store.folder}"
    )
    store.show("Checking the set-up")
    try:
        with _open(target, settings, store.folder, on_event, camera_file) as world:
            end = calibration.calibrate(world, plan, replace(journal(store, out), on_event=on_event))
            # Written before the arm parks, so that a fault on the way there costs nothing.
            store.show("Writing the results", end.arm_seconds)
            end.table.info = {"world": target.world.value, "method": plan.method, "verified": end.verified}
            end.table.save(store.model_path)
            conclude(
                store,
                settings,
                end.corrections,
                verified=end.verified,
                stopped=why_stopped(end.stopped, plan),
                diagnosis=end.diagnosis,
                notes=end.notes,
                simulator_dz_mm={c.state: plan.prior.best_dz_mm(c.state) for c in end.corrections},
            )
            budget = plan.skills if end.stopped == "skills" else plan.max_minutes
            store.remember("cut short", None if end.verified or end.diagnosis else [end.stopped, budget])
    except KeyboardInterrupt:
        out.say(f"Interrupted. To go on, give the same command with --run {store.folder}.")
        raise
    except StandcalError as error:
        if store.totals().trials and "--run" not in str(error):
            error.args = (f"{error} The run is saved: resume it with --run {store.folder}.",)
        raise


def _open(
    target: Target,
    settings: "Settings",
    folder: Path,
    on_event: Callable[[Event], None],
    camera_file: Path | None,
) -> AbstractContextManager[World]:
    """Here the rules world has an arm's senses and flaws; the tutorial's has nothing to measure with."""
    if target.world is not WorldName.RULES:
        from standcal.cli.connect import open_world

        return open_world(target, settings, folder=folder, on_event=on_event, camera_file=camera_file)

    import numpy as np

    from standcal.sim.rough import RoughWorld, draw_flaws

    rng, blocks = np.random.default_rng([target.seed, 2]), settings.layout.blocks
    flaws = replace(draw_flaws(rng, blocks), uneven_mm={})  # --zerror and --zsag are the whole height error
    world = RoughWorld(target.zerror_mm, target.zsag_mm, rng, blocks, flaws)
    if target.step:
        world.before_skill = confirm_skill
    return nullcontext(world)
