"""The functions that do what the command's subcommands do."""

import json
import warnings
from collections.abc import Mapping
from typing import Any, TypeVar

from . import _core
from ._answers import Report, Results
from ._inputs import FileName, Measured, ScenarioLike, measurement_files, open_scenario
from ._progress import Progress, listening

_Warning = TypeVar("_Warning", _core.Scenario, _core.Report)


def _heard(source: _Warning) -> _Warning:
    for warning in source.warnings():
        warnings.warn(warning, stacklevel=3)
    return source


def run(
    scenario: ScenarioLike,
    set: Mapping[str, Any] | None = None,
    *,
    sweep: Mapping[str, Any] | None = None,
    progress: Progress = True,
) -> Results:
    """Simulates every variant, sweep point and path, on all cores.

    `scenario` is a built-in name, a file, or a dict with the tables of a file. `set` changes values by dotted key, and
    `sweep` gives dotted keys the values to try. `progress` is False for no bar, or a function that hears the share done.
    """
    axes = {f"sweep.{json.dumps(key, ensure_ascii=False)}": values for key, values in (sweep or {}).items()}
    opened = _heard(open_scenario(scenario, {**(set or {}), **axes}))
    with listening(progress) as listener:
        results = opened.run(listener)
    try:
        missed = [f"expectation missed by {miss}" for miss in opened.missed(results)]
    except _core.Error as error:
        # The results may have taken long, so they are kept.
        missed = [f"the expectations cannot be checked: {error}"]
    for miss in missed:
        warnings.warn(miss, stacklevel=2)
    return Results(results, met=not missed)


def plan(scenario: ScenarioLike, set: Mapping[str, Any] | None = None, *, progress: Progress = True) -> Report:
    """Finds the cheapest design that meets the targets of the scenario's `[plan]`."""
    opened = _heard(open_scenario(scenario, set))
    with listening(progress) as listener:
        return Report(opened.plan(listener))


def explain(
    scenario: ScenarioLike,
    set: Mapping[str, Any] | None = None,
    *,
    measured: Measured | None = None,
    progress: Progress = True,
) -> Report:
    """Shows each route, why it was taken and what would help; or why a `measured` machine differs from this one."""
    opened = _heard(open_scenario(scenario, set))
    with listening(progress) as listener:
        if measured is None:
            return Report(opened.explain(listener))
        with measurement_files(measured) as files:
            return Report(_heard(opened.diagnose(files, listener)))


def calibrate(
    scenario: ScenarioLike, measured: Measured, *, set: Mapping[str, Any] | None = None, progress: Progress = True
) -> Report:
    """Fits a machine to measurements: logs or points files, or a DataFrame with the columns of a points file."""
    opened = _heard(open_scenario(scenario, set))
    with listening(progress) as listener, measurement_files(measured) as files:
        return Report(_heard(opened.calibrate(files, listener)))


def import_files(*files: FileName) -> Report:
    """Turns other tools' files into a machine, a scenario or a table of measurements."""
    return Report(_heard(_core.import_files(files, lambda _: None)))
