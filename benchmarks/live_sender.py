"""One receiver of benchmarks/live.py: the real forwarder's sending half, fed from a log in place of a driver.

    live_sender.py LOG PORT NAME

Each line of standard input is "RATE START STOP": send that many packets a second between those Unix times.
"""

import sys
import threading
import time

import numpy as np

from csisurvey.capture import forwarder
from csisurvey.radio.codecs import intel5300
from csisurvey.radio.logs import read_log


def main():
    log, port, name = sys.argv[1:]
    template = read_log(log).packets
    backlog = forwarder.Backlog()
    sent = 0
    plan = []  # lines of standard input that are still to be carried out
    arguments = (("127.0.0.1", int(port)), name, backlog, threading.Event(), lambda text: None)
    threading.Thread(target=forwarder.send_forever, args=arguments, daemon=True).start()

    def read_orders():
        for line in sys.stdin:
            plan.append(line)

    orders = threading.Thread(target=read_orders, daemon=True)
    orders.start()
    records = np.frombuffer(intel5300.encode(template), np.uint8).reshape(len(template), -1)
    # Each row is a frame stub, whose last eight bytes are the key, and then a CSI record.
    fields = np.dtype(
        {"names": ["key", "stamp", "count"], "formats": ["<u8", "<u4", "<u2"], "offsets": [27, 38, 42]}
        | {"itemsize": records.shape[1]}
    )
    while orders.is_alive():
        if not plan:
            time.sleep(forwarder.HEARTBEAT_S)
            backlog.add([], b"", 0, forwarder.clock())
            continue
        rate, start, stop = map(float, plan.pop(0).split())
        done = 0
        total = int(rate * (stop - start))
        while done < total and orders.is_alive():
            time.sleep(forwarder.BATCH_S)
            now, clock = time.time(), forwarder.clock()
            due = np.arange(done, min(int((now - start) * rate), total))
            for part in np.array_split(due, len(due) // forwarder.MOST_BATCH_RECORDS + 1):
                heard = start + (part + 1) / rate
                numbers = sent + part + 1
                batch = records[numbers % len(records)]
                changing = batch.view(fields)[:, 0]
                changing["key"] = changing["count"] = numbers
                changing["stamp"] = (heard * 1e6).astype(np.int64)
                backlog.add((heard - now + clock).tolist(), batch.tobytes(), 0, clock)
            done += len(due)
        sent += done


if __name__ == "__main__":
    main()
