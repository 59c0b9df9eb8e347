
// Coverage: the heat map of reports by goals, and the open report's chart beside its map.

const MAP_CELLS = 60;

function drawHeatMap() {
  const rows = reports.map((report) => ({ report, shares: goals.map((g) => shareOf(report, g)) }));
  const most = rows.reduce((most, row) => Math.max(most, ...row.shares), Number.MIN_VALUE);
  const sorted = goals.indexOf(state.sortedBy);
  if (sorted >= 0) rows.sort((a, b) => b.shares[sorted] - a.shares[sorted]);

  const heading = (goal) => {
    const id = `sort-${goal.number}`;
    const onclick = () => {
      state.sortedBy = state.sortedBy === goal ? null : goal;
      state.compared = goal;
      drawHeatMap();
      drawColumns();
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
      make(
        "th",
        { scope: "row", title: report.document },
        button({ onclick: () => openReport(report) }, labelOf(report)),
      ),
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

function drawOverview() {
  const { report } = state;
  const selected = new Set(goals.flatMap((goal) => hitsOf(report, goal).map(([index]) => index)));
  const share = percent(selected.size / (report.sentences || 1));
  byId("overview-title").replaceChildren(reports.length > 1 ? nameplate(report) : "Coverage");
  byId("totals").textContent =
    `${number(selected.size)} of ${counted(report.sentences, "sentence")} selected (${share}%)` +
    ` in ${report.document === "-" ? "standard input" : report.document}` +
    (report.pages ? `, ${counted(report.pages, "page")}` : "");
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
  const ends = report.extent.map((place) => make("span", {}, placeName(report, place, place)));
  const axis = make("div", { class: "axis" }, ends[0], "Where", ends[1]);
  const heading = (attributes, content) => make("th", { scope: "col", ...attributes }, content);
  const headings = [
    heading({}, goals[0]?.wording ? "Goal" : "Topic"),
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
    const place = unitAt(state.report, index)?.page ?? index + 1;
    const at = cellOf(place);
    if (!cells.has(at)) cells.set(at, []);
    cells.get(at).push({ index, place });
  }
  const span = (units) => placeName(state.report, units[0].place, units.at(-1).place);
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
