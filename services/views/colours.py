"""The colour of each mode, which goes by its number: on the page and in every file."""

import re

# Light enough for dark text, and strong enough on white and on black. Red is left out, since on
# a wall it reads as an alarm. The first four stay apart for colour-blind eyes too.
PALETTE = (
    "#6aa9f0", "#f0b54d", "#45bfa0", "#b596ee", "#b9cf5a", "#ee9bc6",
    "#62d0e6", "#d19a6c", "#8fa0c8", "#74c26b", "#e8dc7a", "#cf86d6",
)  # fmt: skip
TINTS = (0.0, 0.45, 0.22)  # of white, in each round through the palette
# Intersections' states are muted, so that none is taken for a mode of the network or a zone.
LOCAL_PALETTE = ("#c9d6e3", "#a3b6cc", "#d3bf9f", "#c79a85", "#b39bb5", "#93b0a8")
NO_MODE = "#b4bac4"
"""Of `learning`, `unknown` and `no_data`."""


def colour_of(mode_id: str) -> str:
    """As `#rrggbb`.

    >>> colour_of("M1"), colour_of("no_data")
    ('#6aa9f0', '#b4bac4')
    """
    if not (parts := re.search(r"([ML])([0-9]{1,9})$", mode_id)):
        return NO_MODE
    palette = LOCAL_PALETTE if parts[1] == "L" else PALETTE
    round_, place = divmod(int(parts[2]) - 1, len(palette))
    tint = TINTS[round_ % len(TINTS)]
    channels = bytes.fromhex(palette[place][1:])
    return "#" + bytes(round(value + tint * (255 - value)) for value in channels).hex()
