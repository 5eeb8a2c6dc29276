import time


def wait_until(predicate, timeout_seconds):
    """Poll `predicate`, and return whether it became true within `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not predicate():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
