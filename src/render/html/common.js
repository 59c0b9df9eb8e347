// The data of mod.rs, and what every view uses. A document's words only ever become text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const USUAL_STEP = Number(byId("step").defaultValue);
// The United Nations' colours, and the goals on which a white number is hard to read.
const COLOURS = `#e5243b #dda63a #4c9f38 #c5192d #ff3a21 #26bde2 #fcc30b #a21942 #fd6925
  #dd1367 #fd9d24 #bf8b2e #3f7e44 #0a97d9 #56c02b #00689d #19486a`.split(/\s+/);
const LIGHT_COLOURS = [2, 3, 5, 6, 7, 9, 11, 12, 14, 15];

const reports = data.reports.map((report, at) => ({
  ...{ extent: [1, 1], printed: {}, units: {}, commitments: [] },
  ...report,
  ...report.detail,
  link: data.links[at],
  warnings: [...report.warnings, data.notes[at]].filter(Boolean),
}));
const goals = (reports[0]?.summaries ?? []).map(({ goal, title, detail }) => ({
  number: goal,
  title,
  wording: detail?.wording,
}));

const state = {
  step: USUAL_STEP,
  report: reports[0],
  /** The goal that the heat map is sorted by. */
  sortedBy: null,
  byCoverage: false,
  /** The goals that show all of their passages. */
  expanded: new Set(),
  /** The goal that is shown side by side. */
  compared: null,
  /** The earlier and the later report, once the reader has chosen them. */
  years: null,
  isPrinting: false,
};

// What is selected

function summaryOf(report, goal) {
  const summary = report.summaries.find((it) => it.goal === goal.number);
  return { passages: [], hits: [], thresholds: [], ...summary, ...summary?.detail };
}

const hitsOf = (report, goal) =>
  summaryOf(report, goal).hits.filter(([, , strictest]) => strictest >= state.step);

const shareOf = (report, goal) => hitsOf(report, goal).length / (report.sentences || 1);

function unitAt(report, index) {
  const [text, kind, page] = report.units[index] ?? [];
  return text === undefined ? null : { index, text, kind, page };
}

/** A sentence in the form of a ranked passage. */
function passageAt(report, index, score) {
  const { text = "", page } = unitAt(report, index) ?? {};
  const places = { page, last_page: page, printed_page: report.printed[page] };
  return { text, score, index, last_index: index, targets: [], ...places };
}

/** The best first. A stricter step thins the ranking out, and a looser one adds to its end. */
function passagesOf(report, goal) {
  const { passages, more_passages, lengths } = summaryOf(report, goal);
  const hits = hitsOf(report, goal);
  const selected = new Set(hits.map(([index]) => index));
  const ranked = passages
    .map((passage, rank) => ({ ...passage, isQuotable: !(rank >= lengths?.quotable) }))
    .filter(({ last_index }) => state.step <= USUAL_STEP || selected.has(last_index));
  const weaker = hits
    .filter(([, , strictest]) => strictest < USUAL_STEP && !more_passages)
    .map(([index, score]) => passageAt(report, index, score))
    .filter(({ index }) => !ranked.some((it) => it.index <= index && index <= it.last_index));
  return [...ranked, ...weaker.sort((a, b) => b.score - a.score)];
}

/** A summary of the usual length, which is not padded with scraps. */
const leading = (passages) =>
  passages.slice(0, data.usual_top).filter((passage, at) => passage.isQuotable || at === 0);

// Words and elements

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1" : (100 * share).toFixed(1));
const nameOf = (goal) => (goal.wording ? `Goal ${goal.number}: ${goal.title}` : goal.title);
const labelOf = ({ title, year }) => (year && !title.includes(year) ? `${title} (${year})` : title);

function placeName(report, first, last) {
  const [one, many] = report.pages ? ["p.", "pp."] : ["sentence", "sentences"];
  return first === last ? `${one} ${first}` : `${many} ${first}–${last}`;
}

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

/** Where a passage stands, as a link if its PDF can be opened. */
function placeOf(report, { page, last_page, index, last_index }) {
  const place = placeName(report, page ?? index + 1, last_page ?? last_index + 1);
  return report.link
    ? make("a", { href: `${report.link}#page=${page}`, target: "_blank" }, place)
    : make("span", {}, place);
}

const kindOf = ({ statement }) => statement && make("span", { class: "kind" }, statement);

/** A report's title and year, which the reader may correct. */
function nameplate(report) {
  const field = (name, read) => {
    const attributes = {
      class: `editable ${name}`,
      contenteditable: "plaintext-only",
      role: "textbox",
      spellcheck: "false",
      "aria-label": `The ${name} of ${report.document}`,
      onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), event.target.blur()),
      onblur: ({ target }) => {
        report[name] = read(target.textContent.trim());
        drawNames();
      },
    };
    return make("span", attributes, report[name]);
  };
  const title = field("title", (text) => text || report.title);
  const year = field("year", (text) => Number(text.match(/\d{4}/)) || null);
  year.classList.toggle("repeated", report.title.includes(report.year));
  return make("span", { class: "nameplate", "data-report": reports.indexOf(report) }, title, year);
}
