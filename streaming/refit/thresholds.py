"""When to learn again: often while all is new, and rarely once there is much history."""

MARK_S = 300  # a replay asks at every multiple of this much data, so that it is repeatable
FIRST_S, FIRST_ROWS = 900, 3  # the least history that a library is learned from
TOO_LITTLE = (
    "there is too little to learn from; "
    f"give at least {FIRST_S // 60} minutes and {FIRST_ROWS} ticks of readings"
)
YOUNG_S = 86400
YOUNG_GROWTH, GROWTH = 0.03, 0.1  # of the history must be new: in the first day, and after it
PART_GROWTH = 0.3  # zones and intersections are many, so their modes are refitted less often
REZONE_S, RETRY_S = 86400, 3600  # between two partitions; and after one that did not finish
LONGEST_S = 7 * 86400


def enough_history(rows: int, span_s: int) -> bool:
    return rows >= FIRST_ROWS and rows * span_s >= FIRST_S


def part_refit_due(age_s: int, history_s: int) -> bool:
    return age_s >= min(max(FIRST_S, PART_GROWTH * history_s), LONGEST_S)


def grown(fresh_s: int, history_s: int) -> bool:
    """Whether `fresh_s` of data since the last refit, which had `history_s`, call for another."""
    growth = YOUNG_GROWTH if history_s < YOUNG_S else GROWTH
    return fresh_s >= min(max(growth * history_s // MARK_S, 1) * MARK_S, LONGEST_S)


def unknown_too_long(unknown_s: int, fresh_s: int) -> bool:
    """Whether to refit an area that has been `unknown` so long: at once, then ever more rarely."""
    return 0 < unknown_s <= 2 * fresh_s and fresh_s >= MARK_S


def newcomers_due(age_s: int, fresh_s: int, first_s: int) -> bool:
    """Whether to refit for approaches that appeared so long ago: soon, then ever more rarely."""
    return fresh_s >= first_s + MARK_S and age_s <= min(2 * fresh_s, LONGEST_S)
