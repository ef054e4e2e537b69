"use strict";
// Making elements and phrases. Users' text only ever goes into the page as text.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function element(tag, { tone, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  if (tone) made.dataset.tone = tone;
  made.append(...children);
  return made;
}

const tag = (tone, text) => element("span", { className: "tag", tone }, text);
const plural = (count, noun, nouns = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;
const wording = (cause) => data.causes[cause] ?? [cause, ""];

function nameLabel(name, kind = "small") {
  const letters = [...name], cut = Math.max(0, letters.length - 14);
  const parts = [letters.slice(0, cut), letters.slice(cut)].map((part) => element("span", {}, part.join("")));
  return element(kind, { className: "name", title: name }, ...parts);
}

// In a video.
function position(seconds, fine = true) {
  const tenths = Math.round(seconds * 10), whole = Math.floor(tenths / 10), two = (n) => String(n).padStart(2, "0");
  const start = whole >= 3600 ? `${Math.floor(whole / 3600)}:${two(Math.floor(whole / 60) % 60)}` : Math.floor(whole / 60);
  return `${start}:${two(whole % 60)}` + (fine ? `.${tenths % 10}` : "");
}

// By the camera's own clock, whatever the browser's time zone is.
function wallClock(iso, laterSeconds = 0) {
  const local = Date.parse(`${iso.slice(0, 23)}Z`) + 1000 * laterSeconds;
  return new Date(local).toISOString().slice(0, 19).replace("T", " ");
}

function duration(seconds) {
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const begins = (event) => (event.start ? wallClock(event.start) : position(event.start_s));

function when(event) {
  if (event.state === "open" || event.state === "interrupted") return `from ${begins(event)}`;
  const end = event.start ? wallClock(event.start, event.lasts_s) : position(event.start_s + event.lasts_s);
  return `${begins(event)} to ${event.start && end.startsWith(event.start.slice(0, 10)) ? end.slice(11) : end}`;
}

// Takes off the folders that all the paths share, which keeps different paths different.
function shortener(paths) {
  let shared = paths[0]?.replace(/[^/\\]*$/, "") ?? "";
  for (const path of paths) while (!path.startsWith(shared)) shared = shared.replace(/[^/\\]*[/\\]$/, "");
  return (path) => (path.startsWith(shared) && !shared.includes("://") ? path.slice(shared.length) : path);
}

function showTrouble(text) {
  Object.assign(byId("trouble"), { textContent: text, hidden: !text });
}
