"""The refit that an operator's decision calls for, when no engine is running to make it."""

from ..store import Store
from ..store.edits import Edits
from ..store.libraries import latest_library
from ..store.progress import Progress
from ..store.zonings import Zonings
from .apply import CHOSEN_ZONING, RefitRequest


def refit_as_decided(store: Store) -> None:
    progress, refits = Progress.of(store), Edits(store).decisions().refits
    library, requests = latest_library(store), []
    if library and library.zoning != Zonings(store).latest_version():
        requests.append(CHOSEN_ZONING)
    if progress.refits_heeded != refits:
        requests.append(RefitRequest(partition=False))
        progress.refits_heeded = refits
    for request in requests:
        from .learning import learn  # most edits must not wait for scikit-learn to load

        if result := learn(store, request):
            result.apply(store)
        progress.save(store)
        store.commit()
