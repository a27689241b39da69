"""Drives `magui mcp` with PyPI's mcp, in the current revision and with the older handshake.

    mcp_2.py MAGUI
"""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters, stdio_client


async def drive(mode: str, revision: str) -> None:
    reports: list[str | None] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        reports.append(message)

    server = StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))
    async with Client(stdio_client(server), mode=mode) as client:
        assert client.protocol_version == revision, client.protocol_version
        tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert tools["ask"] and tools["ask"].read_only_hint and tools["fix_pr"] and tools["fix_pr"].destructive_hint

        slow, quick = await asyncio.gather(
            client.call_tool("send", {"agent": "slow", "text": "Go", "wait_seconds": 2}, progress_callback=note),
            client.call_tool("send", {"agent": "echo", "text": "Hello"}),
        )
        assert (quick.structured_content["summary"], slow.structured_content["status"]) == ("Hello", "running")
        assert reports
        run = {"run": slow.structured_content["run"]}
        [error] = await asyncio.gather(asyncio.wait_for(client.call_tool("wait", run), 0.5), return_exceptions=True)
        assert isinstance(error, asyncio.TimeoutError)
        assert (await client.call_tool("show", run)).structured_content["status"] == "running"
        assert (await client.call_tool("cancel", run)).structured_content["status"] == "stopped"
        assert (await client.call_tool("send", {"agent": "nobody", "text": "Hello"})).is_error


asyncio.run(asyncio.wait_for(drive("auto", "2026-07-28"), 120))
asyncio.run(asyncio.wait_for(drive("legacy", "2025-11-25"), 120))
