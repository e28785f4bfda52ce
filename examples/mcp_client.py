"""Starts `draftpick mcp` and uses it as an agent in any language would. Needs draftpick[mcp]."""

import asyncio
import os
import sys
import tempfile

from mcp import Client, StdioServerParameters

REPLIES = {"careless": "5", "careful": "4"}


async def main(store):
    arguments = ["-m", "draftpick", "mcp", "--store", store, "--agents", ",".join(REPLIES)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with Client(server) as client:
        for _ in range(60):
            pick = (await client.call_tool("select", {"description": "What is 2 + 2?"})).structured_content
            reply = REPLIES[pick["selected_agent"]]
            await client.call_tool("record", {"pick_id": pick["id"], "success": reply == "4"})

        for row in (await client.call_tool("stats", {})).structured_content["agent_stats"]:
            print(f"{row['agent_name']}: {row['attempts']} tasks, {row['success_rate']:.0%} good")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(folder))
