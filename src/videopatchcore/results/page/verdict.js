// Judging an event: with buttons where there is a server, and else with a command.

function showVerdicts(event) {
  byId("verdicts").hidden = !data.served;
  byId("teach").hidden = data.served || event.state === "earlier";
  if (!data.served) {
    byId("learn").textContent = `${data.learn} ${event.id}`;
    byId("review").textContent = data.review;
    byId("copy").textContent = "Copy";
    return;
  }
  for (const verdict of Object.keys(VERDICTS)) byId(`${verdict}-button`).hidden = Boolean(event.verdict);
  if (event.verdict === "normal" && event.despite_lesson) byId("normal-button").hidden = false;
  byId("normal-button").disabled = !event.files.evidence;
  byId("undo").hidden = !event.verdict;
  Object.assign(byId("download"), { hidden: event.verdict !== "incident", href: `api/events/${event.id}/download` });
}

async function judge(id, verdict) {
  byId("verdicts").inert = true;
  try {
    await ask(`events/${id}/verdict`, { verdict });
    await update();
  } catch (error) {
    Object.assign(byId("standing"), { textContent: error.message, className: "wrong" });
  }
  byId("verdicts").inert = false;
}

let lessonId = null;

async function proposeLesson() {
  const id = (lessonId = shown.id), text = byId("lesson-text"), teach = byId("lesson-teach");
  Object.assign(text, { textContent: "Looking for other events that this would remove…", className: "" });
  byId("lesson-others").replaceChildren();
  teach.disabled = true;
  byId("lesson").showModal();
  try {
    const { removes, compared, is_all: isAll } = await ask(`events/${id}/lesson`, {});
    if (id !== lessonId) return;
    const others = removes.map((other) => events.get(other)).filter(Boolean);
    const incidents = others.filter((other) => other.verdict === "incident").length;
    text.textContent = "The flagged thing will raise no more events, and you can undo that. "
      + (others.length ? `It also removes ${plural(others.length, "other event")}` : "It removes no other event")
      + (isAll ? "" : ` of the latest ${compared}`) + (incidents ? `, and ${plural(incidents, "is", "are")} marked as incident.` : ".");
    byId("lesson-others").append(...others.map((other) => Object.assign(rowOf(other), { target: "_blank" })));
    teach.disabled = false;
    teach.focus();
  } catch (error) {
    if (id === lessonId) Object.assign(text, { textContent: error.message, className: "wrong" });
  }
}

byId("normal-button").onclick = proposeLesson;
byId("incident-button").onclick = () => judge(shown.id, "incident");
byId("dismissed-button").onclick = () => judge(shown.id, "dismissed");
byId("undo").onclick = () => judge(shown.id, null);
byId("lesson-cancel").onclick = () => byId("lesson").close();
byId("lesson-teach").onclick = () => {
  byId("lesson").close();
  judge(lessonId, "normal");
};
byId("copy").onclick = () => {
  getSelection().selectAllChildren(byId("learn"));
  navigator.clipboard?.writeText(byId("learn").textContent).then(() => (byId("copy").textContent = "Copied"), () => {});
};
