"""A day's use of `edge`, as one program: python -m tests.support.main_commands FOLDER.

FOLDER holds `take.csv` and `camera.db3`. All that is written goes into FOLDER/made.
"""

import os
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

from engines.telemetry import SWITCHES
from tests.support.console import serving, write_config
from tests.support.pipeline import edge
from tests.support.viewing import running


def use_edge(given):
    made = given / "made"
    config = write_config(
        given,
        "sources: [{name: bench, kind: file, path: take.csv, speed: 1000}]\n"
        "record: {path: made/shifts/shift.mcap}\n",
    )
    text = config.read_text().replace("numba", "onnxruntime")
    config.write_text(text.replace("state_dir: state", "state_dir: made/state"))

    edge("run", "--config", config)
    edge("backup", "--config", config, made / "backups/monday.sqlite3")
    edge("report", made / "backups/monday.sqlite3", "--out", made / "report.html")
    edge("convert", given / "camera.db3", made / "joints.csv")
    with running("view", stdout=subprocess.PIPE, text=True) as view:
        urlopen(view.stdout.readline()).close()
    with serving(config, "--folder", made / "console") as console:
        console.bring(given / "take.csv")


if __name__ == "__main__":
    for name in SWITCHES:  # which the imports above have set, and each command must set for itself
        del os.environ[name]
    os.umask(0)
    use_edge(Path(sys.argv[1]))
