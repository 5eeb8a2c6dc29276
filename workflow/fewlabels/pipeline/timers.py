"""Lets Snakemake exit as soon as a run has ended."""

import threading


def cancel_timers() -> None:
    """Cancel every pending `threading.Timer`, since Python would wait for them before it exits.

    Snakemake's scheduler starts a timer of one second after each decision, even after its last.
    """
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()
