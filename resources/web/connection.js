// Talking to the server, with the token that the sign-in page stored.

const PING_MS = 1000;
const SILENCE_MS = 6000; // before a silent link is given up: less recovers sooner, but drops one that is only slow
const RETRY_MS = 500;

const token = new TextEncoder().encode(localStorage.getItem("token") ?? "");

/** Fetch a path. A token that no longer works leads back to the sign-in page. */
export async function get(path) {
  const response = await fetch(path, { headers: { Authorization: `Bearer ${String.fromCharCode(...token)}` } });
  if (response.status === 401) location.replace("/");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** A WebSocket that reconnects by itself. `onMessage` gets each message, and `onChange` whether the link is up. */
export class Connection {
  #path;
  #handlers;
  #socket;
  #heard;

  constructor(path, { onMessage, onChange }) {
    this.#path = path;
    this.#handlers = { onMessage, onChange };
    this.#open();
    setInterval(() => (performance.now() - this.#heard > SILENCE_MS ? this.#drop() : this.ping()), PING_MS);
  }

  /** Send a message if the link is up. It may still be lost. */
  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /** Ask for a message of type "clock", which has this time as `sent` and the server's as `server`, in seconds. */
  ping() {
    this.send({ type: "clock", sent: Date.now() / 1000 });
  }

  #open() {
    const hex = Array.from(token, (byte) => byte.toString(16).padStart(2, "0")).join("");
    const socket = new WebSocket(location.origin.replace("http", "ws") + this.#path, ["csi-survey", `bearer.${hex}`]);
    this.#socket = socket;
    this.#heard = performance.now();
    socket.onopen = () => {
      this.ping();
      this.#handlers.onChange(true);
    };
    socket.onmessage = (event) => {
      this.#heard = performance.now();
      this.#handlers.onMessage(JSON.parse(event.data));
    };
    socket.onclose = () => this.#drop();
  }

  #drop() {
    const socket = this.#socket;
    if (!socket) return;
    this.#socket = null;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    this.#handlers.onChange(false);
    get("/api/page").catch(() => {}); // a WebSocket does not say whether it was refused for its token
    setTimeout(() => this.#open(), RETRY_MS);
  }
}
