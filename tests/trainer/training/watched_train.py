"""`trainer.train` for torchrun, noting what each process saw: python -m THIS NOTES_FOLDER FLAGS..."""

import json
import os
import sys
from pathlib import Path

from trainer import fitting as run
from trainer import train
from trainer.training.classification import Classification
from trainer.training.loop import Loop

notes = {"trained_on": [], "epoch": 0, "wrote": False}
score, end_epoch, write = Classification.measure, Loop._end_epoch, run._trained


def noting_score(self, network, rows, random):
    notes["trained_on"].append([notes["epoch"], rows.tolist()])
    return score(self, network, rows, random)


def noting_end_epoch(self):
    notes["weight_sums"] = [weight.sum().item() for weight in self.network.parameters()]
    notes["epoch"] += 1
    end_epoch(self)


def noting_write(*arguments):
    notes["wrote"] = True
    return write(*arguments)


if __name__ == "__main__":
    Classification.measure, Loop._end_epoch, run._trained = noting_score, noting_end_epoch, noting_write
    train.main(sys.argv[2:])
    notes["threads"] = [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]  # On Linux.
    Path(sys.argv[1], f"{os.environ['RANK']}.json").write_text(json.dumps(notes))
