"""Picks the model for each run of a pydantic-ai agent. Needs pydantic-ai-slim; runs offline."""

from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

from draftpick import Selector

# Yours would be real models, or their names.
MODELS = {"careless": TestModel(custom_output_text="5"), "careful": TestModel(custom_output_text="4")}

agent = Agent(instructions="Answer with a number.")
selector = Selector(list(MODELS))


def ask(question, is_good):
    with selector.task(question) as pick:
        result = agent.run_sync(question, model=MODELS[pick.agent])
        pick.cost, pick.success = result.usage.cost, is_good(result.output)
    return result.output


if __name__ == "__main__":
    for _ in range(60):
        ask("What is 2 + 2?", lambda answer: answer == "4")
    for row in selector.stats().to_pylist():
        print(f"{row['agent_name']}: {row['attempts']} tasks, {row['success_rate']:.0%} good")
