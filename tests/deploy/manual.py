"""The commands that the manual gives."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def commands(page, word):
    """The one block of shell commands on a page that has this word in it."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (block,) = [block for block in blocks if word in block]
    return block
