"""The HTML page in a real browser, against what JSONL and JSON say of the same documents."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.remote.webelement import WebElement

EXAMPLE = Path(__file__).parents[2] / "examples" / "report.pdf"
MARKUP = "We built </script><script>document.title = 'ran'</script> <b>wells</b> for water"
KEPT = "All of our packaging will be recyclable by 2025."
GONE, NEW = "We will plant 500,000 trees by 2024.", "We will train 9,000 cocoa farmers by 2028."
CHANGED = [
    "We aim to cut the carbon emissions of our stores by 30% by 2030.",
    "We now aim to cut carbon emissions from stores by 50% by 2030.",
]


@dataclass
class Page:
    browser: Chrome
    folder: Path
    records: list[dict[str, Any]]
    reports: list[dict[str, Any]]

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
        return [it for it in self.records if it["document"] == document and it["counted"]]

    def busiest_summary(self) -> dict[str, Any]:
        return dict(max(self.reports[0]["summaries"], key=lambda it: it["count"]))

    def open(self, name: str) -> None:
        self.browser.get((self.folder / name).as_uri())


def summarize(folder: Path, *arguments: object) -> bytes:
    program = shutil.which(os.environ.get("GOALSUM", "goalsum"))
    assert program, "GOALSUM names the binary"
    command = [Path(program).resolve(), "summarize", "--lines", *arguments]
    return subprocess.check_output(list(map(str, command)), cwd=folder)


def write_two_years(model: Path, folder: Path) -> None:
    """With a model that selects every sentence."""
    manifest = shutil.copytree(model, folder / "eager") / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"thresholds": [1e-9] * 17}))
    files = {
        "acme-2023.txt": [NEW, "We sold tea.", CHANGED[1], KEPT],
        "other-2022.txt": [GONE],
        "acme-2022.txt": [KEPT, CHANGED[0], GONE],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))
    summarize(folder, *files, "--model", "eager", "--format", "html", "-o", "years.html")


@pytest.fixture(scope="module")
def opened(model: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Page]:
    folder = tmp_path_factory.mktemp("page")
    shutil.copy(EXAMPLE, folder / "a #1.pdf")
    (folder / "b.txt").write_text("".join(f"{MARKUP} {'and ' * n}\n" for n in range(20)))
    command = ["a #1.pdf", "b.txt", "--model", model, "--passages", "all", "--format"]
    summarize(folder, *command, "html", "-o", "page.html")
    lines = summarize(folder, *command, "jsonl").splitlines()
    reports = json.loads(summarize(folder, *command, "json"))["documents"]
    write_two_years(model, folder)

    options = ChromeOptions()
    # Chromium's sandbox does not start in a container, and the page is our own.
    for flag in ["headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1440,900"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Named, since Selenium would otherwise download a browser of its own.
    driver = shutil.which("chromedriver")
    assert driver, "these tests need Chromium and its chromedriver on the PATH"
    with Chrome(options, ChromeService(driver)) as browser:
        yield Page(browser, folder, [json.loads(line) for line in lines], reports)


@pytest.fixture
def page(opened: Page) -> Iterator[Page]:
    opened.open("page.html")
    yield opened
    # A script's error shows here, and so does any request, which the page's policy refuses.
    assert opened.browser.get_log("browser") == []


def test_the_chart_and_the_heat_map_count_what_is_selected(page: Page) -> None:
    for row, name in enumerate(["a #1.pdf", "b.txt"], start=1):
        records = page.of(name)
        counts = [sum(goal in it["goals"] for it in records) for goal in range(1, 18)]
        cells = page.texts(f"#heat-map tbody tr:nth-child({row}) td:not(.total)")
        shares = [float(cell) if cell[0].isdigit() else 0 for cell in cells]
        assert shares == pytest.approx([100 * count / len(records) for count in counts], abs=0.051)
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


def test_passages_come_ranked_with_context_and_a_link(page: Page, model: Path) -> None:
    summary = page.busiest_summary()
    passages, section = summary["passages"], f"#goal-{summary['goal']}"
    flags = ("--model", model, "--goals", summary["goal"], "--format", "json")
    [short] = json.loads(summarize(page.folder, "a #1.pdf", *flags))["documents"][0]["summaries"]
    assert page.texts(f"{section} mark") == [it["text"] for it in short["passages"]]

    passages = sorted(passages, key=lambda it: it["index"])
    page.one(f"#coverage tbody tr:nth-child({summary['goal']}) .map i").click()
    assert passages[0]["text"] in page.browser.switch_to.active_element.text
    assert page.texts(f"{section} mark") == [it["text"] for it in passages]
    later = next(it for it in passages[1:] if page.records[it["index"]]["kind"] == "prose")
    assert page.records[later["index"] - 1]["text"] + " " in page.texts(f"{section} .context")
    links = [urlparse(link.get_attribute("href")) for link in page.all(f"{section} a")]
    assert [link.fragment for link in links] == [f"page={it['page']}" for it in passages]
    assert Path(url2pathname(str(links[0].path))).samefile(page.folder / "a #1.pdf")


def test_one_goal_stands_side_by_side_and_paper_gets_them_all(page: Page) -> None:
    summary = page.busiest_summary()
    page.one(f"#compare-{summary['goal']}").click()
    assert page.texts("#columns .title") == [report["title"] for report in page.reports]
    assert page.texts("#columns blockquote")[0].startswith(summary["passages"][0]["text"])
    for event, goals in [("beforeprint", 17), ("afterprint", 1)]:
        page.browser.execute_script("dispatchEvent(new Event(arguments[0]))", event)
        assert len(page.all("#columns section")) == goals


def test_two_years_of_a_company_show_what_became_of_its_targets(page: Page) -> None:
    page.open("years.html")
    fates = {"Kept": [KEPT, KEPT], "Changed": CHANGED, "Gone": [GONE], "New": [NEW]}
    for fate, expected in fates.items():
        quoted = page.texts(f"[data-fate={fate}] blockquote")
        assert [text.rpartition(" sentence")[0] for text in quoted] == expected

    # Now the other company's report is this one's latest.
    for field, text in [("title", "Acme"), ("year", "2024")]:
        edited = page.all(f"#columns .{field}")[1]
        edited.send_keys(Keys.CONTROL, "a")
        edited.send_keys(text, Keys.ENTER)
    assert page.texts("#changes thead th")[1:] == ["acme-2023", "Acme (2024)"]


def test_a_targets_figures_have_its_deadline_and_not_its_date(page: Page) -> None:
    source = (EXAMPLE.parents[1] / "src/render/html/changes.js").read_text("utf-8")
    script = source + "return figuresOf(arguments[0], 2023)"
    text = "In 2023 we resolved to cut waste by thirty percent in 2040."
    assert page.browser.execute_script(script, text) == "2040 30"


def test_a_search_keeps_the_passages_with_its_words(page: Page) -> None:
    page.one("#search").send_keys("CO(")
    assert page.texts("#passages") == ["No passage has these words."]
    page.one("#search").send_keys(Keys.BACKSPACE, "coa")
    found = page.texts("#passages mark")
    assert found
    assert all("cocoa" in text.lower() for text in found)


def test_markup_in_a_document_is_shown_and_not_run(page: Page) -> None:
    page.one("#heat-map tbody tr:nth-child(2) button").click()
    assert page.texts("mark")[0].startswith(MARKUP)
    assert page.browser.title == "2 reports · goalsum"
    assert not page.all("blockquote b")
