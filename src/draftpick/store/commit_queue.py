"""Group commit: changes that find the store busy wait here, and a thread sends them in one append."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue

from draftpick._core.engine import Events
from draftpick.errors import StoreError
from draftpick.store import turns
from draftpick.store.turns import Turns

# Commits as many as fit, and returns an answer for each that it took. None asks only for the journal.
Send = Callable[[Iterator[Events | None]], list[list[bool]]]


class Ticket:
    __slots__ = ("answer", "done", "events", "since")
    answer: list[bool] | BaseException

    def __init__(self, events: Events | None) -> None:
        self.events, self.since, self.done = events, turns.now(), threading.Lock()
        self.done.acquire()


class CommitQueue:
    """No caller works for another, so Ctrl-C in one can leave no other without an answer."""

    def __init__(self, turns: Turns) -> None:
        self.waiting: deque[Ticket] = deque()
        self._turns = turns
        self._bell: SimpleQueue[bool] = SimpleQueue()  # Its `put` is safe in a signal handler.
        self._thread: threading.Thread | None = None

    def start(self, send: Send) -> None:
        self._thread = threading.Thread(target=self._run, args=(send,), name="draftpick-commits", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """End the thread, once it has answered those who are waiting. This doesn't wait."""
        self._thread = None
        self._bell.put(False)

    def commit(self, events: Events | None) -> list[bool] | None:
        """Wait for the answer to some events. Return None if the caller must send them itself."""
        if self._thread is threading.current_thread():  # a finaliser
            return None
        ticket = Ticket(events)
        try:
            self.waiting.append(ticket)
            self._bell.put(True)
            if self._thread is None and self._withdraw(ticket):
                return None
            timeout = turns.PATIENCE
            while not ticket.done.acquire(True, timeout):
                timeout, failure = turns.POLL, self._turns.failure
                if self._turns.is_overdue(ticket.since) and self._withdraw(ticket):
                    raise StoreError(failure)
        except BaseException:
            self._withdraw(ticket)
            raise
        if isinstance(ticket.answer, list):
            return ticket.answer
        raise StoreError(*ticket.answer.args) if isinstance(ticket.answer, StoreError) else ticket.answer

    def _withdraw(self, ticket: Ticket) -> bool:
        """Take a ticket out, and return False if it is on its way already."""
        with suppress(ValueError):
            self.waiting.remove(ticket)
            return True
        return False

    def _run(self, send: Send) -> None:
        is_running = True
        while is_running:
            is_running = self._bell.get()
            while self.waiting:
                self._serve(send)

    def _serve(self, send: Send) -> None:
        def take() -> Iterator[Events | None]:
            with suppress(IndexError):
                while ticket := self.waiting.popleft():
                    taken.append(ticket)
                    yield ticket.events

        taken: list[Ticket] = []
        answers: Sequence[list[bool] | BaseException]
        with self._turns.lock:
            for ticket in list(self.waiting) if self._turns.failure else ():
                if self._turns.is_overdue(ticket.since) and self._withdraw(ticket):
                    ticket.answer = StoreError(self._turns.failure)
                    ticket.done.release()
            try:
                answers = send(take())
            except BaseException as error:
                answers = [error] * len(taken)
        for ticket, answer in zip(taken, answers, strict=True):
            ticket.answer = answer
            ticket.done.release()
