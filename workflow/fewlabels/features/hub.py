"""Fetch a sentence model's files from the Hugging Face hub, or from its local cache."""

import io
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from fewlabels.base.errors import UserError

HUB_TIMEOUT_SECONDS = 10


def is_hub_reachable() -> bool:
    """Return whether the hub sends any HTTP response within HUB_TIMEOUT_SECONDS.

    The hub's client retries a silent server for minutes. Its timeouts are left as they are, and
    no file is requested here, because a mirror may be slow to serve a file for the first time.
    """
    from huggingface_hub import constants, get_session

    try:
        get_session().head(constants.ENDPOINT, timeout=HUB_TIMEOUT_SECONDS, follow_redirects=False)
    except Exception:  # Offline mode, and the errors of whichever HTTP client the library uses.
        return False
    return True


def fetch_hub_file(
    model_name: str,
    revision: str,
    file_name: str,
    *,
    on_progress: Callable[[int], None] = lambda byte_count: None,
    advice: str = "Check the network, and the free space on the disk.",
) -> Path:
    """Return the file's path in the hub's cache, downloading the file if necessary.

    During a download, `on_progress` gets the count of bytes so far, which starts at 0.
    """
    from huggingface_hub import constants, hf_hub_download

    download = partial(hf_hub_download, model_name, file_name, revision=revision)
    failure = f'The file {file_name} of the sentence model "{model_name}" cannot be fetched'
    try:
        with suppress(FileNotFoundError):
            return Path(download(local_files_only=True))
        if is_hub_reachable():
            on_progress(0)
            return Path(download(tqdm_class=_create_bar_class(on_progress)))
    except Exception as error:  # The hub's errors, and those of its HTTP client.
        raise UserError(f"{failure} ({type(error).__name__}). {advice}") from error
    raise UserError(
        f"{failure}, because {constants.ENDPOINT} is unreachable. Check the network, HF_ENDPOINT "
        "and HF_HUB_OFFLINE."
    )


def _create_bar_class(on_progress: Callable[[int], None]) -> Any:
    """Return a tqdm class that passes its count to `on_progress` and draws nothing."""
    from tqdm import tqdm

    class CallbackBar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            options |= {"file": io.StringIO(), "disable": False}
            super().__init__(**options)

        def display(self, *_: object, **__: object) -> None:
            on_progress(int(self.n))

    # The default is a multiprocessing lock, which is reported as leaked when the server exits.
    CallbackBar.set_lock(threading.RLock())
    return CallbackBar
