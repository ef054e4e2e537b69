const byId = (id) => document.getElementById(id);
const links = [...document.querySelectorAll("#events a")];
data.events.forEach((event, index) => (event.number = index + 1));
let current = null;

function open(number) {
  show(number);
  history.replaceState(null, "", `#event-${number}`);
}

function goTo(number) {
  open(number);
  byId("detail").scrollIntoView({ block: "start" });
  byId("detail").focus({ preventScroll: true });
}

function show(number) {
  const event = (current = data.events[number - 1]), [headline, meaning] = data.causes[event.cause];
  for (const link of links) if (link.ariaCurrent) Object.assign(link, { ariaCurrent: null, tabIndex: -1 });
  const link = Object.assign(links[number - 1], { ariaCurrent: "true", tabIndex: 0 });
  const list = byId("events"), row = link.parentElement;
  const above = row.getBoundingClientRect().top - list.getBoundingClientRect().top;
  list.scrollTop += Math.min(above, Math.max(0, above + row.offsetHeight - list.clientHeight));

  byId("headline").textContent = `${number}. ${headline}`;
  byId("where").textContent = `${data.videos[event.video].path} · ${event.when} (${event.lasts}) · score ${event.score.toFixed(2)}`;
  byId("meaning").textContent = meaning
    + (event.settled ? " It was still there when the event ended: it had settled, and its place was watched again." : "")
    + (event.media.clip ? "" : " Only the highest events have a clip and pictures.");
  byId("heat-caption").textContent = !event.media.heat ? ""
    : `At ${event.peak}. The brighter the glow, the farther from anything normal.`;
  byId("nearest").textContent = !event.nearest ? "The normal footage has nothing of this kind."
    : event.nearest + (event.media.normal || !event.media.region ? "" : " (no picture: that footage is no longer there)");
  byId("contrast").textContent = event.contrast;
  byId("learn").textContent = event.learn;
  byId("copy").textContent = "Copy";
  for (const kind of ["clip", "heat", "region", "normal"]) {
    byId(kind).hidden = !event.media[kind];
    if (event.media[kind]) byId(kind).src = event.media[kind];
  }
  byId("clip").autoplay = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  showLevels(event);
  showObjects(event.objects);
  ownTimeline.show(event.video, event);
}

function showLevels(event) {
  const percent = (level) => `${(100 * level) / Math.max(1.5 * data.threshold, ...event.levels)}%`;
  byId("levels").replaceChildren(...data.memories.flatMap((name, index) => {
    const bar = element("dd", { className: `bar ${name}` });
    bar.style.setProperty("--level", percent(event.levels[index]));
    bar.style.setProperty("--limit", percent(data.faults.includes(name) ? 1 : data.threshold));
    return [element("dt", {}, name), bar, element("dd", {}, event.levels[index].toFixed(2))];
  }));
}

function showObjects(objects) {
  byId("objects").hidden = !objects.length;
  byId("objects").tBodies[0].replaceChildren(...objects.map(([, , , , ...levels], index) =>
    element("tr", {}, ...[index + 1, ...levels.map((level) => level.toFixed(2))].map((text) => element("td", {}, text)))));
  byId("boxes").replaceChildren(...objects.map(([x1, y1, x2, y2], index) => {
    const box = element("span", {}, index + 1);
    box.style.inset = [y1, 1 - x2, 1 - y2, x1].map((share) => `${100 * share}%`).join(" ");
    return box;
  }));
}

function showLinked() {
  const number = Number(location.hash.replace("#event-", ""));
  show(data.events[number - 1] ? number : 1);
}

const ownTimeline = links.length ? new Timeline(byId("own-timeline"), open) : null;
if (ownTimeline) {
  showLinked();
  addEventListener("hashchange", showLinked);
  byId("clip").ontimeupdate = () => {
    ownTimeline.playhead = current.clipStart + byId("clip").currentTime;
    ownTimeline.draw();
  };
  byId("copy").onclick = () => {
    getSelection().selectAllChildren(byId("learn"));
    navigator.clipboard?.writeText(current.learn).then(() => (byId("copy").textContent = "Copied"), () => {});
  };
  addEventListener("keydown", (press) => {
    const inList = byId("events").contains(press.target);
    const step = { j: 1, k: -1, ...(inList && { ArrowDown: 1, ArrowUp: -1 }) }[press.key];
    if (!step || press.ctrlKey || press.metaKey || press.altKey || !data.events[current.number - 1 + step]) return;
    press.preventDefault();
    open(current.number + step);
    if (inList) links[current.number - 1].focus({ preventScroll: true });
  });
}

// A timeline is built when it comes near the screen: there can be thousands.
const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    watcher.unobserve(target);
    const host = target.querySelector(".timeline");
    new Timeline(host, goTo).show(Number(host.dataset.video), null);
  }
}, { rootMargin: "1200px" });
document.querySelectorAll(".video").forEach((video) => watcher.observe(video));
