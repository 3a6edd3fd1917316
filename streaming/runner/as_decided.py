"""The refits that an operator's edit calls for, when no service is there to run them."""

from ..store import Store
from ..store.checkpoints import Progress
from ..store.versions import Edits, Zonings, library_in_force_if_any


def refit_as_decided(store: Store) -> None:
    progress, refits = Progress.of(store), Edits(store).decisions().refits
    library, requests = library_in_force_if_any(store), []
    rezoned = library and library.zoning != Zonings(store).latest_version()
    called_for = progress.refits_done != refits or progress.rezone
    if not (rezoned or called_for):  # as after most edits, which need not wait for these imports
        return
    from ..refit.apply import CHOSEN_ZONING, RefitRequest
    from ..refit.job import learn

    if rezoned:
        requests.append(CHOSEN_ZONING)
    if called_for:
        requests.append(RefitRequest(partition=progress.rezone))
        progress.refits_done, progress.rezone = refits, False
    for request in requests:
        if result := learn(store, request):
            result.apply(store)
        progress.save(store)
        store.commit()
