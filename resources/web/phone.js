// The phone's page: the plan with the survey on it, and the controls below.

import { controls } from "./phone-controls.js";
import { COLOURS, distance } from "./plan-view.js";
import { RemoteSurvey } from "./remote-survey.js";

const REACH_PX = 14; // a tap this near a point means that point: more is easier to hit, and harder to tap beside
const NUMBERED_FROM_PX = 45; // a metre; further out, the points' numbers would overlap
const POINT_STYLES = {
  planned: { fill: "white", colour: COLOURS.grey, width: 1.5 },
  train: { fill: COLOURS.blue, colour: "white" },
  test: { fill: COLOURS.orange, colour: "white", corners: 4 },
};

const element = (id) => document.getElementById(id);
const view = document.querySelector("plan-view");
const remote = new RemoteSurvey(render);

let floor = null;
let walking = false;
let chosen = null; // {id} of a tapped point or {xy} of a tapped place; else the next planned point is the target
let newsSeen = false; // the user has gone on from the latest notice
let recordedHere = false; // this phone began the latest capture or walk
const previous = new Map();

/** Say whether a value differs from the last that was given under this name. */
function changed(name, value) {
  const differs = previous.get(name) !== JSON.stringify(value);
  previous.set(name, JSON.stringify(value));
  return differs;
}

function surveyed() {
  return remote.survey?.floors[floor] ?? { points: [], walks: [] };
}

/** Return the id of the point that this phone has just captured, while its verdict asks for a retake. */
function faulty() {
  const { notice } = remote.status;
  return recordedHere && !newsSeen && !remote.refusal && notice?.problem && notice.point;
}

function target() {
  const { points, next } = surveyed();
  return chosen?.xy ? chosen : points.find(({ id }) => id === (chosen?.id || faulty() || next));
}

/** Take a choice that the user made, which puts earlier news behind them. */
function choose(change) {
  chosen = null;
  change();
  newsSeen = true;
  remote.refusal = "";
  render();
}

function goTo(id) {
  choose(() => (floor = id));
}

function render() {
  element("offline").hidden = remote.online;
  if (!remote.ready) {
    for (const button of document.querySelectorAll("footer button")) button.disabled = true;
    return;
  }
  follow(remote.recording);
  showPlan();
  showProgress();
  showControls(controls(remote, { floor, walking, chosen, newsSeen, faulty: faulty(), target: target(), goTo }));
}

/** Keep the floor, the mode and the choice in step with what happens to the survey. */
function follow(recording) {
  const { notice } = remote.status;
  if (changed("coordinates", remote.plan.revision) || (chosen?.id && !target())) chosen = null;
  if (!remote.survey.floors[floor]) floor = remote.status.floor;
  if (recording?.mine && !recording.asked) [floor, walking] = [recording.floor, recording.kind === "walk"];
  if (recording) recordedHere = recording.mine;
  if (recording?.mine && chosen) chosen.used = true;
  if (!recording && chosen?.used && notice?.point && !remote.refusal) chosen = null;
  if (changed("notice", [notice, Boolean(remote.status.recording)])) {
    newsSeen = false;
    if (notice && navigator.userActivation?.hasBeenActive) navigator.vibrate?.(notice.problem ? [90, 60, 90] : 60);
  }
}

function showPlan() {
  const { floors, revision } = remote.plan;
  const busy = Boolean(remote.recording?.mine);
  if (changed("floors", revision)) {
    element("floor").replaceChildren(...floors.map(({ id, name }) => new Option(name, id)));
  }
  if (changed("floor", [revision, floor, remote.online])) {
    element("floor").value = floor;
    view.show(floors.find(({ id }) => id === floor) ?? floors[0]);
  }
  if (changed("target", target()?.xy) && target() && !chosen && !walking) view.reveal(target().xy);
  element("floor").disabled = busy || floors.length < 2;
  element("simulated").hidden = !remote.status.simulated;
  for (const [id, pressed] of [["points", !walking], ["walk", walking]]) {
    element(id).setAttribute("aria-pressed", pressed);
    element(id).disabled = busy && !pressed;
  }
  view.redraw();
}

function showProgress() {
  const points = Object.values(remote.survey.floors).flatMap((each) => each.points);
  const captured = points.filter(({ role }) => role !== "planned").length;
  element("done").value = captured / (points.length || 1);
  element("count").textContent = [`${captured} captured`, remote.survey.left].filter(Boolean).join(", ");
}

function showControls({ message, tone, main, others = [] }) {
  if (changed("message", message)) element("message").textContent = message;
  element("message").className = tone || "";
  showButton(element("main"), main);
  element("main").classList.toggle("progress", "progress" in main);
  element("main").style.setProperty("--progress", `${100 * (main.progress ?? 0)}%`);
  [...element("others").children].forEach((button, index) => showButton(button, others[index]));
}

function showButton(button, { label = "", press = null } = {}) {
  if (button.textContent !== label) button.textContent = label; // replacing it under a finger can lose the press
  Object.assign(button, { hidden: !label, disabled: !press, onclick: press });
}

function drawSurvey() {
  if (!remote.ready) return;
  const { points, walks } = surveyed();
  const recording = remote.recording;
  const radius = Math.min(Math.max(view.pixelsAMetre / 6, 3), 7);
  for (const path of walks) view.line(path, { colour: COLOURS.blue, width: 2 });
  const route = points.filter(({ role }) => role === "planned").map(({ xy }) => xy);
  view.line(route, { colour: COLOURS.grey, dashed: true });
  for (const { id, xy, role } of points) {
    view.dot(xy, role === "test" ? 1.3 * radius : radius, POINT_STYLES[role]);
    if (view.pixelsAMetre > NUMBERED_FROM_PX) view.label(xy, id, { colour: "#555b63", below: -15, size: 11 });
  }
  const here = recording?.floor === floor;
  if (here && recording.kind === "walk") {
    view.line(recording.marks, { colour: COLOURS.green, width: 4 });
    for (const xy of recording.marks) view.dot(xy, 5, { fill: COLOURS.green, colour: "white", width: 1.5 });
  }
  const ringed = here && recording.xy ? recording : !walking && target();
  if (ringed) {
    view.dot(ringed.xy, 15, { fill: "#009e7332", colour: COLOURS.green, width: 4 });
    if (!ringed.role) view.dot(ringed.xy, 3, { fill: COLOURS.green });
    else view.label(ringed.xy, ringed.id, { colour: "#00664a", below: -27, size: 14 });
  }
}

function tap({ detail: { xy, time } }) {
  if (!remote.ready) return;
  const recording = remote.recording;
  if (recording?.mine) {
    const { kind, asked, paused, ending, cancelled } = recording;
    if (kind === "walk" && !(asked || paused || ending || cancelled)) remote.ask("mark", { xy }, time);
  } else if (!walking) {
    const near = surveyed().points.filter((point) => distance(point.xy, xy) * view.pixelsAMetre < REACH_PX);
    const [nearest] = near.sort((one, other) => distance(one.xy, xy) - distance(other.xy, xy));
    choose(() => (chosen = nearest ? { id: nearest.id } : { xy }));
  }
}

view.overlay = drawSurvey;
view.extent = () => [...surveyed().points.map(({ xy }) => xy), ...surveyed().walks.flat()];
view.addEventListener("tap", tap);
element("fit").onclick = () => view.fit();
element("floor").onchange = (event) => goTo(Number(event.target.value));
element("points").onclick = () => choose(() => (walking = false));
element("walk").onclick = () => choose(() => (walking = true));
