"""The `modewatch` command in a process of its own, forked from one that has loaded the libraries.

Loading them takes longer than most commands' work. The manual's commands, and the replay that is
killed, run the installed program instead.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from signal import SIGKILL, SIGTERM

from modewatch.services.cli import main

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["pytest", __name__, "tests.preloaded"])
_STARTING = threading.Lock()  # a start looks for the ends of all other processes


def _command(arguments, stdout, stderr, cwd, env):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate((stdout, stderr), start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    sys.argv = ["modewatch", *arguments]
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # a fork would end without them


class Forked:
    """As much of `subprocess.Popen` as the tests need. Its output is added to two files."""

    def __init__(self, arguments, stdout, stderr, *, cwd=None, env=None):
        self.args, self.stdout = [*map(str, arguments)], stdout
        stdout.touch(), stderr.touch()
        where = Path(cwd or ".").resolve(), dict(os.environ if env is None else env)
        self._process = FORKS.Process(target=_command, args=(self.args, stdout, stderr, *where))
        with _STARTING:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _STARTING:
            return self._process.exitcode

    def wait(self, timeout=None):
        if self.poll() is None and not wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(SIGTERM)

    def kill(self):
        self.send_signal(SIGKILL)


@contextmanager
def running(arguments, stdout, stderr, **options):
    process = Forked(arguments, stdout, stderr, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def run(arguments, *, timeout=None, **options):
    """As `subprocess.run`, with its output captured."""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "stdout"), Path(folder, "stderr")
        with running(arguments, *files, **options) as process:
            status = process.wait(timeout)
        output = (file.read_text("utf-8") for file in files)
        return subprocess.CompletedProcess(process.args, status, *output)
