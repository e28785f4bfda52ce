"""Picks the agent for each run of the OpenAI Agents SDK. Needs openai-agents; runs offline."""

import asyncio

from agents import Agent, Runner, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message

from draftpick import Selector

set_tracing_disabled(True)  # or the SDK sends each run to OpenAI

# Yours would have real models, instructions and tools.
AGENTS = {
    name: Agent(name, model=ScriptedModel([[assistant_message(reply)]] * 60))
    for name, reply in [("careless", "5"), ("careful", "4")]
}

selector = Selector(list(AGENTS))


async def ask(question, is_good):
    async with selector.task(question) as pick:
        result = await Runner.run(AGENTS[pick.agent], question)
        pick.success = is_good(result.final_output)
    return result.final_output


async def main():
    for _ in range(60):
        await ask("What is 2 + 2?", lambda answer: answer == "4")
    for row in selector.stats().to_pylist():
        print(f"{row['agent_name']}: {row['attempts']} tasks, {row['success_rate']:.0%} good")


if __name__ == "__main__":
    asyncio.run(main())
