
// One goal across all reports, side by side. Paper has no buttons, so it gets every goal.

function drawColumns() {
  const total = (goal) => reports.reduce((sum, report) => sum + shareOf(report, goal), 0);
  state.compared ??= [...goals].sort((a, b) => total(b) - total(a))[0];
  const choice = (goal) => {
    const id = `compare-${goal.number}`;
    const onclick = () => {
      state.compared = goal;
      drawColumns();
      byId(id).focus();
    };
    const names = { title: nameOf(goal), "aria-label": nameOf(goal) };
    const pressed = String(goal === state.compared);
    return button({ id, onclick, ...names, "aria-pressed": pressed }, badge(goal));
  };
  byId("goal-choice").replaceChildren(...goals.map(choice));
  const shown = goals.filter((goal) => state.isPrinting || goal === state.compared);
  byId("columns").replaceChildren(...shown.map(acrossReports));
}

function acrossReports(goal) {
  const isSilent = (report) => !hitsOf(report, goal).length;
  const inOrder = [...reports].sort((a, b) =>
    state.sortedBy ? shareOf(b, goal) - shareOf(a, goal) : isSilent(a) - isSilent(b),
  );
  return make(
    "section",
    { style: colourOf(goal) },
    make("h3", { title: goal.wording }, badge(goal), goal.title),
    make("div", { class: "columns" }, inOrder.map((report) => column(report, goal))),
  );
}

function column(report, goal) {
  const count = hitsOf(report, goal).length;
  const figures = `${counted(count, "sentence")}, ${percent(shareOf(report, goal))}%`;
  const open = button({ onclick: () => openReport(report, goal) }, figures);
  return make(
    "article",
    { class: !count && "silent" },
    make("h4", { title: report.document }, nameplate(report)),
    make("p", { class: "hint" }, count ? open : "No match"),
    leading(passagesOf(report, goal)).map((passage) => cited(report, passage)),
  );
}

function cited(report, passage) {
  const target = passage.targets.map((code) => make("span", { title: data.targets[code] }, code));
  const source = make("small", {}, kindOf(passage), target, placeOf(report, passage));
  return make("blockquote", { lang: passage.language }, passage.text, " ", source);
}
