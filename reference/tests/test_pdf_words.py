from collections import Counter, defaultdict
from pathlib import Path

import pytest

from .. import engine, pdf_words

ROOT = Path(__file__).parents[2]
PDFS = [ROOT / "examples/report.pdf", *sorted(ROOT.glob("tests/pdf/cases/*.pdf"))]
# There pdftotext gives the wrong letters that goalsum mends.
MENDED = {"ti-ligature.pdf"}


def lost(theirs: str, ours: str) -> list[str]:
    pages: pdf_words.Pages = defaultdict(Counter, {1: Counter(pdf_words.words(ours))})
    return [word for _, word in pdf_words.lost({1: Counter(pdf_words.words(theirs))}, pages)]


def test_words_may_be_parted_differently_but_not_lost() -> None:
    assert lost("lowcarbon emis sions", "low-carbon emissions") == []
    assert lost("wells wells 41 tar", "wells 4 rat") == ["wells", "tar", "41"]


@pytest.mark.parametrize(
    "pdf", [it for it in PDFS if it.name not in MENDED], ids=lambda it: it.name
)
def test_no_word_that_pdftotext_finds_is_lost(goalsum: engine.Goalsum, pdf: Path) -> None:
    ours, _ = pdf_words.our_words(goalsum.binary, pdf)
    assert ours
    assert pdf_words.lost(pdf_words.their_words(pdf), ours) == []
