"""Long work in a background thread, in turns short enough that no call waits long for the GIL."""

import time

TURN = 0.003  # seconds of CPU time


class Pacer:
    """Python asks for the GIL back after 5 ms, but each brief release of it starts that wait anew."""

    def __init__(self) -> None:
        self._began = 0.0

    def give_way(self) -> None:
        """Let other threads run if this one has had its turn. Call it between the steps of the work."""
        if not 0 <= time.thread_time() - self._began < TURN:
            time.sleep(0.0001)  # With 0, we would have the GIL again before another thread woke.
            self._began = time.thread_time()
