"""Group commit: changes that find the store busy wait here, and a thread sends them in one append."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue

from draftpick._core.engine import Events
from draftpick.errors import StoreError
from draftpick.store import turns
from draftpick.store.turns import Turns

RELAY_SECONDS = 0.005  # after which those whom the relay has not reached are all woken

Answer = list[bool] | BaseException
# Commits as many as fit, and returns an answer for each that it took. None asks only for the journal.
Send = Callable[[Iterator[Events | None]], list[list[bool]]]


class Ticket:
    __slots__ = ("answer", "events", "since", "wake")

    def __init__(self, events: Events | None) -> None:
        self.events, self.since, self.wake = events, turns.now(), threading.Lock()
        self.answer: Answer | None = None
        self.wake.acquire()


class CommitQueue:
    """The waiting changes and their thread. No caller sends for another, so Ctrl-C stops only its own.

    Callers are woken in a relay, each by the one before. Woken at once they would all fight for the GIL,
    at twice the cost. The thread comes last, so that its next append takes all who have come back.
    """

    def __init__(self, turns: Turns) -> None:
        self.waiting: deque[Ticket] = deque()
        self.answered: deque[Ticket] = deque()  # and not yet woken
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
        if self._thread is None or self._thread is threading.current_thread():  # the latter in a finaliser
            return None
        ticket = Ticket(events)
        try:
            self.waiting.append(ticket)
            self._bell.put(True)
            if self._thread is None and self._withdraw(ticket):  # It was stopped just now.
                return None
            timeout = turns.PATIENCE - (time.monotonic() - ticket.since)
            while not ticket.wake.acquire(True, max(timeout, turns.POLL)) and ticket.answer is None:
                timeout = 0
                self._refuse_if_overdue(ticket)
        except BaseException:
            self._withdraw(ticket)
            raise
        self._wake_next()
        if isinstance(answer := ticket.answer, BaseException):
            # Threads that raised one object would write over each other's tracebacks.
            raise type(answer)(*answer.args) if isinstance(answer, StoreError) else answer
        return answer

    def _refuse_if_overdue(self, ticket: Ticket) -> None:
        failure = self._turns.reason_to_give_up(ticket.since, is_patient=ticket.events is not None)
        if failure and self._withdraw(ticket):
            ticket.answer = StoreError(failure)
            ticket.wake.release()

    def _withdraw(self, ticket: Ticket) -> bool:
        """Take a ticket out, and return False if it is on its way already."""
        with suppress(ValueError):
            self.waiting.remove(ticket)
            return True
        return False

    def _wake_next(self) -> None:
        try:  # noqa: SIM105  This is every caller's path, and `suppress` is slow.
            self.answered.popleft().wake.release()
        except IndexError:
            pass

    def _run(self, send: Send) -> None:
        is_running = True
        while is_running:
            is_running = self._bell.get()
            while self.waiting:
                self._wake(self._serve(send))

    def _serve(self, send: Send) -> list[Ticket]:
        """Answer as many tickets as one append takes, and return them."""

        def take() -> Iterator[Events | None]:
            with suppress(IndexError):
                while ticket := self.waiting.popleft():
                    taken.append(ticket)
                    yield ticket.events

        taken: list[Ticket] = []
        answers: Sequence[Answer]
        with self._turns.lock:
            for ticket in self.waiting.copy() if self._turns.failure else ():
                self._refuse_if_overdue(ticket)
            try:
                answers = send(take())
            except BaseException as error:
                answers = [error] * len(taken)
        for place, ticket in enumerate(taken):
            ticket.answer = answers[place]
        return taken

    def _wake(self, tickets: list[Ticket]) -> None:
        if len(tickets) == 1:  # With nobody to wait for, its caller is free to make the next append itself.
            tickets[0].wake.release()
            return
        own = Ticket(None)
        self.answered.extend([*tickets, own])
        self._wake_next()
        if not own.wake.acquire(timeout=RELAY_SECONDS):  # A busy thread has the GIL, or a caller has left.
            while self.answered:
                self._wake_next()
