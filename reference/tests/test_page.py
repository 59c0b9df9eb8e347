"""The HTML page in a real browser, against what `--format jsonl` says of the same documents."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.remote.webelement import WebElement

EXAMPLE = Path(__file__).parents[2] / "examples" / "report.pdf"
MARKUP = "We built </script><script>document.title = 'ran'</script> <b>wells</b> for water"


@dataclass
class Page:
    browser: Chrome
    folder: Path
    records: list[dict[str, Any]]

    def all(self, selector: str) -> list[WebElement]:
        return self.browser.find_elements("css selector", selector)

    def one(self, selector: str) -> WebElement:
        return self.browser.find_element("css selector", selector)

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map(it => it.textContent)"
        return list(self.browser.execute_script(script, selector))

    def counts(self) -> list[int]:
        return [int(text) for text in self.texts("#coverage .count")]

    def of(self, document: str) -> list[dict[str, Any]]:
        return [record for record in self.records if record["document"] == document]

    def passages(self, goal: int) -> list[list[dict[str, Any]]]:
        runs = groupby(self.of("a #1.pdf"), lambda record: goal in record["goals"])
        return [list(run) for is_selected, run in runs if is_selected]

    def busiest_goal(self) -> int:
        return max(range(1, 18), key=lambda goal: len(self.passages(goal)))


@pytest.fixture(scope="module")
def opened(model: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Page]:
    folder = tmp_path_factory.mktemp("page")
    shutil.copy(EXAMPLE, folder / "a #1.pdf")
    (folder / "b.txt").write_text("".join(f"{MARKUP} {'and ' * n}\n" for n in range(20)))
    program = shutil.which(os.environ.get("GOALSUM", "goalsum"))
    assert program, "GOALSUM names the binary"
    command = [str(Path(program).resolve()), "summarize", "a #1.pdf", "b.txt", "--lines"]
    command += ["--model", str(model), "--format"]
    subprocess.run([*command, "html", "-o", "page.html"], cwd=folder, check=True)
    lines = subprocess.check_output([*command, "jsonl"], cwd=folder).splitlines()

    options = ChromeOptions()
    # Chromium's sandbox does not start in a container, and the page is our own.
    for flag in ["headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1440,900"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Named, since Selenium would otherwise download a browser of its own.
    driver = shutil.which("chromedriver")
    assert driver, "these tests need Chromium and its chromedriver on the PATH"
    with Chrome(options, ChromeService(driver)) as browser:
        yield Page(browser, folder, [json.loads(line) for line in lines])


@pytest.fixture
def page(opened: Page) -> Iterator[Page]:
    opened.browser.get((opened.folder / "page.html").as_uri())
    yield opened
    # A script's error shows here, and so does any request, which the page's policy refuses.
    assert opened.browser.get_log("browser") == []


def test_the_chart_and_the_heat_map_count_what_is_selected(page: Page) -> None:
    for row, name in enumerate(["a #1.pdf", "b.txt"], start=1):
        records = page.of(name)
        counts = [sum(goal in it["goals"] for it in records) for goal in range(1, 18)]
        sentences = sum(it["kind"] != "contents" for it in records)
        cells = page.texts(f"#heat-map tbody tr:nth-child({row}) td:not(.total)")
        shares = [float(cell) if cell[0].isdigit() else 0 for cell in cells]
        assert shares == pytest.approx([100 * count / sentences for count in counts], abs=0.051)
        page.one(f"#heat-map tbody tr:nth-child({row}) button").send_keys(Keys.ENTER)
        assert page.counts() == counts
        assert any(counts)


def test_the_control_selects_fewer_or_more(page: Page) -> None:
    totals = []
    for key in [Keys.HOME, *[Keys.RIGHT] * 8]:
        page.one("#step").send_keys(key)
        totals.append(sum(page.counts()))
    assert totals == sorted(totals, reverse=True)
    assert totals[0] > totals[4] > totals[8]
    assert totals[4] == sum(len(record["goals"]) for record in page.of("a #1.pdf"))


def test_neighbours_are_one_passage_with_its_context_and_a_link_to_its_page(page: Page) -> None:
    goal = page.busiest_goal()
    passages, section = page.passages(goal), f"#goal-{goal}"
    assert len(page.all(f"{section} li")) == 3 < len(passages)
    page.one(f"#coverage tbody tr:nth-child({goal}) .map i").click()
    assert passages[0][0]["text"] in page.browser.switch_to.active_element.text

    assert len(page.all(f"{section} li")) == len(passages)
    assert page.texts(f"{section} mark") == [it["text"] for run in passages for it in run]
    run = next(run for run in passages[1:] if run[0]["kind"] == "prose")
    assert page.of("a #1.pdf")[run[0]["index"] - 1]["text"] + " " in page.texts(
        f"{section} .context"
    )
    links = [urlparse(link.get_attribute("href")) for link in page.all(f"{section} a")]
    assert [link.fragment for link in links] == [f"page={run[0]['page']}" for run in passages]
    assert Path(url2pathname(str(links[0].path))).samefile(page.folder / "a #1.pdf")


def test_a_long_passage_unfolds(page: Page) -> None:
    page.one("#step").send_keys(Keys.HOME)
    fold = page.one(".fold")
    hidden = sum(int(it.text[1:].split()[0]) for it in fold.find_elements("xpath", "../button"))
    shown = len(page.all("mark"))
    fold.send_keys(Keys.ENTER)
    assert len(page.all("mark")) == shown + hidden > shown


def test_a_search_keeps_the_passages_with_its_words(page: Page) -> None:
    page.one("#search").send_keys("CO(")
    assert page.texts("#passages") == ["No passage has these words."]
    page.one("#search").send_keys(Keys.BACKSPACE, "coa")
    found = page.texts("#passages blockquote")
    assert found
    assert all("cocoa" in text.lower() for text in found)


def test_markup_in_a_document_is_shown_and_not_run(page: Page) -> None:
    page.one("#heat-map tbody tr:nth-child(2) button").click()
    assert page.texts("mark")[0].startswith(MARKUP)
    assert page.browser.title == "2 reports · goalsum"
    assert not page.all("blockquote b")
