// Where events come from: the page itself, or a server.

const events = new Map();
let run = data.run ?? null;
let revision = -1;

async function ask(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const answer = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer, so this page may be out of date.");
  });
  if (answer.status === 401) location.reload();
  if (!answer.ok) throw new Error(await answer.text());
  return answer.json();
}

function take(list) {
  list.forEach((event, place) => events.set(event.id, { place, at: Date.parse(event.start) || 0, ...event }));
}

// Whether anything had changed.
async function refreshEvents() {
  let news = await ask(`events?since=${revision}`);
  if (news.revision <= revision) return false;
  take(news.events);
  if (events.size !== news.count) {
    news = await ask("events?since=-1");
    events.clear();
    take(news.events);
  }
  revision = news.revision;
  run = (await ask(`run?known=${encodeURIComponent(run?.scored_at ?? "")}`)) ?? run;
  return true;
}

const wholeEvent = async (id) => (data.served ? ask(`events/${id}`) : events.get(id));

function fileUrl(event, kind) {
  const path = event.files[kind];
  return path && (data.served ? `media/${event.id}/${kind}` : path.split("/").map(encodeURIComponent).join("/"));
}
