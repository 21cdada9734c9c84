"use strict";
// A row is [status, name, file, type, milliseconds, problem, details, brief].
// Only `details` is HTML, and the report's writer has escaped what it holds.
const PAGE = 100;
const SYMBOLS = { failed: "✕", error: "!", skipped: "–", passed: "✓" };
const byId = (id) => document.getElementById(id);
const recorded = JSON.parse(byId("rows").textContent).slice(1);
const groups = Object.keys(SYMBOLS).map((status) => [status, recorded.filter((row) => row[0] === status)]);
const failuresFirst = groups.flatMap(([, rows]) => rows);
let chosen = failuresFirst;
let shown = chosen;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function button(label, onclick, disabled = false) {
  return Object.assign(element("button", "", label), { onclick, disabled });
}

function time(ms) {
  return ms < 1000 ? `${ms.toFixed(ms < 1 ? 2 : ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`;
}

function result([status, name, file, type, ms, problem, details, brief]) {
  const mark = element("b", `mark ${status}`, SYMBOLS[status]);
  mark.title = status;
  const body = element("div", "details");
  if (brief) body.append(element("pre", "", brief));
  else body.innerHTML = details || '<p class="muted">report.json has the checks of this result.</p>';
  const summary = element("summary", "", mark, element("span", "name", name, element("small", "", problem)));
  summary.append(element("span", "file", file), element("span", "tag", type), element("span", "time", time(ms)));
  return element("details", "", summary, body);
}

function showPage(first) {
  const rows = shown.slice(first, first + PAGE).map(result);
  byId("list").replaceChildren(...(rows.length ? rows : [element("p", "note", "No result matches.")]));
  const [from, to, all] = [first + 1, first + rows.length, shown.length].map((n) => n.toLocaleString("en"));
  const turn = (pages) => () => {
    showPage(first + pages * PAGE);
    byId("results").scrollIntoView();
  };
  const pager = [
    `${from}–${to} of ${all}`,
    button("Previous", turn(-1), first === 0),
    button("Next", turn(1), first + PAGE >= shown.length),
  ];
  byId("pager").replaceChildren(...(shown.length > PAGE ? pager : []));
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (row) => {
    const text = `${row[1]} ${row[2]} ${row[3]} ${row[5]}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
  shown = words.length ? chosen.filter(matches) : chosen;
  showPage(0);
}

for (const [label, rows] of [["all", failuresFirst], ...groups.filter(([, rows]) => rows.length)]) {
  const choice = button(`${label[0].toUpperCase()}${label.slice(1)} ${rows.length.toLocaleString("en")}`, () => {
    for (const other of byId("statuses").children) other.setAttribute("aria-pressed", other === choice);
    chosen = rows;
    filter();
  });
  byId("statuses").append(choice);
}
byId("search").oninput = filter;
byId("controls").hidden = false;
byId("statuses").firstChild.click();
