// What the phone's page says, and what its buttons do, at each moment of a survey.
// Each function returns {message, tone, main, others}. A button is {label, press}, and is disabled without `press`.

/** `page` has the mode and floor that are shown, the `target` to capture, and `goTo(floor)`. */
export function controls(remote, page) {
  const recording = remote.recording;
  let shown;
  if (!recording) shown = atRest(remote, page);
  else if (recording.cancelled) shown = { message: "Waiting for the computer.", main: { label: "Cancelling…" } };
  else if (recording.kind === "point") shown = capturing(remote, recording);
  else shown = walking(remote, recording);
  return remote.refusal ? { ...shown, message: remote.refusal, tone: "problem" } : shown;
}

function button(label, enabled, press) {
  return { label, press: enabled ? press : null };
}

function atRest(remote, page) {
  const { survey, status } = remote;
  const notice = page.newsSeen ? null : status.notice;
  const free = !remote.waiting;
  const { advice, label, press } = status.unsaved ? savingAgain(remote) : page.walking ? toWalk(remote, page) : toCapture(remote, page);
  const visited = page.chosen ? page.target?.role !== "planned" && page.target?.id : notice?.point;
  const retake = button(visited ? `Retake ${visited}` : "Retake", free && visited, () => {
    remote.ask("capturepoint", { point: visited, retake: true });
  });
  const history = [button("Undo", free && survey.undo, () => remote.ask("undo"))];
  history.push(button("Redo", free && survey.redo, () => remote.ask("undo", { redo: true })));
  return {
    message: notice?.problem ? notice.text : [notice?.text, advice].filter(Boolean).join("\n"),
    tone: notice && (notice.problem ? "problem" : "good"),
    main: button(label, free, press),
    others: page.walking ? history : [retake, ...history],
  };
}

function savingAgain(remote) {
  return { advice: "The last capture is not saved yet.", label: "Try saving again", press: () => remote.ask("saveagain") };
}

function toWalk(remote, { floor }) {
  const advice = "Stand where your walk starts, and press Start.";
  return { advice, label: "Start a walk", press: () => remote.ask("startwalk", { floor }) };
}

function toCapture(remote, { floor, target, goTo }) {
  const capture = remote.status.as_test ? "Capture test" : "Capture";
  if (target?.id) {
    const again = target.role !== "planned";
    return {
      advice: again ? "This point has a capture. Add another, or retake it." : "Stand on the green ring, or tap another place.",
      label: `${capture} point ${target.id}${again ? " again" : ""}`,
      press: () => remote.ask("capturepoint", { point: target.id }),
    };
  }
  if (target) {
    const advice = "Stand on the green ring. Pinch the plan and tap again to place it more finely.";
    return { advice, label: `${capture} here`, press: () => remote.ask("captureat", { floor, xy: target.xy }) };
  }
  const other = remote.plan.floors.find(({ id }) => remote.survey.floors[id]?.next);
  if (other) return { advice: "No planned point is left on this floor.", label: `Go on to ${other.name}`, press: () => goTo(other.id) };
  return { advice: "Tap the plan where you stand.", label: capture };
}

function capturing(remote, { asked, mine, text, progress }) {
  const others = [button("Cancel", true, () => remote.ask("cancel"))];
  if (asked || !remote.online) {
    return { message: "Stay where you are until the computer answers.", main: { label: "Waiting…" }, others };
  }
  const message = mine ? text : `Another device is capturing.\n${text}`;
  return { message, main: { label: `${Math.round(100 * progress)}%`, progress }, others };
}

function walking(remote, { asked, mine, marks, paused, ending, text, trouble }) {
  const finish = button("Finish the walk", marks.length > 1, () => remote.ask("finish"));
  const discard = button("Discard", true, () => (marks.length < 2 || confirm("Discard this walk?")) && remote.ask("cancel"));
  if (asked) return { message: "Stay where you are until the computer answers.", main: { label: "Waiting…" }, others: [discard] };
  if (ending) return { message: "The walk is being saved, up to its last tap.", main: { label: "Saving…" } };
  if (!mine) return { message: `Another device is recording a walk: ${text}.`, main: { label: "Walking…" }, others: [{ ...finish, label: "Finish that walk", press: () => remote.ask("finish") }] };
  const pause = button(paused ? "Resume" : "Pause", marks.length, () => remote.ask("pause", { paused: !paused }));
  const state = remote.online ? `Recording: ${text}.` : "Walk on: your taps are kept.";
  let message = `${state}\n${trouble || "Tap each turn as you reach it, and the end."}`;
  if (!marks.length) message = "Tap the plan where you stand, and set off at a steady pace.";
  if (paused) message = "Paused. Go back to where you paused, then resume.";
  return {
    message,
    tone: trouble && "problem",
    main: finish,
    others: [button("Undo tap", marks.length && !paused, () => remote.ask("takeback")), pause, discard],
  };
}
