"""Short ways to give a selector history, and to read it."""


def feed(selector, agent, successes, failures=0, task_type="x", **measures):
    for success in [True] * successes + [False] * failures:
        selector.observe(agent, task_type, success, **measures)


def picked(selector, count, task_type="x", **options):
    return [selector.select(task_type=task_type, **options).agent for _ in range(count)]


def ranking(selector, task_type="x"):
    return {row["agent"]: row for row in selector.rank(task_type=task_type).to_pylist()}


def stats(selector):
    return {row["agent_name"]: row for row in selector.stats().to_pylist()}
