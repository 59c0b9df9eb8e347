
// Which of a company's targets are new, kept, changed or gone from one report to a later one.

/** The TF-IDF cosine from which two targets for one goal are on the same subject. */
const SAME_SUBJECT = 0.5;
const wordSet = (words) => new Set(words.split(/\s+/));
/** What any report's title, and what any target, may say. */
const TITLE_WORDS = wordSet(`annual sustainability sustainable esg csr corporate social governance
  responsibility environmental financial non integrated impact progress performance report review
  statement update and the our of final fy en de nachhaltigkeitsbericht geschäftsbericht rapport`);
const TARGET_WORDS = wordSet(`the our and for from with that are will have has its their this than
  aim aims plan plans target targets goal ambition commit committed intend want strive now still
  reduce cut lower increase raise achieve reach ensure use end least compared against baseline
  percent cent per year also remain continue set`);
/** Figures in words, each with what it is the same as. */
const NUMBER_WORDS = {
  zero: 0, three: 3, four: 4, five: 5, six: 6, seven: 7, eight: 8, nine: 9, ten: 10, eleven: 11,
  twelve: 12, fifteen: 15, twenty: 20, thirty: 30, forty: 40, fifty: 50, sixty: 60, seventy: 70,
  eighty: 80, ninety: 90, hundred: 100, thousand: 1000, million: 1e6, billion: 1e9, half: "half",
  halve: "half", double: "2x", triple: "3x", third: "1/3", thirds: "2/3", quarter: "1/4",
};
const FIGURES = new RegExp(
  String.raw`(?<![\p{L}\d.,])\d+(?:[.,]\d+)*|\b(?:${Object.keys(NUMBER_WORDS).join("|")})\b`,
  "gu",
);

const lettersOf = (text) => text.toLowerCase().match(/[\p{sc=Han}\p{sc=Kana}]|\p{L}+/gu) ?? [];
const companyOf = ({ title }) => lettersOf(title).filter((it) => !TITLE_WORDS.has(it)).join(" ");

/** A company's last two years: that of the open report, or else the first that has two. */
function suggestedYears() {
  const dated = reports.filter(({ year }) => year).sort((a, b) => b.year - a.year);
  for (const report of [state.report, ...reports]) {
    const own = dated.filter((other) => companyOf(other) === companyOf(report));
    const earlier = own.find(({ year }) => year < own[0].year);
    if (earlier) return [earlier, own[0]];
  }
  return [];
}

/** "In 2023" dates a statement, unless the year is after the report's and so a deadline. */
function figuresOf(text, year) {
  const undated = (date, named) => (named <= (year || new Date().getFullYear()) ? "" : date);
  const plain = text.toLowerCase().replace(/\bin ((?:19|20)\d\d)\b/g, undated);
  const figures = plain.replace(/,(?=\d{3})/g, "").match(FIGURES) ?? [];
  return [...new Set(figures.map((it) => String(NUMBER_WORDS[it] ?? it)))].sort().join(" ");
}

function targetsOf(report) {
  const selected = goals.map((goal) => new Set(hitsOf(report, goal).map(([index]) => index)));
  const target = (index) => {
    const passage = passageAt(report, index);
    const words = lettersOf(passage.text).filter((it) => !/^[a-z]{1,2}$/.test(it));
    return {
      report,
      passage,
      goals: goals.filter((_, at) => selected[at].has(index)),
      terms: new Set(words.filter((it) => !TARGET_WORDS.has(it)).map((it) => it.slice(0, 5))),
      figures: figuresOf(passage.text, report.year),
    };
  };
  return report.commitments.map(target).filter(({ goals }) => goals.length);
}

/** Lists of `[before, after]` by what happened. A report may state one target several times. */
function changesBetween(earlier, later) {
  const holders = new Map();
  for (const term of [...earlier, ...later].flatMap(({ terms }) => [...terms])) {
    holders.set(term, (holders.get(term) ?? 0) + 1);
  }
  const idf = (term) => Math.log(1 + (earlier.length + later.length) / holders.get(term));
  const weight = (terms) => terms.reduce((sum, term) => sum + idf(term) ** 2, 0);
  for (const target of [...earlier, ...later]) target.length = Math.sqrt(weight([...target.terms]));
  const likeness = (a, b) => {
    if (a.passage.text === b.passage.text) return 1;
    if (!a.goals.some((goal) => b.goals.includes(goal))) return 0;
    return weight([...a.terms].filter((term) => b.terms.has(term))) / (a.length * b.length || 1);
  };
  const match = (target, others) => {
    const alike = others.filter((other) => likeness(target, other) >= SAME_SUBJECT);
    const merit = (other) => likeness(target, other) + 0.2 * (other.figures === target.figures);
    return alike.sort((a, b) => merit(b) - merit(a))[0];
  };
  const distinct = (targets) =>
    targets.filter((a, at) => {
      return !targets.slice(0, at).some((b) => a.figures === b.figures && likeness(a, b) > 0.8);
    });

  const changes = { Changed: [], New: [], Gone: [], Kept: [] };
  for (const after of distinct(later)) {
    const before = match(after, earlier);
    const isSame = before?.figures === after.figures || before?.passage.text === after.passage.text;
    const fate = !before ? "New" : isSame ? "Kept" : "Changed";
    changes[fate].push([before, after]);
  }
  changes.Gone = distinct(earlier).filter((it) => !match(it, later)).map((it) => [it, null]);
  return changes;
}

function drawChanges() {
  const years = state.years ?? suggestedYears();
  ["earlier", "later"].forEach((id, side) => {
    const options = reports.map((report, at) => new Option(labelOf(report), at));
    byId(id).replaceChildren(new Option(`The ${id} report`, ""), ...options);
    byId(id).value = years[side] ? reports.indexOf(years[side]) : "";
  });
  const hasBoth = Boolean(years[0] && years[1]);
  byId("years").classList.toggle("advice", !hasBoth);
  if (!hasBoth) {
    const advice = "Choose two years of one company to see which targets it added, changed or dropped.";
    return byId("changes").replaceChildren(make("p", { class: "hint" }, advice));
  }
  const cell = (target) => make("td", {}, target ? cited(target.report, target.passage) : "–");
  const row = ([before, after]) =>
    make("tr", {}, make("td", {}, (after ?? before).goals.map(badge)), cell(before), cell(after));
  const group = ([fate, pairs]) => {
    const name = make("th", { colspan: 3, scope: "rowgroup" }, `${fate} (${pairs.length})`);
    return make("tbody", { "data-fate": fate }, make("tr", {}, name), pairs.map(row));
  };
  const headings = ["", ...years.map(labelOf)].map((name) => make("th", { scope: "col" }, name));
  const groups = Object.entries(changesBetween(...years.map(targetsOf))).map(group);
  const note = "Targets are paired by their words. One that is gone may have been met, or reworded.";
  byId("changes").replaceChildren(
    make("p", { class: "hint" }, note),
    make("table", {}, make("thead", {}, make("tr", {}, headings)), groups),
  );
}
