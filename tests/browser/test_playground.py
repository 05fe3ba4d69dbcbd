"""Drives the file that `PLAYGROUND` names in headless Chromium, and holds it to the command that `GDSSIM` names."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

ADDRESS = Path(os.environ["PLAYGROUND"]).resolve().as_uri()
TESTS = Path(__file__).parent.parent
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000
# Short, because CI's build is unoptimised.
SMALL = """duration = "20 ms"
job.load = { op = "read", size = "1 MiB", threads = 16 }
[topology]
socket.cpu = { count = 2, part = "epyc-rome" }
switch.sw = { count = 2, on = "cpu", link = "gen4 x16" }
gpu.gpu = { on = "sw0", link = "gen4 x16" }
nvme.ssd = { count = 4, on = "sw0", link = "gen4 x4", read = "7 GB/s" }
"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """Every test also fails on a message in the console, or a request for anything but the file."""
    faults: list[str] = []
    with browser.new_context(offline=True, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", lambda message: faults.append(message.text))
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("request", lambda it: None if it.url.startswith((ADDRESS, "blob:")) else faults.append(it.url))
        yield context.new_page()
    assert not faults


def reach(page: Page, state: str = "done") -> None:
    expect(page.locator("body")).to_have_attribute("data-state", state)


def load(page: Page, toml: str = SMALL) -> None:
    page.goto(f"{ADDRESS}#{urlencode({'toml': toml})}")
    reach(page)


def figures(page: Page) -> str:
    reach(page)
    return page.locator(".figures").first.inner_text()


def unfold(page: Page, title: str) -> None:
    page.locator("summary", has_text=title).click()


def downloaded(page: Page, extension: str) -> Path:
    with page.expect_download() as download:
        page.locator(f"[data-save={extension}]").click()
    return download.value.path()


def test_a_lesson_is_answered_and_its_change_can_be_tried(page: Page) -> None:
    page.goto(ADDRESS)
    before = figures(page)
    page.locator(".prose button").click()
    assert figures(page) != before and page.locator(".prose").count() == 0
    page.locator("#start").select_option("machine-workstation")
    reach(page)
    assert "workstation" in page.locator(".about").inner_text()


def test_each_kind_of_control_changes_the_results_and_a_link_restores_them(page: Page) -> None:
    load(page)
    left, right = (view.bounding_box() for view in page.locator(".view .diagram").all())
    assert left and right and left["y"] == right["y"], "the routes stand side by side"
    seen = [figures(page)]
    unfold(page, "Share")
    for key, press in [("topology.nvme.ssd.count", "ArrowLeft"), ("topology.platform.acs", "Space")]:
        page.locator(f"[name='{key}']").press(press)
        seen.append(figures(page))
        expect(page.locator(f"[name='{key}']")).to_be_focused()
    page.locator("[name='topology.nvme.ssd0.on']").select_option("sw1")
    seen.append(figures(page))
    page.locator("[name='topology.software.nvidia_fs']").uncheck()
    seen.append(figures(page))
    assert len(set(seen)) == len(seen) and "host-bounce" in seen[-1]
    page.locator("[name='paths:bounce']").uncheck()
    expect(page.locator(".view")).to_have_count(1)

    other = page.context.new_page()
    other.goto(page.locator("#link").input_value())
    assert figures(other) == seen[-1]
    expect(other.locator("[name='topology.platform.acs']")).to_be_checked()
    other.locator("#changes button", has_text="nvidia_fs").click()
    assert figures(other) == seen[-2]


@pytest.mark.parametrize("link", (TESTS / "fixtures/format-1/playground-links.txt").read_text().split())
def test_links_from_a_released_playground_still_open(page: Page, link: str) -> None:
    page.goto(ADDRESS + link)
    reach(page)
    unfold(page, "Share")
    scenario = json.loads(downloaded(page, "json").read_bytes())["scenario"]
    assert (scenario["duration"], scenario["job"]["load"]["threads"]) == ("20 ms", 3)


def test_the_downloaded_scenario_gives_the_command_the_same_figures(page: Page) -> None:
    load(page)
    page.locator("[name='job.load.size']").press("ArrowRight")
    reach(page)
    unfold(page, "Share")
    command = [os.environ["GDSSIM"], "run", downloaded(page, "toml"), "--json"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert printed["scenario"]["job"]["load"]["size"] == "2 MiB"
    for ours, theirs in zip(json.loads(downloaded(page, "json").read_bytes())["runs"], printed["runs"], strict=True):
        assert ours["jobs"]["load"]["gib_s"] == pytest.approx(theirs["jobs"]["load"]["gib_s"], rel=0.01)
        assert ours["jobs"]["load"]["latency_us"] == pytest.approx(theirs["jobs"]["load"]["latency_us"], rel=0.02)
    assert downloaded(page, "svg").read_text().startswith("<svg")


def test_an_error_leads_to_its_line_and_a_long_run_can_be_stopped(page: Page) -> None:
    load(page)
    unfold(page, "Edit")
    page.locator("#toml").fill(SMALL.replace("threads", "thraeds"))
    expect(page.locator("#error")).to_contain_text("did you mean `threads`")
    page.get_by_text("Go to line 2").click()
    assert "thraeds" in page.locator("#toml").evaluate("it => it.value.slice(it.selectionStart, it.selectionEnd)")
    page.locator("#toml").fill(SMALL.replace("20 ms", "3000 s"))
    page.locator("#stop").click()
    reach(page, "stopped")
    page.locator("#again").click()
    page.locator("#toml").fill(SMALL)
    reach(page)
    expect(page.locator("#problem")).to_be_hidden()


@pytest.mark.parametrize(("file", "shown"), [("topo.txt", "gpu2"), ("trace.csv", "gpu0")])
def test_a_pasted_file_runs(page: Page, file: str, shown: str) -> None:
    load(page)
    unfold(page, "Use your own")
    page.locator("#pasted").fill((TESTS / "it/import/files" / file).read_text())
    page.locator("#import").click()
    expect(page.locator("#toml")).to_have_value(re.compile("^# Imported"))
    reach(page)
    expect(page.locator(".diagram").first).to_contain_text(shown)


def test_markup_stays_text(page: Page) -> None:
    load(page, (TESTS / "browser/hostile.toml").read_text())
    expect(page.locator(".diagram").first).to_contain_text('<b>&"x')
    unfold(page, "Use your own")
    page.locator("#pasted").fill("<img src=x onerror=console.log(1)>")
    page.locator("#import").click()
    expect(page.locator("#error")).to_contain_text("<img src=x")
    assert page.locator("img, svg b, table b, summary b, #report script").count() == 0


def test_it_fits_a_phone(page: Page) -> None:
    page.set_viewport_size({"width": 360, "height": 740})
    load(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator("h1")).to_be_in_viewport()
    expect(page.locator("#start")).to_be_in_viewport()
