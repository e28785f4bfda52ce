"""What the tests of every adapter need."""


def rows(selector):
    """The statistics by agent, for a test with one task type."""
    return {row["agent_name"]: row for row in selector.stats().to_pylist()}


def errors(selector):
    """Each outcome's kind of error, in order."""
    return selector.history()["error"].to_pylist()


def tally(selector):
    """(successes, failures) of each agent with an outcome. No pick may be left open."""
    assert selector.open_picks() == []
    return {
        name: (row["successes"], row["failures"]) for name, row in rows(selector).items() if row["attempts"]
    }
