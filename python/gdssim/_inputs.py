"""Python's values as the scenarios and files that the simulator reads."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from . import _core

if TYPE_CHECKING:
    import pandas as pd

FileName: TypeAlias = str | os.PathLike[str]
ScenarioLike: TypeAlias = FileName | Mapping[str, Any]
Measured: TypeAlias = Union[FileName, Sequence[FileName], "pd.DataFrame"]


def _plain(value: object) -> object:
    """What `json` does not know: paths, ranges, and the numbers and arrays of NumPy and pandas."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a scenario cannot hold {value!r}")


def _toml(value: object, *, whole: bool = False) -> str:
    return _core.toml_of_json(json.dumps(value, default=_plain, allow_nan=False), whole)


def open_scenario(scenario: ScenarioLike, changes: Mapping[str, Any] | None) -> _core.Scenario:
    if isinstance(scenario, Mapping):
        opened = _core.Scenario.from_toml(_toml(scenario, whole=True))
    else:
        opened = _core.Scenario.load(scenario)
    for key, value in (changes or {}).items():
        # Text means what it would after `--set KEY=`.
        opened.set(key, value if isinstance(value, str) else _toml(value))
    return opened


@contextmanager
def measurement_files(measured: Measured) -> Iterator[Sequence[FileName]]:
    if isinstance(measured, str | os.PathLike):
        yield [measured]
    elif isinstance(measured, Sequence):
        yield measured
    else:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "points.csv")
            measured.to_csv(file, index=False)
            yield [file]
