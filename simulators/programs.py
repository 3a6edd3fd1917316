"""Running SUMO's programs, which come with the optional `sumo` extra."""

import io
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from ..streaming.errors import InputError


def program_path(program: str) -> Path:
    try:
        import sumo
    except ImportError as error:
        raise InputError(
            "simulating needs SUMO, which is not installed; "
            "run `pip install '.[sumo]'` in Modewatch's folder"
        ) from error
    return Path(sumo.SUMO_HOME, "bin", program)


@contextmanager
def running(program: str, *arguments: object) -> Iterator[io.BufferedReader]:
    """The output of `sumo` or `netconvert`. The program is stopped if the block leaves early.

    If it fails, its own complaint is raised, in place of any about its output.
    """
    command = [program_path(program), "--xml-validation=never", "--no-warnings"]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [*map(str, (*command, *arguments))], stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        output = cast(io.BufferedReader, process.stdout)

        def raise_if_failed() -> None:
            if not output.peek(1) and process.wait():
                errors.seek(0)
                said = " ".join(errors.read(1000).decode(errors="replace").split())
                said = said.removeprefix("Error: ").removesuffix(" Quitting (on error).")
                raise InputError(f"{program} failed: {said or f'status {process.returncode}'}")

        try:
            yield output
        except InputError:
            raise_if_failed()
            raise
        else:
            raise_if_failed()
        finally:
            process.kill()


def run_program(program: str, *arguments: object) -> None:
    with running(program, *arguments) as output:
        output.read()
