"""Simulates the paths that data takes between storage and GPU memory.

>>> import gdssim
>>> results = gdssim.run("dgx-a100", set={"job.load.size": "64 KiB"})
>>> list(results.to_pandas().path)
['gds', 'bounce']
"""

from ._answers import Figure, Report, Results
from ._commands import calibrate, explain, import_files, plan, run
from ._core import VERSION as _VERSION
from ._core import Error

__all__ = ["Error", "Figure", "Report", "Results", "calibrate", "explain", "import_files", "plan", "run"]
__version__ = _VERSION
