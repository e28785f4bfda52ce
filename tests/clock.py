"""A clock that tests move by hand."""

DAY = 86_400.0
NOON = 20_000 * DAY + DAY / 2


class Clock:
    def __init__(self, now=NOON):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, seconds=0.0, *, days=0):
        self.now += seconds + days * DAY
