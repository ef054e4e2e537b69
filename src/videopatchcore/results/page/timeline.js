// One video's curves on a canvas.

const AXIS = { left: 30, bottom: 18, top: 6 };
const TICKS_S = [0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 604800];
const FAINT = 0.7; // of the threshold: a signal that stays below this is not drawn
const timelines = new Set();

const bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const footageSeconds = (video) => video.seen.reduce((sum, [start, end]) => sum + end - start, 0);

// The first place in a sorted list whose value is not below `wanted`.
function bisect(list, wanted) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (list[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

function interpolate(value, from, to) {
  const next = Math.max(1, Math.min(from.length - 1, bisect(from, value)));
  return to[next - 1] + ((value - from[next - 1]) / (from[next] - from[next - 1] || 1)) * (to[next] - to[next - 1]);
}

// Along the canvas, a long hole takes little room: an unrecorded hour would leave none for the footage.
function layOut(video) {
  const end = video.unseen.reduce((most, gap) => Math.max(most, gap[1]), video.seen.at(-1)[1]);
  const edges = [0, ...video.seen.flat(), end], widest = (0.3 * footageSeconds(video)) / Math.max(3, video.seen.length);
  const places = [0];
  for (let edge = 1; edge < edges.length; edge++) {
    places.push(places.at(-1) + Math.min(Math.max(0, edges[edge] - edges[edge - 1]), edge % 2 ? widest : Infinity));
  }
  const heights = video.curves.map(bytesOf), faint = 255 * Math.sqrt((FAINT * run.threshold) / run.top);
  const drawn = [...heights.keys()].filter((curve) => !curve || heights[curve].some((height) => height > faint));
  return { edges, places, times: new Float32Array(bytesOf(video.times).buffer), heights, drawn };
}

class Timeline {
  // `open` is called with the id of the event that the user chooses.
  constructor(host, open) {
    this.canvas = element("canvas", { tabIndex: 0, role: "application" });
    this.readout = element("output", { className: "quiet" });
    const button = (text, title, factor) => element("button", { title, ariaLabel: title, onclick: () => this.zoom(factor) }, text);
    host.append(this.canvas, element("div", {}, button("+", "Zoom in", 1 / 3), button("−", "Zoom out", 3)), this.readout);
    this.listenToPointer(open);
    this.canvas.onkeydown = (press) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[press.key];
      const place = this.events.findIndex((event) => event.id === this.chosen?.id);
      if (step) this.choose(this.events[place < 0 ? 0 : place + step] ?? this.chosen);
      else if (press.key === "Enter" && this.chosen) open(this.chosen.id);
      else if ("+=-".includes(press.key) && !press.ctrlKey && !press.metaKey) this.zoom(press.key === "-" ? 3 : 1 / 3);
      else return;
      press.preventDefault();
    };
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    timelines.add(this);
  }

  listenToPointer(open) {
    let drag = null;
    this.canvas.onpointerdown = (press) => {
      drag = { x: press.offsetX, from: this.from, moved: false };
      this.canvas.setPointerCapture(press.pointerId);
    };
    this.canvas.onpointermove = (move) => {
      if (drag && (drag.moved ||= Math.abs(move.offsetX - drag.x) > 4)) {
        this.look(drag.from + (drag.x - move.offsetX) * this.perPixel + this.span / 2, this.span);
      }
      this.point(this.timeAt(move.offsetX));
    };
    this.canvas.onpointerup = (release) => {
      if (drag && !drag.moved) {
        this.point(this.timeAt(release.offsetX));
        const event = this.eventNear(release.offsetX);
        if (event) open((this.chosen = event).id);
      }
      drag = null;
    };
    this.canvas.onpointercancel = () => (drag = null);
    this.canvas.addEventListener("wheel", (wheel) => {
      if (!wheel.deltaX) return;
      wheel.preventDefault();
      this.look(this.from + this.span / 2 + wheel.deltaX * this.perPixel, this.span);
    }, { passive: false });
  }

  // The zoom stays as it is while the video is the same.
  show(video, chosenId) {
    const isNew = video !== this.video;
    this.video = video;
    this.layout = video.layout ??= layOut(video);
    this.events = eventsOn(video);
    this.canvas.ariaLabel = `Timeline of ${video.name}, with ${plural(this.events.length, "event")}`;
    this.playhead = null;
    const chosen = this.events.find((event) => event.id === chosenId);
    if (isNew) {
      this.point(null);
      this.look(this.placeOf(chosen?.from ?? 0), chosen ? Math.max(120, 4 * chosen.lasts_s) : Infinity);
    }
    this.choose(chosen);
  }

  get perPixel() { return this.span / (this.canvas.clientWidth - AXIS.left); }
  placeOf(time) { return interpolate(time, this.layout.edges, this.layout.places); }
  x(time) { return AXIS.left + (this.placeOf(time) - this.from) / this.perPixel; }
  timeAt(x) { return interpolate(this.from + Math.max(0, x - AXIS.left) * this.perPixel, this.layout.places, this.layout.edges); }
  label(time, fine) { return this.video.start ? wallClock(this.video.start, time).slice(11) : position(time, fine); }

  // Where many events share a few pixels, the highest is the peak that the user sees.
  eventNear(x) {
    const away = (event) => Math.max(3, this.x(event.from) - x, x - this.x(event.to));
    return this.events.filter((event) => away(event) <= 24).sort((a, b) => away(a) - away(b) || b.peak_score - a.peak_score)[0];
  }

  point(time) {
    this.pointed = time;
    this.readout.textContent = time === null ? "" : `${this.label(time, true)} · ${this.reading(time)}`;
    this.draw();
  }

  reading(time) {
    const { edges, times, heights } = this.layout;
    if (bisect(edges, time) % 2) return "not seen";
    const next = Math.min(times.length - 1, bisect(times, time));
    const nearest = next && time - times[next - 1] < times[next] - time ? next - 1 : next;
    const [score, ...levels] = heights.map((curve) => run.top * (curve[nearest] / 255) ** 2);
    const loudest = Math.max(...levels), most = wording(run.signals[levels.indexOf(loudest)])[0].toLowerCase();
    return `score ${score.toFixed(2)}` + (score > 0.3 && loudest ? `, mostly ${most}` : "");
  }

  choose(event) {
    this.chosen = event;
    if (event) this.canvas.ariaLabel = `${wording(event.cause)[0]}, ${when(event)}. Press Enter to open it.`;
    const isOutside = event && (this.placeOf(event.to) < this.from || this.placeOf(event.from) > this.from + this.span);
    if (isOutside) this.look(this.placeOf(event.from), this.span);
    else this.draw();
  }

  zoom(factor) {
    const time = this.chosen ? (this.chosen.from + this.chosen.to) / 2 : this.pointed;
    const place = time === null ? NaN : this.placeOf(time);
    const isInView = place >= this.from && place <= this.from + this.span;
    this.look(isInView ? place : this.from + this.span / 2, Math.max(3, this.span * factor));
  }

  look(centre, span) {
    const whole = this.layout.places.at(-1);
    this.span = Math.min(span, whole);
    this.from = Math.max(0, Math.min(centre - this.span / 2, whole - this.span));
    this.draw();
  }

  draw() {
    const { clientWidth: width, clientHeight: full } = this.canvas;
    if (!this.video || !width) return;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: full * devicePixelRatio });
    const pen = this.canvas.getContext("2d"), floor = full - AXIS.bottom;
    const style = getComputedStyle(this.canvas), colour = (name) => style.getPropertyValue(name);
    const y = (share) => floor - share * (floor - AXIS.top);
    const band = (start, end, fill, globalAlpha = 1) => {
      Object.assign(pen, { fillStyle: colour(fill), globalAlpha });
      pen.fillRect(this.x(start), 0, Math.max(1.5, this.x(end) - this.x(start)), floor);
      pen.globalAlpha = 1;
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "11px system-ui, sans-serif", lineJoin: "round", fillStyle: colour("--page") });
    pen.fillRect(AXIS.left, 0, width, floor);
    pen.fillStyle = colour("--quiet");
    this.drawScoreAxis(pen, y);
    pen.beginPath();
    pen.rect(AXIS.left, 0, width, full);
    pen.clip();
    this.drawTimeAxis(pen, floor, width);

    for (const event of this.events) band(event.from, event.to, "--alarm", event.id === this.chosen?.id ? 0.24 : 0.1);
    const tones = [...byId("legend").children].map((key) => getComputedStyle(key).getPropertyValue("--tone"));
    for (const curve of [...this.layout.drawn].reverse()) {
      Object.assign(pen, { strokeStyle: tones[curve], lineWidth: curve ? 1.25 : 2 });
      this.trace(pen, this.layout.heights[curve], y, width);
    }
    for (const [start, end] of this.video.unseen) {
      band(start, end, "--line");
      const text = `${duration(end - start)} not seen`, room = this.x(end) - this.x(start) - 8;
      pen.fillStyle = colour("--quiet");
      if (room > 40) pen.fillText(room > pen.measureText(text).width ? text : duration(end - start), this.x(start) + 4, 14);
    }
    pen.fillStyle = colour("--alarm");
    for (let left = AXIS.left; left < width; left += 9) pen.fillRect(left, y(Math.sqrt(run.threshold / run.top)), 5, 1.25);
    for (const time of [this.playhead, this.pointed]) if (time !== null) band(time, time, "--ink", 0.4);
  }

  drawScoreAxis(pen, y) {
    const taken = [];
    pen.textAlign = "right";
    for (const score of [run.threshold, 0, 1, 2, 5, 10, 20, 50, 100, 500].filter((each) => each <= run.top)) {
      const row = y(Math.sqrt(score / run.top));
      if (taken.some((other) => Math.abs(other - row) < 14)) continue;
      taken.push(row);
      pen.fillText(Number(score.toPrecision(2)), AXIS.left - 5, row + 3);
    }
    pen.textAlign = "left";
  }

  drawTimeAxis(pen, floor, width) {
    const tick = TICKS_S.find((seconds) => seconds / this.perPixel > 70) ?? TICKS_S.at(-1);
    const [first, last] = [this.timeAt(0), this.timeAt(width)];
    let free = 0;
    for (const [start, end] of this.video.seen) {
      for (let time = Math.ceil(Math.max(first, start) / tick) * tick; time < Math.min(last, end); time += tick) {
        const x = this.x(time);
        if (x < free || x > width - 48) continue;
        pen.fillRect(x, floor, 1, 5);
        pen.fillText(this.label(time, tick < 1), x + 4, floor + 14);
        free = x + 60;
      }
    }
  }

  // At most one point a pixel, the highest, so that no peak is lost. The line breaks at each hole.
  trace(pen, heights, y, width) {
    const { times } = this.layout;
    const [first, last] = [bisect(times, this.timeAt(0)) - 1, bisect(times, this.timeAt(width)) + 1];
    pen.beginPath();
    for (const [start, end] of this.video.seen) {
      const stop = Math.min(last, bisect(times, end));
      let place = Math.max(first, bisect(times, start - 0.01));
      if (place < stop) pen.moveTo(this.x(Math.max(start, times[place] - 0.1)), y(heights[place] / 255));
      while (place < stop) {
        const next = Math.min(stop, Math.max(place + 1, bisect(times, times[place] + this.perPixel)));
        pen.lineTo(this.x(times[place]), y(heights.subarray(place, next).reduce((a, b) => Math.max(a, b)) / 255));
        place = next;
        if (place === stop) pen.lineTo(this.x(Math.min(end, times[stop - 1] + 0.2)), y(heights[stop - 1] / 255));
      }
    }
    pen.stroke();
  }
}

// With their times in this video. One that runs on from an earlier video shows from the start.
function eventsOn(video) {
  const order = (run.order ??= new Map(run.videos.map((each, place) => [each.name, place])));
  const here = order.get(video.name), found = [];
  for (const event of events.values()) {
    const [first, last] = [order.get(event.video), order.get(event.end_video ?? event.video)];
    if (event.state === "earlier" || !(first <= here && here <= last)) continue;
    found.push({ ...event, from: first === here ? event.start_s : 0, to: last === here ? event.end_s : video.seen.at(-1)[1] });
  }
  return found.sort((a, b) => a.from - b.from);
}

matchMedia("(prefers-color-scheme: dark)").onchange = () => timelines.forEach((timeline) => timeline.draw());
