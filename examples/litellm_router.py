"""Two deployments of one model group, of which only one can add. Needs draftpick[litellm]; runs offline."""

import asyncio
import os

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing LiteLLM fetches its prices

import litellm

from draftpick import Selector
from draftpick.integrations.litellm import Routing

litellm.disable_hf_tokenizer_download = True


def deployment(name, reply):
    parameters = {"model": "openai/gpt-4o-mini", "api_key": "unused", "mock_response": reply}
    return {"model_name": "chat", "model_info": {"id": name}, "litellm_params": parameters}


def judge(messages, response):
    return response.choices[0].message.content == "4"


async def main():
    router = litellm.Router([deployment("careless", "5"), deployment("careful", "4")])
    selector = Selector()
    async with Routing(router, selector, judge=judge):
        for _ in range(60):
            await router.acompletion("chat", [{"role": "user", "content": "What is 2 + 2?"}])

    for row in selector.stats().to_pylist():
        print(f"{row['agent_name']}: {row['attempts']} tasks, {row['success_rate']:.0%} good")


if __name__ == "__main__":
    asyncio.run(main())
