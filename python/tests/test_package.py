"""The installed package, held to the command that Cargo built, which `GDSSIM` names."""

import _thread
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import gdssim
import numpy as np
import pandas as pd
import pytest

SCRIPT = str(Path(sys.executable).with_name("gdssim"))
MACHINE = {"gpu": {"gpu": {}}, "nvme": {"ssd": {"read": "4 GB/s", "price": 100}}}
SMALL: dict[str, Any] = {"topology": MACHINE, "paths": "gds", "duration": "50 ms", "job": {"load": {"threads": 16}}}
ENDLESS = {"duration": "3000 s", "job.load.size": "4 KiB"}


def command(*arguments: str, program: str = os.environ["GDSSIM"]) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def test_a_run_gives_the_text_json_and_table_of_the_command() -> None:
    results = gdssim.run("workstation", set={"job.load.size": "2 MiB", "job.load.threads": np.int64(4)})
    same = ["run", "workstation", "--set", "job.load.size=2 MiB", "--set", "job.load.threads=4"]
    assert results.to_json() == command(*same, "--json").stdout
    assert str(results) == command(*same, "--csv", "runs.csv").stdout
    pd.testing.assert_frame_equal(results.to_pandas(), pd.read_csv("runs.csv"))


def test_the_script_is_the_command() -> None:
    assert command("run", "workstation", program=SCRIPT).stdout == command("run", "workstation").stdout
    assert command("run", "nothing", program=SCRIPT).returncode == 2
    assert SCRIPT in command("run", "sweep-size-and-threads", "--slurm", "2", program=SCRIPT).stdout


def test_a_dict_can_be_swept() -> None:
    table = gdssim.run(SMALL, sweep={"topology.nvme.ssd.count": range(1, 3)}).to_pandas()
    assert list(table["topology.nvme.ssd.count"]) == [1, 2]
    assert list(table.gib_s) == pytest.approx([3.73, 7.45], rel=0.05)


def test_errors_and_warnings_have_the_words_of_the_command() -> None:
    with pytest.raises(gdssim.Error) as raised:
        gdssim.run("workstation", set={"job.load.sise": "4 KiB"})
    assert f"error: {raised.value}\n" == command("run", "workstation", "--set", "job.load.sise=4 KiB").stderr
    with pytest.raises(gdssim.Error, match="null"):
        gdssim.run({**SMALL, "seed": None})
    Path("topo.txt").write_text("\tGPU0\tCPU Affinity\nGPU0\t X \t0-15\n")
    with pytest.warns(UserWarning, match="drives"):
        gdssim.import_files("topo.txt")


def test_a_notebook_gets_the_table_and_a_picture_and_no_markup_of_the_users() -> None:
    shown = gdssim.run({**SMALL, "description": "<script>"})._repr_html_()
    assert "Throughput" in shown and "image/svg+xml" in shown and "<script>" not in shown


def test_an_extension_decides_the_format() -> None:
    results = gdssim.run(SMALL)
    results.save("page.html")
    results.plot("latency").save("latency.svg")
    assert Path("page.html").read_text().startswith("<!doctype") and Path("latency.svg").read_text().startswith("<svg")
    with pytest.raises(gdssim.Error, match=r"\.csv"):
        results.save("runs.xlsx")
    with pytest.raises(gdssim.Error, match="did you mean `latency`"):
        results.plot("latenzy")
    assert not Path("runs.xlsx").exists()


@pytest.mark.parametrize(("target", "met"), [("5 GB/s", True), ("900 GB/s", False)])
def test_a_plan_lists_its_candidates(target: str, met: bool) -> None:
    choices = {"choose": {"topology.nvme.ssd.count": [1, 4]}, "target": {"throughput": target}}
    plan = gdssim.plan({**SMALL, "plan": choices})
    assert plan.met == met and len(plan.to_pandas()) == 2 and "<img" in plan._repr_html_()


def test_a_missed_expectation_is_told() -> None:
    assert gdssim.run({**SMALL, "expect": {"throughput": "1 GB/s"}}).met
    with pytest.warns(UserWarning, match="expectation missed"):
        assert not gdssim.run({**SMALL, "expect": {"throughput": "9 GB/s"}}).met


def test_an_explanation_names_the_limit() -> None:
    explained = gdssim.explain(SMALL)
    assert "ssd" in explained._repr_html_() and list(explained.to_pandas()["run.path"]) == ["gds"]


def test_a_calibration_finds_the_drive_that_was_measured() -> None:
    row = {"tool": "gdsio", "op": "read", "xfer": "GPUD", "gpus": 1, "io_kib": 1024, "gib_s": 2.5}
    points = pd.DataFrame({**row, "threads": threads} for threads in (16, 24, 32, 48, 64, 96))
    with pytest.warns(UserWarning, match="few"):
        fit = gdssim.calibrate(SMALL, points)
    fit.save("fit.toml")
    assert not fit.to_pandas().empty
    assert gdssim.run(SMALL, {"calibration": Path("fit.toml")}).to_pandas().gib_s[0] == pytest.approx(2.5, rel=0.05)
    assert "diagnosis" in json.loads(gdssim.explain(SMALL, measured=points.head(1)).to_json())


def test_an_import_gives_a_scenario_that_runs() -> None:
    Path("job.fio").write_text("[read]\nrw=read\nbs=4m\ndirect=1\n")
    gdssim.import_files("job.fio").save("job.toml")
    assert set(gdssim.run(Path("job.toml")).to_pandas().job) == {"read"}


def test_other_threads_go_on_and_ctrl_c_stops_a_run() -> None:
    # The timer is a Python thread, so it fires only if the run has let go of the GIL.
    threading.Timer(1, _thread.interrupt_main).start()
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        gdssim.run(SMALL, ENDLESS)
    assert time.monotonic() - started < 20


def test_progress_is_heard_and_its_exception_stops_a_run() -> None:
    def stop_once_begun(share: float) -> None:
        if 0 < share < 1:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        gdssim.run(SMALL, {"duration": "300 s"}, progress=stop_once_begun)


def test_ctrl_c_stops_the_script() -> None:
    changes = [f"--set={key}={value}" for key, value in ENDLESS.items()]
    with subprocess.Popen([SCRIPT, "run", "workstation", *changes], stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) in (-signal.SIGINT, 130)
        finally:
            process.kill()
