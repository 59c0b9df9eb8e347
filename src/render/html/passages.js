
// The open report's passages, goal by goal.

const goalsInOrder = () => {
  const share = (goal) => shareOf(state.report, goal);
  return state.byCoverage ? [...goals].sort((a, b) => share(b) - share(a)) : goals;
};

function drawPassages() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const sections = goalsInOrder().map((goal) => goalSection(goal, words)).filter(Boolean);
  const nothing = make("p", { class: "hint" }, "No passage has these words.");
  byId("passages").replaceChildren(...(sections.length ? sections : [nothing]));
  byId("expand").textContent = state.expanded.size ? "Show fewer" : "Show all";
}

function goalSection(goal, words) {
  const hasWords = ({ text }) => words.every((word) => text.toLowerCase().includes(word));
  const passages = passagesOf(state.report, goal).filter(hasWords);
  if (words.length && !passages.length) return null;

  const [id, isExpanded, best] = [`goal-${goal.number}`, state.expanded.has(goal), leading(passages)];
  const shown = isExpanded ? passages : best;
  const onclick = () => {
    state.expanded[isExpanded ? "delete" : "add"](goal);
    drawPassages();
    if (isExpanded) goTo(byId(id));
    else byId(id).querySelectorAll("li")[best.length].focus({ preventScroll: true });
  };
  const more = isExpanded ? "Show fewer" : `Show all ${counted(passages.length, "passage")}`;
  const { thresholds, more_passages } = summaryOf(state.report, goal);
  const sentences = counted(hitsOf(state.report, goal).length, "sentence");
  const figures = more_passages
    ? `The best ${counted(passages.length, "passage")} of ${sentences}`
    : passages.length
    ? sentences
    : "No match";
  return make(
    "section",
    { id, class: "goal card", style: colourOf(goal), tabindex: -1, "aria-label": nameOf(goal) },
    make("h3", { title: goal.wording }, badge(goal), goal.title),
    make("p", { class: "hint" }, `${figures} at a threshold of ${thresholds[state.step]?.toFixed(2)}`),
    lists(shown, passages, words),
    passages.length > best.length &&
      button({ class: "more", onclick, "aria-expanded": String(isExpanded) }, more),
  );
}

/** The passages that are `shown`, of `all`, in the order that the reader chose. */
function lists(shown, all, words) {
  const list = (passages) => make("ol", {}, passages.map((it) => passageItem(it, words)));
  const order = byId("order").value;
  if (!shown.length) return [];
  if (order === "best") return [list(shown)];
  if (order === "place") return [list([...shown].sort((a, b) => a.index - b.index))];
  const having = (passages, code) => passages.filter(({ targets }) => (targets[0] ?? "") === code);
  const codes = [...new Set(shown.map(({ targets }) => targets[0] ?? ""))];
  codes.sort((a, b) => !a - !b || a.localeCompare(b, "en", { numeric: true }));
  return codes.flatMap((code) => {
    const name = code ? `Target ${code}: ${data.targets[code]}` : "No particular target";
    const count = make("small", {}, counted(having(all, code).length, "passage"));
    return [make("h4", {}, name, " ", count), list(having(shown, code))];
  });
}

function passageItem(passage, words) {
  const { report } = state;
  const { text, index, last_index, page, printed_page } = passage;
  const place = placeOf(report, passage);
  const onclick = async ({ target }) => {
    await navigator.clipboard.writeText(`“${text}” (${labelOf(report)}, ${place.textContent})`);
    target.textContent = "Copied";
  };
  // A heading belongs to what follows it, so no context reaches across its top.
  const context = (at, heading) => {
    const unit = unitAt(report, heading)?.kind !== "heading" && unitAt(report, at);
    return unit && make("span", { class: `context ${unit.kind}` }, unit.text, " ");
  };
  const mark = make("mark", { lang: passage.language }, underlined(text, words));
  return make(
    "li",
    { tabindex: -1, "data-first": index, "data-last": last_index },
    make(
      "div",
      { class: "source" },
      make("b", { class: "score", title: "Score" }, passage.score.toFixed(2)),
      kindOf(passage),
      place,
      printed_page && printed_page !== String(page) && make("span", {}, `printed ${printed_page}`),
      navigator.clipboard && button({ onclick, title: "Copy with its source" }, "Copy"),
    ),
    make(
      "blockquote",
      {},
      context(index - 1, index),
      make("span", { class: unitAt(report, index)?.kind }, mark, " "),
      context(last_index + 1, last_index + 1),
    ),
  );
}

function underlined(text, words) {
  if (!words.length) return text;
  const any = words.map((word) => word.replace(/[^\p{L}\p{N}]/gu, "\\$&")).join("|");
  const parts = text.split(new RegExp(`(${any})`, "i"));
  return parts.map((part, at) => (at % 2 ? make("u", {}, part) : part));
}

function openGoal(goal) {
  if (byId("search").value) showAllPassages();
  goTo(byId(`goal-${goal.number}`));
}

function openSentence(goal, index) {
  byId("order").value = "place";
  state.expanded.add(goal);
  showAllPassages();
  const section = byId(`goal-${goal.number}`);
  const holds = ({ dataset }) => dataset.first <= index && index <= dataset.last;
  goTo([...section.querySelectorAll("li")].find(holds) ?? section);
}

function showAllPassages() {
  byId("search").value = "";
  drawPassages();
}
