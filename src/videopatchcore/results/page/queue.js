// The list of events, with its order and filters. Only the rows in view exist.

const ROW = 76;
const VERDICTS = { normal: "Normal", incident: "Incident", dismissed: "Dismissed" };
const ORDERS = {
  score: (a, b) => b.peak_score - a.peak_score,
  newest: (a, b) => b.at - a.at || b.place - a.place,
  oldest: (a, b) => a.at - b.at || a.place - b.place,
};
// For each filter: an event's values, and what a value is called.
const FILTERS = {
  verdict: [(event) => [event.verdict ?? "none"]],
  cause: [(event) => [event.cause], (cause) => wording(cause)[0]],
  camera: [(event) => [event.camera], (camera) => shortName(camera)],
  zone: [(event) => event.zones ?? [], (zone) => zone],
  day: [(event) => (event.start ? [event.start.slice(0, 10)] : []), (day) => day],
};

const filters = byId("filters").elements;
let queue = [];
let currentId = null;
let shortName = (path) => path;

function offerFilters() {
  for (const [name, [valuesOf, label]] of Object.entries(FILTERS)) {
    if (!label) continue;
    const select = filters[name], chosen = select.value, found = new Set(chosen ? [chosen] : []);
    for (const event of events.values()) for (const value of valuesOf(event)) found.add(value);
    const values = [...found].sort();
    if (name === "day") values.reverse();
    select.hidden = values.length < (name === "zone" ? 1 : 2) && !chosen;
    // Replacing the options would close the menu in the user's hand.
    if (values.join("\n") === [...select.options].slice(1).map((option) => option.value).join("\n")) continue;
    select.replaceChildren(select.options[0], ...values.map((value) => new Option(label(value), value)));
    select.value = chosen;
  }
}

// With `keep`, the open event stays although it no longer matches, so that its verdict can be undone.
function narrow({ keep }) {
  const tests = Object.entries(FILTERS).map(([name, [valuesOf]]) => [valuesOf, filters[name].value]).filter(([, wanted]) => wanted);
  const matches = (event) => tests.every(([valuesOf, wanted]) => valuesOf(event).includes(wanted));
  queue = [...events.values()].filter((event) => matches(event) || (keep && event.id === currentId)).sort(ORDERS[filters.order.value]);
  const waiting = queue.reduce((count, event) => count + !event.verdict, 0);
  byId("count").textContent = (tests.length ? `${queue.length.toLocaleString("en")} of ` : "") + plural(events.size, "event")
    + (data.served && queue.length ? `, ${waiting.toLocaleString("en")} to review` : "");
  byId("rows").style.height = `${ROW * queue.length}px`;
  drawRows();
}

function rowOf(event) {
  const thumb = element("span", { className: "thumb" }), src = fileUrl(event, "thumb");
  if (src) thumb.append(element("img", { src, alt: "", onerror: () => thumb.replaceChildren() }));
  const lasts = event.state === "interrupted" ? "" : ` · ${duration(event.lasts_s)}`;
  const note = event.verdict ? tag(event.verdict, VERDICTS[event.verdict]) : event.state === "open" ? tag("open", "Now")
    : event.held_back ? tag("held", "No alert") : event.settled ? tag("lingering", "Stayed") : "";
  return element("a", { className: "row", href: `#event-${event.id}` }, thumb,
    element("span", {}, element("b", {}, wording(event.cause)[0]), nameLabel(shortName(event.video ?? event.camera)),
      element("small", { className: "when" }, begins(event) + (note ? "" : lasts))),
    element("span", {}, element("em", { tone: event.cause }, event.peak_score.toFixed(1)), note));
}

const drawnRows = new Map();

function drawRows() {
  const list = byId("list"), first = Math.max(0, Math.floor(list.scrollTop / ROW) - 4);
  const shown = queue.slice(first, first + Math.ceil(innerHeight / ROW) + 8);
  for (const event of drawnRows.keys()) if (!shown.includes(event)) drawnRows.delete(event);
  const rows = shown.map((event, place) => {
    if (!drawnRows.has(event)) drawnRows.set(event, Object.assign(rowOf(event), { id: `row-${event.id}`, role: "option", tabIndex: -1 }));
    const row = Object.assign(drawnRows.get(event), { ariaSelected: event.id === currentId });
    row.style.top = `${ROW * (first + place)}px`;
    return row;
  });
  const host = byId("rows");
  if (rows.length !== host.children.length || rows.some((row, place) => row !== host.children[place])) host.replaceChildren(...rows);
  list.setAttribute("aria-activedescendant", `row-${currentId}`);
}

const currentPlace = () => queue.findIndex((event) => event.id === currentId);

function revealCurrentRow() {
  const list = byId("list"), place = currentPlace(), top = ROW * place;
  if (place >= 0) list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW - list.clientHeight));
  byId("before").disabled = place <= 0;
  byId("next").disabled = place >= queue.length - 1;
  drawRows();
}
