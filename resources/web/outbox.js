// Commands that the server has yet to answer. They are stored, so that they outlive a dropped link or a reloaded page.
// The server knows each by its id, and carries it out once however often it is sent.

const MOST_UNDER_WAY = 50; // keeps a long backlog within the server's rate limit

function newId() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-"); // randomUUID needs https
}

if (!localStorage.getItem("phone")) localStorage.setItem("phone", newId());
export const PHONE = localStorage.getItem("phone");

export class Outbox {
  #send;
  #sent = new Set(); // on this connection

  constructor(send) {
    this.#send = send;
  }

  get commands() {
    return JSON.parse(localStorage.getItem("outbox")) ?? [];
  }

  add(command) {
    this.#store([...this.commands, { ...command, id: newId(), phone: PHONE }]);
  }

  /** Forget a command, and return it if it was this phone's. */
  answered(id) {
    const command = this.commands.find((each) => each.id === id);
    this.#sent.delete(id);
    if (command) this.#store(this.commands.filter((each) => each.id !== id));
    return command;
  }

  /** Call this for each new connection. */
  resend() {
    this.#sent.clear();
    this.#flush();
  }

  #store(commands) {
    localStorage.setItem("outbox", JSON.stringify(commands));
    this.#flush();
  }

  #flush() {
    for (const command of this.commands.slice(0, MOST_UNDER_WAY)) {
      if (!this.#sent.has(command.id)) this.#send(command);
      this.#sent.add(command.id);
    }
  }
}
