"""What the commands give: text, tables and pictures that a notebook shows inline."""

import base64
import html
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from . import _core
from ._inputs import FileName

if TYPE_CHECKING:
    import pandas as pd


class _Saveable:
    def __init__(self, render: Callable[[str], bytes]) -> None:
        self._render = render

    def save(self, file: FileName) -> None:
        """Writes the file. Its extension decides the format."""
        path = Path(file)
        path.write_bytes(self._render(path.suffix.removeprefix(".").lower()))

    def _picture(self) -> str:
        encoded = base64.b64encode(self._render("svg")).decode()
        return f'<img alt="A plot of the results" style="max-width:100%" src="data:image/svg+xml;base64,{encoded}">'


class Figure(_Saveable):
    """A picture, which can be saved as .svg or .png."""

    def _repr_html_(self) -> str:
        return self._picture()


class _Answer(_Saveable):
    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return self._render("json").decode()

    def to_pandas(self) -> "pd.DataFrame":
        """The table that the command saves with `--csv`."""
        # Importing pandas takes longer than most runs.
        import pandas as pd

        # A job may be called "NA".
        return pd.read_csv(io.BytesIO(self._render("csv")), keep_default_na=False, na_values=[""])

    def __repr__(self) -> str:
        return self._render("txt").decode()

    def _repr_html_(self) -> str:
        text = f'<pre style="white-space:pre;overflow-x:auto">{html.escape(repr(self))}</pre>'
        try:
            return text + self._picture()
        except _core.Error:
            # Not every answer has a picture.
            return text


class Results(_Answer):
    """A scenario's runs. They print as `gdssim run` prints them, and save as .txt, .json, .csv, .html, .svg or .png."""

    def __init__(self, results: _core.Results, met: bool) -> None:
        super().__init__(results.render)
        self._results = results
        self._met = met

    @property
    def met(self) -> bool:
        """False if a target in the scenario's `[expect]` is missed."""
        return self._met

    def plot(self, kind: str | None = None) -> Figure:
        """The picture that fits best, or a `kind`: paths, sweep, heat, latency, breakdown or time."""

        def render(extension: str) -> bytes:
            if extension not in ("svg", "png"):
                raise _core.Error(f"a picture cannot be saved as `.{extension}`\n  help: end its name in .svg or .png")
            return self._render(extension) if kind is None else self._results.plot(kind, extension)

        # A kind that does not suit these results is refused here, and not when it is shown.
        render("svg")
        return Figure(render)


class Report(_Answer):
    """A plan, an explanation, a calibration or an import. It prints as the command does.

    Each saves as .txt or .json; a plan also as .csv, .html, .svg or .png; a calibration as .toml, .svg or .png; an
    imported machine or scenario as .toml; imported measurements as .csv.
    """

    def __init__(self, report: _core.Report) -> None:
        super().__init__(report.render)
        self._met = report.met()

    @property
    def met(self) -> bool:
        """False for a plan in which no design is sure to meet the targets."""
        return self._met

    def to_pandas(self) -> "pd.DataFrame":
        """A plan's candidates, imported measurements, a calibration's fitted values, or else the JSON as rows."""
        import pandas as pd

        try:
            return super().to_pandas()
        except _core.Error:
            whole = json.loads(self.to_json())
            return pd.json_normalize(whole.get("fitted", whole.get("explanations", whole.get("diagnosis", whole))))
