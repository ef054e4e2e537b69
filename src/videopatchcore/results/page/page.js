// The header, the views and their links, the keys, and keeping up with a server.

const POLL_MS = 1000;
const tabs = Object.fromEntries([...byId("tabs").children].map((tab) => [tab.hash.slice(1), tab]));
let cameras = [];
let shownRun = null;

function showHeader() {
  const found = [...events.values()].filter((event) => event.state !== "earlier").length;
  const title = found ? plural(found, "event") : !run || cameras.length ? "No events yet" : !run.frames ? "Nothing could be scored"
    : "Nothing unusual was found" + (run.failed || run.unseen ? " in what could be seen" : "");
  byId("title").textContent = title;
  document.title = `${title} · videopatchcore`;
  if (cameras.length) {
    byId("about").textContent = `${cameras.filter((camera) => camera.state === "online").length} of ${plural(cameras.length, "camera")} online`;
  } else if (run) {
    const seconds = run.videos.reduce((sum, video) => sum + footageSeconds(video), 0);
    byId("about").textContent = `Scored on ${wallClock(run.scored_at).slice(0, 16)}: ${duration(seconds)} of footage in ${plural(run.videos.length, "video")}`;
  }
  tabs.timelines.hidden = !run?.videos.length;
  tabs.cameras.hidden = !cameras.length;
  byId("tabs").hidden = tabs.timelines.hidden && tabs.cameras.hidden;
}

function showRun() {
  shownRun = run;
  const parts = [run.failed && `${plural(run.failed, "input")} failed`, run.unseen && `${plural(run.unseen, "stretch was", "stretches were")} damaged or not recorded`];
  const rest = run.failed + run.unseen > run.problems.length ? ["The rest are in events.json."] : [];
  Object.assign(byId("unseen"), { hidden: !run.problems.length, open: run.problems.length <= 3 });
  byId("unseen").firstChild.textContent = `Not everything was seen: ${parts.filter(Boolean).join(", and ")}`;
  byId("unseen").lastChild.replaceChildren(...[...run.problems, ...rest].map((text) => element("li", {}, text)));
  Object.assign(byId("not-judged"), { hidden: !run.not_judged, textContent: run.not_judged });

  const keys = [["score", "Score"], ...run.signals.map((name) => [name, wording(name)[0]]), ["threshold", "Threshold"]];
  byId("legend").replaceChildren(...keys.map(([tone, text]) => element("span", { tone }, text)));
  byId("videos").replaceChildren();
  // A timeline is built when it comes near the screen: there can be thousands.
  const watcher = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      new Timeline(target.lastChild, (id) => (location.hash = `event-${id}`)).show(target.video);
    }
  }, { root: byId("timelines-view"), rootMargin: "800px" });
  for (const video of run.videos) {
    const facts = element("small", {}, `${duration(footageSeconds(video))} · highest score ${video.peak.toFixed(2)}`);
    const heading = element("h3", {}, nameLabel(shortName(video.name), "span"), facts);
    watcher.observe(byId("videos").appendChild(element("div", { className: "video", video }, heading, element("div", { className: "timeline" }))));
  }
}

function showEvents() {
  shortName = shortener([...new Set([...events.values()].map((event) => event.video ?? event.camera).concat(run?.videos.map((video) => video.name) ?? []))]);
  if (run !== shownRun) showRun();
  offerFilters();
  narrow({ keep: true });
}

function homeView() {
  if (events.size) return "events";
  return cameras.length ? "cameras" : run?.videos.length ? "timelines" : "events";
}

async function followLink() {
  const hash = location.hash.slice(1), linked = hash.startsWith("event-") ? hash.slice(6) : null;
  const view = linked ? "events" : tabs[hash]?.hidden === false ? hash : homeView();
  for (const [name, tab] of Object.entries(tabs)) {
    tab.ariaCurrent = name === view ? "page" : null;
    byId(`${name}-view`).inert = name !== view;
  }
  document.body.classList.toggle("opened", Boolean(linked));
  showCameras(cameras);
  currentId = linked ?? (currentPlace() < 0 ? queue[0]?.id : currentId);
  narrow({ keep: true });
  revealCurrentRow();
  await showCurrent();
}

async function showCurrent() {
  if (events.has(currentId)) await showEvent(currentId);
  else if (currentId) showNothing("That event is gone. A later run did not find it, or it was deleted to make room.");
  else showNothing(events.size ? "No event matches these filters." : "There are no events.");
}

function step(by) {
  const next = queue[currentPlace() + by];
  if (!next) return;
  currentId = next.id; // at once, since the next key may come before the link is followed
  location.replace(`#event-${next.id}`);
}

async function update() {
  const before = events.get(currentId), hasChanged = await refreshEvents();
  cameras = await ask("cameras");
  if (hasChanged) {
    // New events at the top must not move the rows that the user is looking at.
    const list = byId("list"), place = Math.floor(list.scrollTop / ROW), top = queue[place];
    const isAnchored = list.scrollTop > 0 || list.clientHeight <= ROW;
    showEvents();
    const moved = queue.findIndex((event) => event.id === top?.id);
    if (isAnchored && moved >= 0) list.scrollTop += ROW * (moved - place);
    currentId ??= queue[0]?.id;
    drawRows();
    if (events.get(currentId) !== before) await showCurrent();
  }
  showHeader();
  showCameras(cameras);
}

async function poll() {
  if (!document.hidden) await update().then(() => showTrouble(""), (error) => showTrouble(error.message));
  setTimeout(poll, POLL_MS);
}

byId("list").onscroll = drawRows;
byId("list").onclick = () => byId("list").focus();
byId("before").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("filters").onchange = () => {
  narrow({ keep: false });
  byId("list").scrollTop = 0;
  currentId = null;
  history.replaceState(null, "", "#events");
  followLink();
};
addEventListener("hashchange", followLink);
addEventListener("resize", revealCurrentRow);
addEventListener("keydown", (press) => {
  const isTyping = press.target.matches("input, select") || press.ctrlKey || press.metaKey || press.altKey;
  if (isTyping || byId("events-view").inert || byId("lesson").open) return;
  const by = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 }[press.key];
  const button = byId({ n: "normal-button", i: "incident-button", d: "dismissed-button", u: "undo" }[press.key]);
  if (by) step(by);
  else if (button?.offsetParent && shown?.id === currentId && !byId("verdicts").inert) button.click();
  else return;
  press.preventDefault();
});

async function start() {
  if (data.served) [, cameras] = await Promise.all([refreshEvents(), ask("cameras")]);
  else take(data.events);
  filters.order.value = run && !cameras.length ? "score" : "newest";
  showEvents();
  showHeader();
  if (!location.hash) history.replaceState(null, "", `#${homeView()}`);
  await followLink();
}

start().catch((error) => showTrouble(error.message)).then(() => data.served && setTimeout(poll, POLL_MS));
