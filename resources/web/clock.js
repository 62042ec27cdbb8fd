// The server's time, worked out from this phone's own clock, which may be set wrongly.
//
// The server stamps its answer to a ping after the ping was sent and before the answer arrived, so
//     server − arrived ≤ offset ≤ server − sent.
// The tightest of these bounds are kept, and the offset is taken as halfway between. A slow spell, in either direction,
// gives only looser bounds, and so changes nothing.

const DRIFT = 1e-4; // seconds a second by which two clocks may part: twice a quartz crystal's usual tolerance

export class Clock {
  #bounds = JSON.parse(sessionStorage.getItem("clock")); // kept over a reload, when the link may be slow

  get known() {
    return this.#bounds !== null;
  }

  /** Convert a time on this phone, in Unix seconds. */
  toServer(time) {
    return time + (this.#bounds.least + this.#bounds.most) / 2;
  }

  learn({ sent, server }) {
    const arrived = Date.now() / 1000;
    if (arrived < sent) return; // this clock was set back meanwhile
    let [least, most] = [server - arrived, server - sent];
    if (this.#bounds) {
      const drift = DRIFT * Math.abs(arrived - this.#bounds.time);
      const both = [Math.max(least, this.#bounds.least - drift), Math.min(most, this.#bounds.most + drift)];
      const rounding = 0.005; // browsers round their clocks
      if (both[0] <= both[1] + rounding) [least, most] = both; // else a clock was set, and the old bounds are void
    }
    this.#bounds = { least, most, time: arrived };
    sessionStorage.setItem("clock", JSON.stringify(this.#bounds));
  }
}
