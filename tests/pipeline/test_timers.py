import threading

from fewlabels.pipeline.timers import cancel_timers


def test_a_pending_timer_ends_without_firing():
    fired = threading.Event()
    timer = threading.Timer(30, fired.set)
    timer.start()
    cancel_timers()
    timer.join()
    assert not fired.is_set()
