// Zones and ignored regions on a camera's picture. Corners are in fractions of it.

const AREA_KINDS = { zone: "Zone", alert: "Alert zone", ignore: "Ignored" };

function shape(name, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

class AreaEditor {
  // `send` takes all the areas that were drawn here. Those of the cameras file cannot be changed.
  constructor(card, send) {
    this.part = (selector) => card.querySelector(selector);
    this.send = send;
    this.sending = 0;
    this.draft = null;
    this.drawn = this.fixed = [];
    const form = this.part(".drawing");
    this.part(".add-zone").onclick = () => this.begin({ kind: "zone", corners: [] });
    this.part(".add-ignore").onclick = () => this.begin({ kind: "ignore", corners: [] });
    form.onreset = () => this.begin(null);
    form.onsubmit = (submit) => {
      submit.preventDefault();
      const kind = form.elements.alert.checked ? "alert" : this.draft.kind;
      this.save([...this.drawn, { kind, name: form.elements.label.value, corners: this.draft.corners }]);
      form.reset();
    };
    this.listenToPointer(this.part("svg"));
  }

  listenToPointer(svg) {
    let press = null;
    const corner = ({ clientX, clientY }) => {
      const { left, top, width, height } = svg.getBoundingClientRect();
      return [(clientX - left) / width, (clientY - top) / height].map((share) => Number(Math.min(1, Math.max(0, share)).toFixed(4)));
    };
    svg.onpointerdown = (down) => {
      if (!this.draft) return;
      press = { corner: corner(down), dragged: false };
      svg.setPointerCapture(down.pointerId);
    };
    svg.onpointermove = (move) => {
      if (!press) return;
      const [[x1, y1], [x2, y2]] = [press.corner, corner(move)];
      if ((press.dragged ||= Math.hypot(x2 - x1, y2 - y1) > 0.03)) this.draft.corners = [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];
      this.draw();
    };
    svg.onpointerup = () => {
      if (press && !press.dragged) this.draft.corners.push(press.corner);
      press = null;
      this.draw();
    };
  }

  begin(draft) {
    const form = this.part(".drawing");
    this.draft = draft;
    form.hidden = !draft;
    form.elements.alert.parentElement.hidden = draft?.kind !== "zone";
    if (draft?.kind === "ignore") form.elements.label.value = "Ignored";
    this.part(".tools").hidden = Boolean(draft);
    this.part("svg").classList.toggle("active", Boolean(draft));
    this.draw();
  }

  // They show at once, so that a second change builds on the first before the server has answered.
  async save(drawn) {
    this.list(drawn, this.fixed);
    this.sending++;
    await this.send(drawn).finally(() => this.sending--);
  }

  show(drawn, fixed) {
    if (!this.sending) this.list(drawn, fixed);
  }

  list(drawn, fixed) {
    if (JSON.stringify([drawn, fixed]) === JSON.stringify([this.drawn, this.fixed])) return;
    Object.assign(this, { drawn, fixed });
    const remove = (area) => element("button", { onclick: () => this.save(drawn.filter((other) => other !== area)) }, "Remove");
    this.part(".areas").replaceChildren(...[...fixed, ...drawn].map((area) => element("li", {}, tag(area.kind, AREA_KINDS[area.kind]),
      nameLabel(area.name, "span"), drawn.includes(area) ? remove(area) : element("small", {}, "From the settings"))));
    this.draw();
  }

  draw() {
    const areas = [...this.fixed, ...this.drawn], corners = this.draft?.corners ?? [];
    this.part("svg").replaceChildren(
      ...[...areas, ...(this.draft ? [this.draft] : [])].map((area) => shape("polygon", { points: area.corners.join(" "), "data-tone": area.kind })),
      ...corners.map(([x, y]) => shape("line", { x1: x, y1: y, x2: x, y2: y })));
    this.part(".labels").replaceChildren(...areas.map((area) => {
      const label = element("span", {}, area.name), [x, y] = area.corners.reduce((a, b) => (a[0] + a[1] <= b[0] + b[1] ? a : b));
      Object.assign(label.style, { left: `${100 * x}%`, top: `${100 * y}%` });
      return label;
    }));
    this.part(".drawing .primary").disabled = corners.length < 3;
  }
}
