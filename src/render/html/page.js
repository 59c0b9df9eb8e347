// Draws the page from the data of data.rs. A document's words only ever become text nodes.

const byId = (id) => document.getElementById(id);
const { goals, reports } = JSON.parse(byId("data").textContent);

const USUAL_STEP = Number(byId("step").defaultValue);
const FIRST_PASSAGES = 3;
const FIRST_SENTENCES = 5;
const MAP_CELLS = 60;
const RUNNING_TEXT = ["prose", "bullet", "footnote"];
// The United Nations' colours, and the goals on which a white number is hard to read.
const COLOURS = `#e5243b #dda63a #4c9f38 #c5192d #ff3a21 #26bde2 #fcc30b #a21942 #fd6925
  #dd1367 #fd9d24 #bf8b2e #3f7e44 #0a97d9 #56c02b #00689d #19486a`.split(/\s+/);
const LIGHT_COLOURS = [2, 3, 5, 6, 7, 9, 11, 12, 14, 15];

const state = {
  step: USUAL_STEP,
  report: reports[0],
  /** The goal that the heat map is sorted by. */
  sortedBy: null,
  byCoverage: false,
  /** The goals that show all of their passages. */
  expanded: new Set(),
};

// What is selected

const hitsOf = (report, goal) =>
  report.hits[goals.indexOf(goal)].filter(([, , strictest]) => strictest >= state.step);

/** Those that are quoted. A looser step also shows what a short summary cut. */
const shownOf = (report, goal) =>
  hitsOf(report, goal).filter(([, , , isCut]) => !isCut || state.step < USUAL_STEP);

const shareOf = (report, goal) => hitsOf(report, goal).length / (report.sentences || 1);

function unitAt(index) {
  const [text, kind, page] = state.report.units[index] ?? [];
  return text === undefined ? null : { index, text, kind, page };
}

/** Runs of neighbouring sentences, in reading order, each with the score of its best. */
function passagesOf(goal) {
  const passages = [];
  for (const [index, score] of shownOf(state.report, goal)) {
    if (passages.at(-1)?.units.at(-1).index !== index - 1) passages.push({ units: [], merit: -1 });
    const [passage, unit] = [passages.at(-1), { ...unitAt(index), score }];
    passage.units.push(unit);
    // A heading scores well and says nothing, so any sentence outranks a fragment.
    const merit = score + RUNNING_TEXT.includes(unit.kind);
    if (merit > passage.merit) Object.assign(passage, { merit, score, best: unit });
  }
  return passages;
}

function goalsInOrder() {
  const share = (goal) => shareOf(state.report, goal);
  return state.byCoverage ? [...goals].sort((a, b) => share(b) - share(a)) : goals;
}

// Words and elements

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1" : (100 * share).toFixed(1));
const wordsOf = (units) => units.map((unit) => unit.text).join(" ");
const nameOf = (goal) => (goal.wording ? `Goal ${goal.number}: ${goal.title}` : goal.title);

function placeName(first, last) {
  const [one, many] = state.report.pages ? ["p.", "pp."] : ["sentence", "sentences"];
  return first === last ? `${one} ${first}` : `${many} ${first}–${last}`;
}

const placeOf = (unit) => unit.page ?? unit.index + 1;

/** An element. Attributes that start with "on" are listeners, and absent values are left out. */
function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  const isGiven = (value) => value != null && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isGiven(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat().filter(isGiven)) element.append(child);
  return element;
}

const button = (attributes, ...children) =>
  make("button", { type: "button", ...attributes }, ...children);

function colourOf(goal) {
  if (!goal.wording) return "";
  const ink = LIGHT_COLOURS.includes(goal.number) ? "#111" : "#fff";
  return `--goal: ${COLOURS[goal.number - 1]}; --on-goal: ${ink}`;
}

const badge = (goal) => make("span", { class: "badge", style: colourOf(goal) }, goal.number);

function goTo(element) {
  element.scrollIntoView({ block: "start" });
  element.focus({ preventScroll: true });
}

// The heat map of reports by goals

function drawHeatMap() {
  const rows = reports.map((report) => ({ report, shares: goals.map((g) => shareOf(report, g)) }));
  const most = rows.reduce((most, row) => Math.max(most, ...row.shares), Number.MIN_VALUE);
  const sorted = goals.indexOf(state.sortedBy);
  if (sorted >= 0) rows.sort((a, b) => b.shares[sorted] - a.shares[sorted]);

  const heading = (goal) => {
    const id = `sort-${goal.number}`;
    const onclick = () => {
      state.sortedBy = state.sortedBy === goal ? null : goal;
      drawHeatMap();
      byId(id).focus();
    };
    const title = `${nameOf(goal)}. Sort by it`;
    return make(
      "th",
      { scope: "col", "aria-sort": goal === state.sortedBy && "descending" },
      button({ id, onclick, title, "aria-label": title }, badge(goal)),
    );
  };
  const cell = (report, goal, share) => {
    const heat = Math.sqrt(share / most);
    const attributes = {
      // The shades skip the middle, on which neither dark nor light figures are easy to read.
      style: `--heat: ${heat > 0.7 ? 40 + 60 * heat : 60 * heat}%`,
      class: heat > 0.7 && "hot",
      title: `${nameOf(goal)}, ${counted(hitsOf(report, goal).length, "sentence")}`,
      onclick: () => openReport(report, goal),
    };
    return make("td", attributes, share ? percent(share) : "–");
  };
  const row = ({ report, shares }) =>
    make(
      "tr",
      { "aria-current": report === state.report && "true" },
      make("th", { scope: "row" }, button({ onclick: () => openReport(report) }, report.name)),
      make("td", { class: "total" }, number(report.sentences)),
      goals.map((goal, at) => cell(report, goal, shares[at])),
    );
  const fixed = ["Report", "Sentences"].map((name) => make("th", { scope: "col" }, name));
  byId("heat-map").replaceChildren(
    make("thead", {}, make("tr", {}, fixed, goals.map(heading))),
    make("tbody", {}, rows.map(row)),
  );
}

function openReport(report, goal) {
  state.report = report;
  state.expanded.clear();
  draw();
  if (goal) openGoal(goal);
  else goTo(byId("overview-title"));
}

// One report's chart of coverage, beside its map

function drawOverview() {
  const { report } = state;
  const selected = new Set(goals.flatMap((goal) => hitsOf(report, goal).map(([index]) => index)));
  const share = percent(selected.size / (report.sentences || 1));
  byId("overview-title").textContent = reports.length > 1 ? report.name : "Coverage";
  byId("totals").textContent =
    `${number(selected.size)} of ${counted(report.sentences, "sentence")} selected (${share}%)` +
    (report.pages ? `, in a PDF of ${counted(report.pages, "page")}` : "");
  byId("warnings").replaceChildren(...report.warnings.map((line) => make("li", {}, line)));

  const most = Math.max(1, ...goals.map((goal) => hitsOf(report, goal).length));
  const row = (goal) => {
    const count = hitsOf(report, goal).length;
    const name = button({ onclick: () => openGoal(goal) }, badge(goal), goal.title);
    return make(
      "tr",
      { style: colourOf(goal), class: !count && "absent" },
      make("th", { scope: "row" }, name),
      make("td", { class: "count" }, number(count)),
      make("td", { class: "share" }, `${percent(shareOf(report, goal))}%`),
      make("td", {}, make("div", { class: "bar", style: `width: ${(100 * count) / most}%` })),
      make("td", {}, map(goal)),
    );
  };
  const onclick = () => {
    state.byCoverage = !state.byCoverage;
    draw();
    byId("sort-goals").focus();
  };
  const sort = button({ id: "sort-goals", onclick, title: "Sort by coverage" }, "Sentences");
  const ends = report.extent.map((place) => make("span", {}, placeName(place, place)));
  const axis = make("div", { class: "axis" }, ends[0], "Where", ends[1]);
  const heading = (attributes, content) => make("th", { scope: "col", ...attributes }, content);
  const headings = [
    heading({}, goals[0].wording ? "Goal" : "Topic"),
    heading({ colspan: 3, "aria-sort": state.byCoverage && "descending" }, sort),
    heading({}, axis),
  ];
  const columns = ["name", "count", "share", "bar", "map"];
  byId("coverage").replaceChildren(
    make("colgroup", {}, columns.map((name) => make("col", { class: `${name}-column` }))),
    make("thead", {}, make("tr", {}, headings)),
    make("tbody", {}, goalsInOrder().map(row)),
  );
}

/** A strip from the report's start to its end, darker where more sentences are selected. */
function map(goal) {
  const [first, last] = state.report.extent;
  const placesInCell = Math.ceil((last - first + 1) / MAP_CELLS);
  const cellOf = (place) => Math.floor((place - first) / placesInCell);
  const cells = new Map();
  for (const [index] of hitsOf(state.report, goal)) {
    const at = cellOf(placeOf(unitAt(index)));
    if (!cells.has(at)) cells.set(at, []);
    cells.get(at).push(unitAt(index));
  }
  const span = (units) => placeName(placeOf(units[0]), placeOf(units.at(-1)));
  const sentencesInCell = state.report.sentences / (cellOf(last) + 1);
  const shade = (units) => Math.min(1, 0.2 + Math.sqrt(units.length / sentencesInCell));
  const marks = [...cells].map(([at, units]) =>
    make("i", {
      style: `grid-column: ${at + 1}; opacity: ${shade(units)}`,
      title: `${span(units)}: ${counted(units.length, "sentence")}`,
      onclick: () => openSentence(goal, units[0].index),
    }),
  );
  const label = [...cells.values()].map(span).join(", ") || "Nowhere";
  const style = `--cells: ${cellOf(last) + 1}`;
  return make("div", { class: "map", role: "img", "aria-label": label, style }, marks);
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
  goTo(section.querySelector(`[data-index="${index}"]`)?.closest("li") ?? section);
}

function showAllPassages() {
  byId("search").value = "";
  drawPassages();
}

// Each goal's passages

function drawPassages() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const sections = goalsInOrder().map((goal) => goalSection(goal, words)).filter(Boolean);
  const nothing = make("p", { class: "hint" }, "No passage has these words.");
  byId("passages").replaceChildren(...(sections.length ? sections : [nothing]));
  byId("expand").textContent = state.expanded.size ? "Show fewer" : "Show all";
}

function goalSection(goal, words) {
  const hasWords = ({ units }) => words.every((it) => wordsOf(units).toLowerCase().includes(it));
  const passages = passagesOf(goal).filter(hasWords);
  if (words.length && !passages.length) return null;
  if (byId("order").value === "best") passages.sort((a, b) => b.merit - a.merit);

  const [id, isExpanded] = [`goal-${goal.number}`, state.expanded.has(goal)];
  const onclick = () => {
    state.expanded[isExpanded ? "delete" : "add"](goal);
    drawPassages();
    if (isExpanded) goTo(byId(id));
    else byId(id).querySelectorAll("li")[FIRST_PASSAGES].focus({ preventScroll: true });
  };
  const more = isExpanded ? "Show fewer" : `Show all ${counted(passages.length, "passage")}`;
  const shown = isExpanded ? passages : passages.slice(0, FIRST_PASSAGES);
  const item = (passage) => passageItem(passage, words, isExpanded || words.length > 0);
  const sentences = passages.reduce((sum, passage) => sum + passage.units.length, 0);
  const threshold = goal.thresholds[state.step].toFixed(2);
  const selected = hitsOf(state.report, goal).length;
  const isCut = shownOf(state.report, goal).length < selected;
  const figures = isCut
    ? `The best ${number(sentences)} of ${counted(selected, "sentence")}`
    : passages.length
    ? `${counted(sentences, "sentence")} in ${counted(passages.length, "passage")}`
    : "No sentence is selected";
  return make(
    "section",
    { id, class: "goal card", style: colourOf(goal), tabindex: -1, "aria-label": nameOf(goal) },
    make("h3", { title: goal.wording }, badge(goal), goal.title),
    make("p", { class: "hint" }, `${figures} at a threshold of ${threshold}`),
    shown.length > 0 && make("ol", {}, shown.map(item)),
    passages.length > FIRST_PASSAGES &&
      button({ class: "more", onclick, "aria-expanded": String(isExpanded) }, more),
  );
}

function passageItem(passage, words, isWhole) {
  const { name, link, printed } = state.report;
  const [quote, shown] = quoteOf(passage, words, isWhole);
  const [first, last] = [shown[0], shown.at(-1)];
  const place = placeName(placeOf(first), placeOf(last));
  const ownNumber = printed[first.page] !== String(first.page) && printed[first.page];
  const source = link
    ? make("a", { href: `${link}#page=${first.page}`, target: "_blank" }, place)
    : make("span", {}, place);
  const onclick = async ({ target }) => {
    await navigator.clipboard.writeText(`“${wordsOf(shown)}” (${name}, ${place})`);
    target.textContent = "Copied";
  };
  return make(
    "li",
    { tabindex: -1 },
    make(
      "div",
      { class: "source" },
      make("b", { class: "score", title: "Score" }, passage.score.toFixed(2)),
      source,
      ownNumber && make("span", {}, `printed ${ownNumber}`),
      navigator.clipboard && button({ onclick, title: "Copy with its source" }, "Copy"),
    ),
    quote,
  );
}

/** A passage between its neighbours, or a long one's best part; and the sentences that it shows. */
function quoteOf(passage, words, isWhole) {
  const { units, best } = passage;
  const length = isWhole || units.length <= FIRST_SENTENCES + 1 ? units.length : FIRST_SENTENCES;
  const start = Math.max(0, Math.min(units.indexOf(best) - 1, units.length - length));
  const shown = units.slice(start, start + length);

  const sentence = (unit) => {
    const title = `Score ${unit.score.toFixed(2)}`;
    const mark = make("mark", { title, "data-index": unit.index }, underlined(unit.text, words));
    return make("span", { class: unit.kind }, mark, " ");
  };
  const onclick = ({ target }) => {
    const whole = passageItem(passage, words, true);
    target.closest("li").replaceWith(whole);
    whole.focus({ preventScroll: true });
  };
  const fold = (count) =>
    count > 0 && button({ class: "fold", onclick }, `[${counted(count, "more sentence")}]`);
  // A heading belongs to what follows it, so no context reaches across its top.
  const context = (index, heading) => {
    const unit = unitAt(heading)?.kind !== "heading" && unitAt(index);
    return unit && make("span", { class: `context ${unit.kind}` }, unit.text, " ");
  };
  const [first, next] = [units[0].index, units.at(-1).index + 1];
  const before = fold(start) || context(first - 1, first);
  const after = fold(units.length - start - length) || context(next, next);
  return [make("blockquote", {}, before, shown.map(sentence), after), shown];
}

function underlined(text, words) {
  if (!words.length) return text;
  const any = words.map((word) => word.replace(/[^\p{L}\p{N}]/gu, "\\$&")).join("|");
  const parts = text.split(new RegExp(`(${any})`, "i"));
  return parts.map((part, at) => (at % 2 ? make("u", {}, part) : part));
}

// The controls

function draw() {
  const away = state.step - USUAL_STEP;
  const way = away > 0 ? "stricter" : "looser";
  const name = away ? `${counted(Math.abs(away), "step")} ${way}` : "Standard";
  byId("step-name").textContent = name;
  byId("step").setAttribute("aria-valuetext", name);
  if (reports.length > 1) drawHeatMap();
  drawOverview();
  drawPassages();
}

byId("step").addEventListener("input", ({ target }) => {
  state.step = Number(target.value);
  draw();
});
byId("search").addEventListener("input", drawPassages);
byId("order").addEventListener("change", drawPassages);
byId("expand").addEventListener("click", () => {
  state.expanded = new Set(state.expanded.size ? [] : goals);
  drawPassages();
});

draw();
byId("control").hidden = byId("report").hidden = false;
byId("comparison").hidden = reports.length < 2;
