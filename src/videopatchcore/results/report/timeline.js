const data = JSON.parse(document.getElementById("data").textContent);
const UNSEEN = 255;
const AXIS = 18;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds, fine) {
  const whole = Math.floor(seconds + 1e-6), two = (n) => String(n).padStart(2, "0");
  const start = whole >= 3600 ? `${Math.floor(whole / 3600)}:${two(Math.floor(whole / 60) % 60)}` : Math.floor(whole / 60);
  return `${start}:${two(whole % 60)}` + (fine ? `.${Math.floor((seconds - whole) * 10 + 1e-3)}` : "");
}

// One video's curves on a canvas. `open` is called with the number of the event that the user chooses.
class Timeline {
  constructor(host, open) {
    this.canvas = element("canvas", { tabIndex: 0, role: "application" });
    const button = (text, title, factor) => element("button", { title, ariaLabel: title, onclick: () => this.zoom(factor) }, text);
    host.append(this.canvas, element("div", {}, button("+", "Zoom in", 1 / 3), button("−", "Zoom out", 3)));
    this.canvas.onclick = (click) => {
      this.choose(this.eventNear(this.timeAt(click.offsetX)));
      if (this.chosen) open(this.chosen.number);
    };
    this.canvas.onkeydown = (press) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[press.key];
      if (step) this.choose(this.events[this.chosen ? this.events.indexOf(this.chosen) + step : 0] ?? this.chosen);
      else if (press.key === "Enter" && this.chosen) open(this.chosen.number);
      else if ("+=-".includes(press.key) && !press.ctrlKey && !press.metaKey) this.zoom(press.key === "-" ? 3 : 1 / 3);
      else return;
      press.preventDefault();
    };
    this.canvas.addEventListener("wheel", (wheel) => {
      if (!wheel.deltaX) return;
      wheel.preventDefault();
      this.look((this.from + this.to) / 2 + wheel.deltaX * this.secondsPerPixel, this.to - this.from);
    }, { passive: false });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  show(index, chosen) {
    this.video = data.videos[index];
    this.video.bytes ??= this.video.curves.map((text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)));
    // An event that runs on from an earlier video shows here from the start.
    const onward = (event) => ({ ...event, start: 0, end: event.endVideo === index ? event.endsAt : this.video.seconds });
    this.events = data.events.filter((event) => event.video <= index && index <= event.endVideo)
      .map((event) => (event.video === index ? event : onward(event))).sort((a, b) => a.start - b.start);
    this.seconds = this.video.unseen.reduce((most, gap) => Math.max(most, gap[1]), this.video.seconds);
    this.canvas.ariaLabel = `Timeline of ${this.video.name}, with ${this.events.length} events`;
    this.chosen = chosen;
    this.playhead = null;
    if (chosen) this.look((chosen.start + chosen.end) / 2, Math.max(120, 4 * (chosen.end - chosen.start)));
    else this.look(0, Infinity);
  }

  get secondsPerPixel() { return (this.to - this.from) / this.canvas.clientWidth; }
  timeAt(x) { return this.from + x * this.secondsPerPixel; }

  // Where many events share a few pixels, the highest is the peak that the user sees.
  eventNear(time) {
    const away = (event) => Math.max(3 * this.secondsPerPixel, event.start - time, time - event.end);
    const [nearest] = [...this.events].sort((a, b) => away(a) - away(b) || b.score - a.score);
    this.pointed = time;
    return nearest && away(nearest) <= 24 * this.secondsPerPixel ? nearest : null;
  }

  choose(event) {
    this.chosen = event;
    if (event) this.canvas.ariaLabel = `${data.causes[event.cause][0]}, ${event.when}. Press Enter to open it.`;
    if (event && (event.end < this.from || event.start > this.to)) this.look(event.start, this.to - this.from);
    else this.draw();
  }

  zoom(factor) {
    const centre = this.chosen ? (this.chosen.start + this.chosen.end) / 2 : this.pointed ?? (this.from + this.to) / 2;
    this.look(centre, Math.max(3, (this.to - this.from) * factor));
  }

  look(centre, span) {
    span = Math.min(span, this.seconds);
    this.from = Math.max(0, Math.min(centre - span / 2, this.seconds - span));
    this.to = this.from + span;
    this.draw();
  }

  draw() {
    const { clientWidth: width, clientHeight: full } = this.canvas;
    if (!this.video || !width) return;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: full * devicePixelRatio });
    const pen = this.canvas.getContext("2d"), height = full - AXIS;
    const style = getComputedStyle(this.canvas), colour = (name) => style.getPropertyValue(name);
    const x = (time) => (time - this.from) / this.secondsPerPixel, y = (share) => height - share * (height - 2);
    const band = (start, end, fill, alpha) => {
      Object.assign(pen, { fillStyle: fill, globalAlpha: alpha });
      pen.fillRect(x(start), 0, Math.max(2, x(end) - x(start)), height);
      pen.globalAlpha = 1;
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    band(this.from, this.to, colour("--page"), 1);
    for (const event of this.events) band(event.start, event.end, colour("--alarm"), event === this.chosen ? 0.22 : 0.1);

    Object.assign(pen, { font: "11px system-ui, sans-serif", lineJoin: "round" });
    const tick = [0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400].find((s) => s / this.secondsPerPixel > 70) ?? 604800;
    pen.fillStyle = colour("--quiet");
    for (let time = Math.ceil(this.from / tick) * tick; time < this.to; time += tick) {
      pen.fillRect(x(time), height, 1, 5);
      if (x(time) < width - 48) pen.fillText(clock(time, tick < 1), x(time) + 4, full - 4);
    }

    const tones = [...document.querySelectorAll(".legend span")].map((key) => getComputedStyle(key).getPropertyValue("--tone"));
    for (let curve = this.video.bytes.length - 1; curve >= 0; curve--) {
      Object.assign(pen, { strokeStyle: tones[curve], lineWidth: curve ? 1.25 : 2 });
      this.trace(pen, this.video.bytes[curve], x, y);
    }
    for (const [start, end] of this.video.unseen) {
      band(start, end, colour("--line"), 1);
      pen.fillStyle = colour("--quiet");
      if (x(end) - x(start) > 56) pen.fillText("not seen", Math.max(0, x(start)) + 5, 14);
    }
    pen.fillStyle = colour("--alarm");
    for (let left = 0; left < width; left += 9) pen.fillRect(left, y(Math.sqrt(data.threshold / this.video.top)), 5, 1.25);
    if (this.playhead != null) band(this.playhead, this.playhead, colour("--ink"), 0.5);
  }

  // At most one point a pixel, the highest, so that no peak is lost and ten hours draw as fast as ten seconds.
  trace(pen, bytes, x, y) {
    const bin = this.video.seconds / bytes.length, stride = Math.ceil(this.secondsPerPixel / bin);
    const last = Math.min(bytes.length, this.to / bin + stride);
    pen.beginPath();
    for (let first = Math.max(0, Math.floor(this.from / bin) - 1); first < last; first += stride) {
      let most = -1;
      for (const value of bytes.subarray(first, first + stride)) if (value !== UNSEEN && value > most) most = value;
      if (most >= 0) pen.lineTo(x((first + stride / 2) * bin), y(most / (UNSEEN - 1)));
    }
    pen.stroke();
  }
}
