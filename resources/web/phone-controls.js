// What the phone's page says, and what its buttons do, at each moment of a survey.
// Each function returns {message, tone, main, others}. A button is {label, press}, and is disabled without `press`.

const NO_ANSWER = "No answer. Check this phone's Wi-Fi, and that the Phone tab is open on the computer.";

/** `page` holds the state and the functions that phone.js has under the same names. */
export function controls(remote, page) {
  const shown = remote.recording ? whileRecording(remote, remote.recording) : atRest(remote, page);
  return remote.refusal ? { ...shown, message: remote.refusal, tone: "problem" } : shown;
}

function button(label, enabled, press) {
  return { label, press: enabled ? press : null };
}

function atRest(remote, page) {
  const { survey, status } = remote;
  const notice = page.newsSeen ? null : status.notice;
  const free = !remote.waiting;
  const { advice, label, press } = nextStep(remote, page);
  const visited = page.chosen ? page.target?.role !== "planned" && page.target?.id : notice?.point;
  const retake = () => remote.ask("capturepoint", { point: visited, retake: true });
  const undo = button("Undo", free && survey.undo, () => remote.ask("undo"));
  if (page.faulty) {
    const keep = button("Keep it", true, () => page.goTo(page.floor));
    return { ...news(remote, notice), main: button(`Retake point ${visited}`, free, retake), others: [keep, undo] };
  }
  return {
    ...news(remote, notice, advice),
    main: button(label, free, press),
    others: [
      page.walking ? {} : button(visited ? `Retake ${visited}` : "Retake", free && visited, retake),
      undo,
      button("Redo", free && survey.redo, () => remote.ask("undo", { redo: true })),
    ],
  };
}

function news(remote, notice, advice) {
  if (!remote.online) return { message: NO_ANSWER, tone: "problem" };
  if (notice?.problem) return { message: notice.text, tone: "problem" };
  return notice ? { message: `${notice.text}\n${advice}`, tone: "good" } : { message: advice };
}

function step(advice, label, press) {
  return { advice, label, press };
}

function nextStep(remote, { walking, floor, target, goTo }) {
  const capture = remote.status.as_test ? "Capture test" : "Capture";
  if (remote.status.unsaved) {
    return step("The last capture is not saved yet.", "Try saving again", () => remote.ask("saveagain"));
  }
  if (walking) return step("Go to where your walk starts.", "Start a walk", () => remote.ask("startwalk", { floor }));
  if (target?.id) {
    const press = () => remote.ask("capturepoint", { point: target.id });
    return target.role === "planned"
      ? step("Go to the green ring, or tap a place.", `${capture} point ${target.id}`, press)
      : step("This point has a capture. Add another, or retake it.", `${capture} point ${target.id} again`, press);
  }
  if (target) {
    const press = () => remote.ask("captureat", { floor, xy: target.xy });
    return step("Stand on the green ring. To place it more finely, zoom in and tap again.", `${capture} here`, press);
  }
  const other = remote.plan.floors.find(({ id }) => remote.survey.floors[id]?.next);
  if (other) return step("No planned point is left on this floor.", `Go on to ${other.name}`, () => goTo(other.id));
  return step("Tap the plan where you stand.", capture);
}

function whileRecording(remote, recording) {
  if (recording.cancelled || recording.ending) {
    const message = remote.online ? "Waiting for the computer." : NO_ANSWER;
    return { message, main: { label: recording.cancelled ? "Cancelling…" : "Saving…" } };
  }
  const cancel = button("Cancel", true, () => remote.ask("cancel"));
  if (recording.asked || (recording.kind === "point" && !remote.online)) {
    return { message: "Stay where you are until the computer answers.", main: { label: "Waiting…" }, others: [cancel] };
  }
  if (recording.kind === "walk") return recording.mine ? ownWalk(remote, recording) : othersWalk(remote, recording);
  const { mine, text, progress } = recording;
  const message = mine ? text : `Another device is capturing.\n${text}`;
  return { message, main: { label: `${Math.round(100 * progress)}%`, progress }, others: [cancel] };
}

function othersWalk(remote, { text }) {
  const finish = button("Finish that walk", true, () => remote.ask("finish"));
  return { message: `Another device is recording a walk: ${text}.`, main: { label: "Walking…" }, others: [finish] };
}

function ownWalk(remote, { marks, paused, text, trouble }) {
  const state = remote.online ? `Recording: ${text}.` : "Walk on: your taps are kept.";
  let message = `${state}\n${trouble || "Tap each turn as you reach it, and the end."}`;
  if (!marks.length) message = trouble || "Tap the plan where you stand, and set off at a steady pace.";
  if (paused) message = "Paused. Go back to where you paused, then resume.";
  const discard = () => (marks.length < 2 || confirm("Discard this walk?")) && remote.ask("cancel");
  return {
    message,
    tone: trouble && "problem",
    main: button("Finish the walk", marks.length > 1, () => remote.ask("finish")),
    others: [
      button("Undo tap", marks.length && !paused, () => remote.ask("takeback")),
      button(paused ? "Resume" : "Pause", marks.length, () => remote.ask("pause", { paused: !paused })),
      button("Discard", true, discard),
    ],
  };
}
