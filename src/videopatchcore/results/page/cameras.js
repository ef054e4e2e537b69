// Each camera of a watch: its picture, its state and its learning.

const STATES = { connecting: "Connecting", waiting: "Waiting", online: "Watching", offline: "Offline", finished: "Finished" };
const cameraCards = [];

class CameraCard {
  constructor(number) {
    this.card = byId("camera").content.firstElementChild.cloneNode(true);
    this.part = (selector) => this.card.querySelector(selector);
    this.path = `cameras/${number}`;
    this.areas = new AreaEditor(this.card, (areas) => this.send("areas", { areas }));
    const more = this.part(".learn-more");
    more.onchange = () => {
      const question = `All that this camera sees ${more.selectedOptions[0].text} will be taken as normal. Go on?`;
      if (confirm(question)) this.send("learn", { seconds: 3600 * more.value });
      more.value = "";
    };
    const picture = this.part("img");
    picture.onload = () => {
      picture.hidden = false;
      this.part(".blank").hidden = true;
    };
    byId("cameras-view").append(this.card);
  }

  async send(what, body) {
    await ask(`${this.path}/${what}`, body).catch((error) => alert(error.message));
    await update();
  }

  show(camera) {
    const isLearning = camera.state === "online" && camera.learning?.is_active;
    this.part("h2").replaceChildren(nameLabel(camera.name, "span"));
    this.part(".state").replaceChildren(isLearning ? tag("learning", "Learning") : tag(camera.state, STATES[camera.state]));
    this.part(".figures").textContent = camera.reason
      ?? `${plural(camera.frames, "frame")}, ${camera.dropped_frames.toLocaleString("en")} dropped` + (camera.score === null ? "" : ` · score ${camera.score.toFixed(2)}`);
    const open = camera.open_events.map(({ id }) => events.get(id)).filter(Boolean);
    this.replace(".open", open.map((event) => event.id), () => open.map(rowOf));
    this.part(".learn-more").hidden = !camera.can_learn;
    this.areas.show(camera.areas, camera.fixed_areas);
    this.showLearning(camera.learning);
    this.hasPicture = camera.frames > 0;
    this.part("img").style.filter = camera.state === "offline" ? "grayscale(1) opacity(0.4)" : "";
  }

  // Only if `key` has changed, so that clips play on and taps land.
  replace(selector, key, children) {
    const host = this.part(selector), text = JSON.stringify(key);
    if (host.dataset.key !== text) host.replaceChildren(...children());
    host.dataset.key = text;
  }

  showLearning(learning) {
    this.part(".learning").hidden = !learning;
    if (!learning) return;
    const { seen_s: seen, goal_s: goal, is_active: isActive, moments } = learning;
    this.part(".learning h3").textContent = !isActive ? `Learned from ${duration(seen)}`
      : seen < goal ? `Learning: ${duration(seen)} of ${duration(goal)}` : "Fitting the final model";
    Object.assign(this.part("progress"), { hidden: !isActive, max: goal, value: seen });
    this.part(".learning p").textContent = [
      isActive && (learning.is_first ? "Events are provisional, and alerts begin when the time is up." : "Alerts go on meanwhile."),
      moments.length && "These are the least normal moments. If one shows an incident, strike it out.",
    ].filter(Boolean).join(" ");
    this.replace(".moments", moments, () => moments.map((moment) => {
      const strike = () => confirm("Delete this footage, and fit again without it?") && this.send("strike", { piece: moment.piece });
      const src = `api/${this.path}/pieces/${moment.piece}#t=${Math.max(0.01, moment.time_s - 1)}`;
      return element("figure", {}, element("video", { src, controls: true, muted: true, playsInline: true, preload: "metadata" }),
        element("figcaption", {}, `${wording(moment.cause)[0]} ${moment.score.toFixed(1)}`,
          element("div", {}, moment.start ? wallClock(moment.start, moment.time_s) : "")),
        element("button", { onclick: strike }, "Strike out"));
    }));
  }

  refreshPicture() {
    const picture = this.part("img"), { top, bottom } = this.card.getBoundingClientRect();
    if (this.hasPicture && picture.complete && bottom > 0 && top < innerHeight) picture.src = `api/${this.path}/picture?at=${Date.now()}`;
  }
}

function showCameras(cameras) {
  cameras.forEach((camera, number) => (cameraCards[number] ??= new CameraCard(number)).show(camera));
  if (!byId("cameras-view").inert) cameraCards.forEach((card) => card.refreshPicture());
}
