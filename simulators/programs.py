"""Running SUMO's programs, which come with the optional `sumo` extra."""

import subprocess
from pathlib import Path

from ..streaming.errors import InputError


def run_program(program: str, *arguments: object) -> None:
    """Run `sumo` or `netconvert` to its end. Its errors go to standard error."""
    try:
        import sumo
    except ImportError as error:
        raise InputError(
            "simulating needs SUMO, which is not installed; "
            "run `pip install '.[sumo]'` in Modewatch's folder"
        ) from error
    binary = Path(sumo.SUMO_HOME, "bin", program)
    command = [str(binary), "--xml-validation=never", "--no-warnings", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
