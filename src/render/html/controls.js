
// The controls, and the first drawing.

function draw() {
  const away = state.step - USUAL_STEP;
  const way = away > 0 ? "stricter" : "looser";
  const name = away ? `${counted(Math.abs(away), "step")} ${way}` : "Standard";
  byId("step-name").textContent = name;
  byId("step").setAttribute("aria-valuetext", name);
  if (reports.length > 1) [drawHeatMap, drawColumns, drawChanges].forEach((view) => view());
  else byId("subject").replaceChildren(nameplate(state.report));
  drawOverview();
  drawPassages();
}

/** After an edit. The nameplates stay in place, since the focus may be on its way to one. */
function drawNames() {
  for (const plate of document.querySelectorAll(".nameplate")) {
    const { title, year } = reports[plate.dataset.report];
    [plate.firstChild.textContent, plate.lastChild.textContent] = [title, year];
    plate.lastChild.classList.toggle("repeated", title.includes(year));
  }
  if (reports.length > 1) [drawHeatMap, drawChanges].forEach((view) => view());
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
byId("years").addEventListener("change", () => {
  state.years = ["earlier", "later"].map((id) => reports[byId(id).value]);
  drawChanges();
});
for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    state.isPrinting = event === "beforeprint";
    if (reports.length > 1) drawColumns();
  });
}

if (Object.keys(data.targets).length) byId("order").add(new Option("By target", "target", true, true));
if (reports.length) {
  draw();
  byId("control").hidden = byId("report").hidden = false;
  byId("comparison").hidden = reports.length < 2;
}
