// The window's survey, as this phone knows it: the server's latest word, with the commands that are still on their way.
// service/phone.py lists the commands, and gui/phone/state.py makes the messages.

import { Clock } from "./clock.js";
import { Connection, get } from "./connection.js";
import { Outbox, PHONE } from "./outbox.js";

const BEGINNINGS = { captureat: "point", capturepoint: "point", startwalk: "walk" };

export class RemoteSurvey {
  online = true;
  survey = null;
  status = null;
  plan = null; // {revision, floors}
  refusal = ""; // of this phone's latest command

  #clock = new Clock();
  #outbox = new Outbox((command) => this.#connection.send(command));
  #connection;
  #changed;
  #fetching = false;

  constructor(changed) {
    this.#changed = changed;
    this.#connection = new Connection("/api/phone", {
      onMessage: (message) => this.#take(message),
      onChange: (online) => {
        this.online = online;
        if (online) this.#outbox.resend();
        changed();
      },
    });
  }

  /** Whether a touch can be placed and dated. */
  get ready() {
    return Boolean(this.status && this.survey && this.plan?.revision === this.survey.plan && this.#clock.known);
  }

  get waiting() {
    return this.#outbox.commands.length > 0;
  }

  /** The capture or walk under way, as it will be once this phone's commands arrive. */
  get recording() {
    const known = this.status.recording;
    let recording = known && { ...known, mine: known.phone === PHONE, marks: [...(known.marks ?? [])] };
    for (const command of this.#outbox.commands) {
      const kind = BEGINNINGS[command.type];
      if (kind) recording ??= { id: command.id, kind, mine: true, asked: true, marks: [] };
      else if (recording && command.recording === recording.id) foresee(recording, command);
    }
    return recording;
  }

  /** Send a command. `time` is when the screen was touched, on this phone's clock. */
  ask(type, fields = {}, time = Date.now() / 1000) {
    const about = { revision: this.survey.revision, recording: this.recording?.id };
    this.refusal = "";
    this.#outbox.add({ type, ...about, ...fields, time_s: this.#clock.toServer(time) });
    this.#changed();
  }

  #take(message) {
    if (message.type === "clock") this.#clock.learn(message);
    else if (message.type === "survey") this.survey = message;
    else if (message.type === "status") this.status = message;
    else if (this.#outbox.answered(message.id)) this.refusal ||= message.refusal;
    this.#fetchPlan();
    this.#changed();
  }

  async #fetchPlan() {
    const revision = this.survey?.plan;
    if (this.#fetching || revision === this.plan?.revision) return;
    this.#fetching = true;
    try {
      this.plan = { revision, floors: await (await get("/api/plan")).json() };
    } catch {
      return; // the next message tries again
    } finally {
      this.#fetching = false;
    }
    this.#changed();
  }
}

function foresee(recording, command) {
  if (command.type === "mark") recording.marks.push(command.xy);
  else if (command.type === "takeback") recording.marks.pop();
  else if (command.type === "pause") recording.paused = command.paused;
  else if (command.type === "finish") recording.ending = true;
  else if (command.type === "cancel") recording.cancelled = true;
}
