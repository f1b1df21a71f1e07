"""The manual's commands for several machines open ports only where they say."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from distributed import Client

MANUAL = (Path(__file__).parents[2] / "docs" / "dask.md").read_text(encoding="utf-8")


@contextmanager
def running(role, *options, address=""):
    """The manual's command, with loopback for its private network and with any free ports."""
    (command,) = re.findall(f"^dask {role} .*", MANUAL, re.MULTILINE)
    command = re.sub(r"10\.0\.0\.\d", "127.0.0.1", command.replace("tcp://10.0.0.1:8786", address))
    arguments = [sys.executable, "-m", *command.replace(":8787", ":0").split(), *options]
    with subprocess.Popen(arguments) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def listening(process):
    family = [process, *process.children(recursive=True)]
    sockets = [one for member in family for one in member.net_connections()]
    return {one.laddr.ip for one in sockets if one.status == "LISTEN"}


def test_nothing_listens_on_every_interface(tmp_path):
    contact = tmp_path / "scheduler.json"
    with running("scheduler", "--port", "0", "--scheduler-file", contact) as scheduler:
        while not contact.exists():
            assert scheduler.status() != psutil.STATUS_ZOMBIE
            time.sleep(0.05)
        with (
            Client(scheduler_file=str(contact)) as client,
            running("worker", address=client.scheduler.address) as worker,
        ):
            client.wait_for_workers(1, timeout=60)
            assert listening(scheduler) == listening(worker) == {"127.0.0.1"}
