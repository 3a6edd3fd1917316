"""When to learn again: often while all is new, and rarely once there is much history."""

MARK_S = 300  # a replay asks at every multiple of this much data, so that it is repeatable
FIRST_S, FIRST_ROWS = 900, 3  # the least history that a library is learned from
TOO_LITTLE = (
    "there is too little to learn from; "
    f"give at least {FIRST_S // 60} minutes and {FIRST_ROWS} ticks of readings"
)
YOUNG_S = 86400
YOUNG_GROWTH, GROWTH = 0.03, 0.1  # of the history must be new: in the first day, and after it
ZONE_GROWTH = 0.15  # zones are many, so each is refitted less often
REZONE_S, RETRY_S = 86400, 3600  # between two partitions; and after one that did not finish
LONGEST_S = 7 * 86400


def enough_history(rows: int, span_s: int) -> bool:
    return rows >= FIRST_ROWS and rows * span_s >= FIRST_S


def zone_refit_due(age_s: int, history_s: int) -> bool:
    return age_s >= max(FIRST_S, ZONE_GROWTH * history_s)


def refit_due(*, fresh_s: int, history_s: int, unknown_s: int) -> bool:
    """`fresh_s` of data have come since the last refit, which had `history_s`.

    The network has been `unknown` for the last `unknown_s`.
    """
    growth = YOUNG_GROWTH if history_s < YOUNG_S else GROWTH
    if fresh_s >= min(max(growth * history_s // MARK_S, 1) * MARK_S, LONGEST_S):
        return True
    return 0 < unknown_s <= 2 * fresh_s and fresh_s >= MARK_S  # at once, then ever more rarely
