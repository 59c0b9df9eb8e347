// The page at `/`. It has each report read, keeps the results, and has all of them rendered.
// Names and messages only ever become text nodes, and the key is kept nowhere but in its field.

const byId = (id) => document.getElementById(id);
const frame = byId("summaries");

/** One is sent while another is scored. */
const AT_ONCE = 2;
/** How often a server that has no room is asked again, a second apart. */
const PATIENCE = 60;
/** Of a folder's files, the ones that are taken for reports. */
const REPORT_NAME = /\.(pdf|doc[xm]|x?html?|zip|xbri|md|markdown|txt)$/i;
const PAGE_NAME = /\.x?html?$/i;
const OWN_PAGE = /<meta name="generator" content="goalsum/;

/** Each is "waiting", "reading", "done" with a `result`, or "failed" with an `error`. */
const reports = [];
let isAdmitted = false;
/** Aborts the rendering that is under way. */
let rendering = new AbortController();

// The server

class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }

  /** A proxy's refusal is not our JSON. */
  static of(status, body) {
    try {
      return new Refusal(JSON.parse(body).error);
    } catch {
      return new Refusal({ message: `the server answered with status ${status}` });
    }
  }
}

/** Not `fetch`, which tells nothing of an upload's progress. Gives the reply's body. */
function send(url, { body, signal, type = "text", onSent, onReceived } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(body ? "POST" : "GET", url);
    request.responseType = type;
    const key = byId("key").value.trim();
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    // The browser's guess would make a file of JSON into a request.
    const media = body instanceof File ? "application/octet-stream" : "application/json";
    if (body) request.setRequestHeader("Content-Type", media);
    request.upload.onprogress = onSent;
    request.onprogress = () => request.status === 200 && onReceived?.(request.response);
    request.onload = async () => {
      if (request.status === 200) return resolve(request.response);
      reject(Refusal.of(request.status, await new Response(request.response).text()));
    };
    request.onerror = () => reject(new Error("the server cannot be reached, or the file has gone"));
    request.onabort = () => reject(signal?.reason ?? new Error("the request was stopped"));
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

async function sendPatiently(url, options) {
  for (let tries = 1; ; tries++) {
    try {
      return await send(url, options);
    } catch (error) {
      if (error.code !== "RESOURCE_EXHAUSTED" || tries === PATIENCE) throw error;
      options.onBusy?.();
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

/** Finds out whether the server takes the key, if it wants one, and which models it has. */
async function greet() {
  try {
    const { models } = JSON.parse(await send("v1/model"));
    if (!byId("model").length) byId("model").append(...models.map((name) => new Option(name)));
    byId("models").hidden = models.length < 2;
    byId("access").hidden = isAdmitted = true;
    byId("problem").textContent = "";
    advance();
    if (reports.some((it) => it.result)) show();
  } catch (error) {
    complain(error);
  }
}

function complain(error) {
  if (error.name === "AbortError") return;
  byId("problem").textContent = error.message;
  if (error.code !== "UNAUTHENTICATED") return;
  byId("problem").textContent = byId("key").value && "The server does not know this key.";
  byId("access").hidden = isAdmitted = false;
  byId("key").select();
}

// Reading

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function add(files) {
  for (const { file, name } of files) {
    const isSame = (it) =>
      it.name === name && it.file.size === file.size && it.file.lastModified === file.lastModified;
    if (reports.some(isSame)) continue;
    const row = byId("report").content.firstElementChild.cloneNode(true);
    const report = { file, name, row };
    row.querySelector(".name").textContent = name;
    row.querySelector(".retry").onclick = () => (queue(report), resume());
    row.querySelector(".remove").onclick = () => remove(report);
    byId("reports").append(row);
    reports.push(report);
    queue(report);
  }
  resume();
}

const resume = () => (isAdmitted ? advance() : (advance(), greet()));

function queue(report) {
  report.reading?.abort();
  report.result = report.error = null;
  mark(report, "waiting", "Waiting");
}

function remove(report) {
  report.reading?.abort();
  report.row.remove();
  if (report.link) URL.revokeObjectURL(report.link);
  reports.splice(reports.indexOf(report), 1);
  advance();
  show();
}

/** `done` is from 0 to 1, where that is known. */
function mark(report, state, note, done) {
  report.state = report.row.dataset.state = state;
  report.row.querySelector(".note").textContent = note;
  const bar = report.row.querySelector("progress");
  if (Number.isFinite(done)) bar.value = done;
  else bar.removeAttribute("value");
}

const those = (...states) => reports.filter((it) => states.includes(it.state));

/** Starts the reports whose turn it is. */
function advance() {
  if (isAdmitted) those("waiting").slice(0, AT_ONCE - those("reading").length).forEach(read);
  const [done, failed] = [those("done").length, those("failed").length];
  const unread = failed ? `; ${failed} could not be read` : "";
  byId("status").textContent =
    reports.length ? `${done} of ${counted(reports.length, "report")} read${unread}.` : "";
}

async function read(report) {
  const { signal } = (report.reading = new AbortController());
  const step = (note, done) => mark(report, "reading", note, done);
  const lastLine = (lines) => JSON.parse(lines.split("\n").at(-2) ?? "{}");
  let isScoring = false;
  const onSent = ({ loaded, total }) => {
    if (!isScoring) loaded < total ? step("Sending", loaded / total) : step("Reading");
  };
  const onReceived = (lines) => {
    const { sentences, of } = lastLine(lines).progress ?? {};
    isScoring = true;
    if (sentences) step(`Scored ${counted(sentences, "sentence")}`, sentences / of);
  };
  const onBusy = () => step("Waiting for room on the server");
  step("Sending");
  try {
    const query = new URLSearchParams({ file_name: report.name, model: byId("model").value });
    const options = { body: report.file, signal, onSent, onReceived, onBusy };
    const { report: result, error } = lastLine(await sendPatiently(`page/read?${query}`, options));
    if (!result) throw new Refusal(error ?? { message: "the server's reply broke off" });
    // Scans and converted filings have pages too.
    const isPdf = (await report.file.slice(0, 1024).text()).includes("%PDF-");
    signal.throwIfAborted();
    report.result = result;
    // With this type, the browser shows the file as a PDF and as nothing else.
    const pdf = new Blob([report.file], { type: "application/pdf" });
    if (isPdf && result.pages) report.link ??= URL.createObjectURL(pdf);
    const pages = result.pages ? `${counted(result.pages, "page")}, ` : "";
    const size = pages + counted(result.sentences, "sentence");
    mark(report, "done", [size, ...result.warnings].join("\n"));
  } catch (error) {
    if (signal.aborted) return;
    if (error.code === "UNAUTHENTICATED") return queue(report), complain(error);
    mark(report, "failed", (report.error = error.message));
  }
  advance();
  // In between, a new rendering would take the reader's place from them.
  if (!those("waiting", "reading").length || (frame.hidden && report.result)) show();
}

// The summaries

function render(format, signal) {
  const documents = those("done").map((it) => it.result);
  const failures = those("failed").map(({ name, error }) => ({ document: name, error }));
  const body = JSON.stringify({ documents, failures });
  return sendPatiently(`page/render?format=${format}`, { body, signal, type: "blob" });
}

async function show() {
  rendering.abort();
  const { signal } = (rendering = new AbortController());
  const shown = those("done");
  try {
    if (shown.length) {
      const page = withLinks(await (await render("html", signal)).text(), shown);
      signal.throwIfAborted();
      frame.onload = () => prepareFrame(shown);
      URL.revokeObjectURL(frame.src);
      frame.src = URL.createObjectURL(new Blob([page], { type: "text/html" }));
      byId("problem").textContent = "";
    }
    byId("empty").hidden = shown.length > 0;
    frame.hidden = byId("downloads").hidden = !shown.length;
  } catch (error) {
    complain(error);
  }
}

/** Has each page number open the PDF that was dropped. */
function withLinks(html, shown) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const element = page.getElementById("data");
  const data = { ...JSON.parse(element.textContent), links: shown.map((it) => it.link) };
  element.textContent = JSON.stringify(data).replaceAll("<", "\\u003c");
  return `<!doctype html>${page.documentElement.outerHTML}`;
}

/** Titles and years that the reader corrects there go into the downloads. */
function prepareFrame(shown) {
  takeDrops(frame.contentDocument);
  frame.contentDocument.addEventListener("focusout", ({ target }) => {
    const plate = target.closest(".nameplate");
    const result = shown[plate?.dataset.report]?.result;
    if (!result) return;
    result.title = plate.querySelector(".title").textContent;
    result.year = Number(plate.querySelector(".year").textContent) || null;
  });
}

async function download(format) {
  const href = URL.createObjectURL(await render(format));
  Object.assign(document.createElement("a"), { href, download: `summaries.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// What the reader does

/** A folder's reports at any depth, without hidden files, Word's locks or a saved page's parts. */
async function filesOf(entry) {
  if (entry.isFile) {
    const file = await new Promise((...settle) => entry.file(...settle));
    const isOurs = PAGE_NAME.test(file.name) && OWN_PAGE.test(await file.slice(0, 8192).text());
    return isOurs ? [] : [{ file, name: entry.fullPath.slice(1) }];
  }
  const [reader, entries] = [entry.createReader(), []];
  const next = () => new Promise((...settle) => reader.readEntries(...settle));
  for (let more; (more = await next()).length; ) entries.push(...more);
  const pages = entries.filter((it) => PAGE_NAME.test(it.name));
  const parts = pages.map((it) => it.name.replace(PAGE_NAME, "_files"));
  const isWanted = ({ name, isFile }) =>
    !/^(\.|~\$)/.test(name) && (isFile ? REPORT_NAME.test(name) : !parts.includes(name));
  const wanted = entries.filter(isWanted).sort((a, b) => a.name.localeCompare(b.name));
  return (await Promise.all(wanted.map(filesOf))).flat();
}

const named = (file) => ({ file, name: file.name });

function takeDrops(target) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    target.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop") dropped(event.dataTransfer.items).then(add, complain);
    });
  }
}

async function dropped(items) {
  const found = [...items].filter((item) => item.kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesOf(entry) : named(item.getAsFile());
  });
  const files = (await Promise.all(found)).flat();
  if (!files.length) throw new Error("There are no reports in this folder.");
  return files;
}

takeDrops(document);
byId("files").onchange = ({ target }) => {
  add([...target.files].map(named));
  target.value = "";
};
byId("access").onsubmit = (event) => {
  event.preventDefault();
  greet();
};
byId("model").onchange = () => {
  reports.forEach(queue);
  show();
  advance();
};
byId("downloads").onclick = ({ target }) => target.value && download(target.value).catch(complain);
greet();
