"""Checks that each word which pdftotext finds in a PDF is in a unit or listed as left out.

Usage: python -m reference.pdf_words GOALSUM PDF...

The two programs part words differently, at hyphens and raised marks for one. So a word with no twin
may be a part of one of ours, or several of ours in a row. Each letter of ours is used once.
"""

import json
import re
import subprocess
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

# A unit has the page that it starts on, and its paragraph may pass pages of pictures or tables.
FURTHEST_START = 2

Pages = dict[int, Counter[str]]


def words(text: str) -> list[str]:
    """Runs of letters, and runs of digits."""
    return re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", text).casefold())


def our_words(goalsum: str, pdf: Path) -> tuple[Pages, Counter[str]]:
    """By page, and how many are left out for each reason."""
    child = subprocess.run(
        [goalsum, "read-pdf", "1-"], input=pdf.read_bytes(), capture_output=True, check=True
    )
    document = json.loads(child.stdout.splitlines()[-1]).get("Read", {})
    pages: Pages = defaultdict(Counter)
    reasons: Counter[str] = Counter()
    for unit in document.get("units", []):
        pages[unit["page"]["number"]].update(words(unit["text"]))
    for entry in document.get("left_out", []):
        pages[entry["page"]].update(words(entry["text"]))
        reasons[entry["reason"]] += len(words(entry["text"]))
    return pages, reasons


def their_words(pdf: Path) -> Pages:
    text = subprocess.run(["pdftotext", "-raw", pdf, "-"], capture_output=True, check=True).stdout
    pages = re.sub(r"(?<=[^\W\d])-\n(?=[^\W\d])", "", text.decode()).split("\f")
    return {at: Counter(words(page)) for at, page in enumerate(pages, 1)}


def lost(theirs: Pages, ours: Pages) -> list[tuple[int, str]]:
    """Their words that ours do not account for, with their pages. Uses up both."""
    present = {page: set(counts) for page, counts in ours.items()}
    for page, wanted in theirs.items():
        matched = wanted & ours[page]
        wanted -= matched
        ours[page] -= matched
    for page, wanted in theirs.items():
        for word in list(wanted.elements()):
            start = next((it for it in starts(word, page, present) if ours[it][word] > 0), None)
            if start is not None:
                wanted[word] -= 1
                ours[start][word] -= 1
    missing = []
    for page, wanted in theirs.items():
        spare = [ours[page - back] for back in range(FURTHEST_START + 1)]
        longest_first = sorted(wanted.elements(), key=len, reverse=True)
        missing += [(page, word) for word in longest_first if not take(word, spare)]
    return missing


def starts(word: str, page: int, present: dict[int, set[str]]) -> Iterator[int]:
    """The earlier pages that may have the word to spare: each that has it can pass on its own."""
    reach = page - FURTHEST_START
    while (page := page - 1) >= reach:
        if word in present.get(page, ()):
            reach = page - FURTHEST_START
            yield page


def take(word: str, spare: list[Counter[str]]) -> bool:
    """Removes the word from within a spare one, or as a spare one and then its rest."""
    ours = [(other, page) for page in spare for other in +page]
    holders = [(other, page) for other, page in ours if word in other]
    if holders:
        other, page = max(holders, key=lambda it: it[0].startswith(word) or it[0].endswith(word))
        page[other] -= 1
        page.update(filter(None, other.split(word, 1)))
        return True
    for other, page in sorted(ours, key=lambda it: -len(it[0])):
        if word.startswith(other):
            page[other] -= 1
            if take(word[len(other) :], spare):
                return True
            page[other] += 1
    return False


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    failures = 0
    for pdf in map(Path, sys.argv[2:]):
        theirs, (ours, reasons) = their_words(pdf), our_words(sys.argv[1], pdf)
        total = sum(counts.total() for counts in theirs.values())
        missing = lost(theirs, ours)
        print(f"{pdf.name}: {total} words, {len(missing)} lost, {reasons.total()} left out")
        print(f"  left out: {dict(reasons.most_common())}")
        for page, word in missing:
            print(f"  lost from page {page}: {word}")
        failures += len(missing)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
