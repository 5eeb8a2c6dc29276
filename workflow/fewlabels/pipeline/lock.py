"""The lock that keeps a second run out of the working directory."""

from pathlib import Path

from filelock import FileLock, Timeout

from fewlabels.base.errors import UserError
from fewlabels.base.files import remove_temporary_files

# The operating system releases this lock when its process dies; Snakemake's would survive SIGKILL.
_LOCK = FileLock(".snakemake/fewlabels.lock", timeout=0, thread_local=False)


def acquire_run_lock(*output_directories: str) -> None:
    """Lock until the process exits, and remove the temporary files that a killed run left."""
    try:
        _LOCK.acquire()
    except Timeout:
        raise UserError(
            f"Another run is at work in {Path.cwd()}. Wait for it to end, or stop it."
        ) from None
    for directory in output_directories:
        remove_temporary_files(Path(directory))
