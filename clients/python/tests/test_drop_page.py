"""The server's page at `/`, in a real browser."""

import json
import os
import shutil
import zipfile

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.support.wait import WebDriverWait

import goalsum
from pdfs import PAGES, pdf
from reference.engine import SAMPLE_REPORT

KEY = "a-key-for-the-tests-alone"
MARKUP = "<img src=x onerror=alert(1)>.txt"


class Page:
    def __init__(self, browser):
        self.browser = browser

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(it => it.textContent)"
        return self.browser.execute_script(script, selector)

    def until(self, condition):
        return WebDriverWait(self.browser, 120, 0.05).until(lambda _: condition())

    def drop(self, *paths):
        data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            event = {"type": step, "x": 100, "y": 100, "data": data}
            self.browser.execute_cdp_cmd("Input.dispatchDragEvent", event)

    def shown(self):
        """The documents of the summaries in the frame, once its script has drawn them."""
        script = """const page = document.getElementById("summaries").contentDocument;
            return page.querySelector(".nameplate") && page.getElementById("data").textContent"""
        data = self.browser.execute_script(script)
        return [report["document"] for report in json.loads(data)["reports"]] if data else []


@pytest.fixture(scope="module")
def browser():
    options = ChromeOptions()
    flags = ["headless", "disable-dev-shm-usage", "disable-background-networking"]
    # Chromium's sandbox does not start for root.
    for flag in [*flags, "window-size=1440,900", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Named, since Selenium would otherwise download a browser of its own.
    driver = shutil.which("chromedriver")
    assert driver, "these tests need Chromium and its chromedriver on the PATH"
    with Chrome(options, ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def page(browser, tmp_path):
    downloads = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    yield Page(browser)
    # A script's error shows here, and so does any request that the page's policy refuses.
    faults = [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
    assert [entry for entry in faults if entry["source"] != "network"] == []


def test_a_key_and_a_broken_pdf_among_good_reports(page, serve, tmp_path):
    server = serve("--keys", f"tests:{KEY}")
    shutil.copy(SAMPLE_REPORT.with_suffix(".pdf"), tmp_path / "good.pdf")
    (tmp_path / "broken.pdf").write_bytes(pdf(PAGES)[:60])
    (folder := tmp_path / "more").mkdir()
    (folder / "earlier_files").mkdir()
    (folder / "earlier.html").write_text('<meta name="generator" content="goalsum 0.1.0">')
    for name in (MARKUP, ".hidden.txt", "logo.png", "~$lock.docx", "earlier_files/part.txt"):
        (folder / name).write_text("We built </script><b>wells</b>. " + SAMPLE_REPORT.read_text())

    page.browser.get(f"http://{server.address}/")
    page.drop(tmp_path / "good.pdf", tmp_path / "broken.pdf", folder)
    page.until(lambda: page.texts("[data-state=waiting] .note") == ["Waiting"] * 3)
    page.until(page.one("#key").is_displayed)
    page.one("#key").send_keys("not-the-key", Keys.ENTER)
    page.until(lambda: "does not know" in page.one("#problem").text)
    page.one("#key").clear()
    page.one("#key").send_keys(KEY, Keys.ENTER)
    page.until(lambda: page.shown() == ["good.pdf", f"more/{MARKUP}"])
    assert page.one("#status").text == "2 of 3 reports read; 1 could not be read."
    assert page.texts("[data-state=failed] .name") == ["broken.pdf"]
    assert page.texts("[data-state=done] .name") == page.shown()

    page.browser.switch_to.frame(page.one("#summaries"))
    assert page.one("a[href*='#page=']").get_attribute("href").startswith("blob:")
    title = page.one(".nameplate[data-report='0'] .title")
    title.send_keys(Keys.CONTROL, "a")
    title.send_keys("Acme", Keys.ENTER)
    page.browser.switch_to.default_content()

    for ending in ("json", "xlsx", "html"):
        page.one(f"#downloads [value={ending}]").click()
        page.until((tmp_path / f"summaries.{ending}").exists)
    saved = json.loads((tmp_path / "summaries.json").read_text())
    with goalsum.Client(server.address, key=KEY) as client:
        due = client.summarize_file(tmp_path / "good.pdf")
    good = saved["documents"][0]
    quoted = [[passage["text"] for passage in one["passages"]] for one in good["summaries"]]
    assert quoted == [[passage.text for passage in one.passages] for one in due.summaries]
    assert any(quoted) and good["title"] == "Acme"
    assert [failure["document"] for failure in saved["failures"]] == ["broken.pdf"]
    with zipfile.ZipFile(tmp_path / "summaries.xlsx") as workbook:
        assert b"Acme" in workbook.read("xl/sharedStrings.xml")
    page.browser.get((tmp_path / "summaries.html").as_uri())
    assert "Acme" in page.texts(".nameplate .title") and "broken.pdf" in page.one(".notes").text


def test_progress_shows_and_a_report_can_be_read_by_another_model_or_removed(
    page, serve, detailed, tmp_path
):
    (path := tmp_path / "long.md").write_text("\n\n".join([SAMPLE_REPORT.read_text()] * 30))
    page.browser.get(f"http://{serve('--models', f'detailed={detailed}').address}/")
    page.browser.execute_script("""window.notes = [];
        new MutationObserver((all) => notes.push(...all.map((it) => it.addedNodes[0]?.data)))
            .observe(document.getElementById("reports"), { subtree: true, childList: true })""")
    page.one("#files").send_keys(str(path))
    page.until(lambda: page.shown() == ["long.md"])
    assert any(
        str(note).startswith("Scored ") for note in page.browser.execute_script("return notes")
    )

    targets = "return summaries.contentDocument.querySelector('#order [value=target]')?.text"
    assert not page.browser.execute_script(targets)
    page.one("#model").send_keys("detailed")
    page.until(lambda: page.browser.execute_script(targets))
    page.one(".remove").click()
    assert page.one("#empty").is_displayed() and not page.one("#downloads").is_displayed()
