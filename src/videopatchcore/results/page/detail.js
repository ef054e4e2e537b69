// One event: its clip, where it is unusual, and why.

const HELD_BACK = {
  ignored: "it stayed inside an ignored region",
  zone: "it touched no alert zone",
  schedule: "it was outside the schedule",
  brief: "it was shorter than the least duration",
  learning: "the camera's first model was still being learned",
};
const ownTimeline = new Timeline(byId("own-timeline"), (id) => (location.hash = `event-${id}`));
let shown = null;

function showNothing(text) {
  shown = null;
  byId("clip").replaceChildren();
  byId("detail").hidden = true;
  Object.assign(byId("nothing"), { hidden: false, textContent: text });
}

async function showEvent(id) {
  const event = await wholeEvent(id);
  if (id !== currentId) return;
  const isSame = shown?.id === id && JSON.stringify(shown.files) === JSON.stringify(event.files);
  if (shown?.id !== id) byId("pane").scrollTop = 0;
  shown = event;
  byId("nothing").hidden = true;
  byId("detail").hidden = false;
  byId("headline").textContent = wording(event.cause)[0];
  const lasts = event.state === "ended" || event.state === "earlier" ? ` (${duration(event.lasts_s)})` : "";
  const zones = event.zones?.length ? [event.zones.join(", ")] : [];
  byId("where").textContent = [shortName(event.video ?? event.camera), ...zones, when(event) + lasts, `score ${event.peak_score.toFixed(2)}`].join(" · ");
  byId("standing").textContent = standing(event).join(" ");
  byId("standing").classList.remove("wrong");
  showVerdicts(event);
  if (isSame) return;
  showMedia(event);
  showReasons(event);
  const video = event.state !== "earlier" && run?.videos.find((each) => each.name === event.video);
  byId("own-timeline").hidden = !video;
  if (video) ownTimeline.show(video, id);
}

function standing(event) {
  const isOwn = event.taught_by === event.id;
  return [
    event.verdict === "normal" && (isOwn ? "Normal: the model has learned this." : "Normal, by another event's lesson. Undoing takes that lesson back."),
    event.verdict === "normal" && event.despite_lesson && "The lesson left a part of it, which can be taught too.",
    event.verdict === "incident" && "Incident: it is kept.",
    event.verdict === "dismissed" && "Dismissed: the model has learned nothing from it.",
    event.state === "open" && "It is going on now.",
    event.state === "interrupted" && "Watching stopped before it ended.",
    event.state === "earlier" && "It is from an earlier run: the latest did not find it.",
    event.settled && "It was still there when the event ended. It had settled, and its place was watched again.",
    event.held_back && `No alert was sent: ${HELD_BACK[event.held_back]}.`,
  ].filter(Boolean);
}

function putMedia(host, event, kind, alt, absent, properties = {}) {
  const blank = (text) => host.replaceChildren(element("p", { className: "blank" }, text));
  const src = fileUrl(event, kind);
  if (!src) return blank(absent);
  const autoplay = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  const made = event.files[kind].endsWith(".mp4")
    ? element("video", { muted: true, loop: true, playsInline: true, autoplay, controls: !autoplay, ariaLabel: alt, ...properties })
    : element("img", { alt });
  made.onerror = () => made.isConnected && blank(`Cannot show ${event.files[kind]}: it is missing, or this browser cannot play it.`);
  made.src = src;
  host.replaceChildren(made);
}

function showMedia(event) {
  const absent = event.state === "open" ? "This comes when the event ends."
    : event.files.snapshot ? "This was not stored." : "Only the highest events of a report have a clip and pictures.";
  const follow = ({ target }) => {
    ownTimeline.playhead = event.start_s + event.clip_s[0] + target.currentTime;
    ownTimeline.draw();
  };
  putMedia(byId("clip"), event, event.files.clip ? "clip" : "snapshot", "The event", absent, { controls: true, ontimeupdate: follow });
  putMedia(byId("heat"), event, "heat", "The peak, glowing where it is unusual", absent);
  putMedia(byId("region"), event, "region", "The flagged region", absent);
  const noNormal = !event.nearest ? "The normal footage has nothing of this kind." : event.files.region ? "That footage is no longer there." : absent;
  putMedia(byId("normal"), event, "normal", "The most similar part of the normal footage", noNormal);

  const [from, to] = event.files.clip ? event.clip_s : [0, Infinity];
  const seconds = Math.min(to, event.lasts_s) - Math.max(0, from);
  const cut = seconds < event.lasts_s - 0.5 ? ` The clip has ${duration(seconds)} of its ${duration(event.lasts_s)}.` : "";
  byId("meaning").textContent = wording(event.cause)[1] + cut;
  const peak = !event.video ? "its peak" : position(event.peak_s) + (event.peak_video ? ` of ${shortName(event.peak_video)}` : "");
  byId("heat-caption").textContent = event.files.heat ? `At ${peak}. The brighter the glow, the farther from anything normal.` : "";
  byId("contrast").textContent = event.contrast ?? "";
  byId("nearest").textContent = event.nearest ? `${event.nearest.video.split(/[/\\]/).at(-1)} at ${position(event.nearest.time_s)}` : "";
}

function showReasons({ reasons, objects, files }) {
  const shares = Object.entries(reasons).sort((a, b) => b[1] - a[1]);
  byId("why").hidden = !shares.length;
  byId("reasons").replaceChildren(...shares.flatMap(([name, share]) => {
    const bar = element("dd", { className: "bar", tone: name });
    bar.style.setProperty("--share", `${100 * share}%`);
    return [element("dt", { title: wording(name)[1] }, wording(name)[0]), bar, element("dd", {}, `${Math.round(100 * share)}%`)];
  }));
  byId("objects").hidden = !objects.length;
  byId("objects").tBodies[0].replaceChildren(...objects.map(([, , , , ...levels], index) =>
    element("tr", {}, ...[index + 1, ...levels.map((level) => level.toFixed(2))].map((text) => element("td", {}, text)))));
  byId("boxes").replaceChildren(...(files.heat ? objects : []).map(([x1, y1, x2, y2], index) => {
    const box = element("span", {}, index + 1);
    box.style.inset = [y1, 1 - x2, 1 - y2, x1].map((share) => `${100 * share}%`).join(" ");
    return box;
  }));
}
