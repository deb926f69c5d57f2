"""A training script that knows nothing of Muster. It logs what happens to it, as JSON lines.

Usage: train.py FOLDER gloo|idle [SECONDS]

With `gloo` it runs collectives, for which it waits so many seconds. With `idle` it does without
torch. Files in the folder steer it: `finish`, `fail-NODE`, `stubborn` to ignore its signal, and
`patient` to wait for its own signal after another machine's.
"""

import json
import os
import signal
import sys
import time
from datetime import timedelta
from pathlib import Path

folder, node = Path(sys.argv[1]), os.environ["NODE"]
signals = []


def log(event):
    line = {"event": event, "at": time.monotonic(), "node": node, "pid": os.getpid(),
            "rank": int(os.environ["RANK"]), "size": int(os.environ["WORLD_SIZE"]),
            "retries": int(os.environ["TORCHELASTIC_RESTART_COUNT"]), "signals": signals}
    with open(folder / "log", "a") as file:
        print(json.dumps(line), file=file)


def train(any_of):
    any_of(False)
    log("step")
    while not any_of((folder / "finish").exists()):
        if (folder / f"fail-{node}").exists():
            (folder / f"fail-{node}").unlink()
            sys.exit("the loss is not a number")
        if any_of(bool(signals)) and not (folder / "stubborn").exists():
            while not signals and (folder / "patient").exists():
                time.sleep(0.01)
            time.sleep(3 if os.environ["RANK"] == "0" else 0)
            return log("checkpoint")
        time.sleep(0.05)
    log("finished")


def main():
    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda number, _: signals.append(number))
    log("start")
    if sys.argv[2] == "idle":
        return train(bool)

    import torch
    import torch.distributed as dist

    def any_of(flag):
        total = torch.tensor([int(flag)])
        dist.all_reduce(total)
        return bool(total)

    dist.init_process_group("gloo", timeout=timedelta(seconds=int([*sys.argv, 1800][3])))
    train(any_of)
    dist.destroy_process_group()


main()
