"""A client and a server on PyPI's a2a-sdk 0.3.

    a2a_0_3.py client URL    drives `magui serve`; the token is in $TOKEN, and the agent `slow` waits to be canceled
    a2a_0_3.py server streaming|polled
                             prints its URL, and echoes; a message with HANG in it never ends
"""

import asyncio
import os
import socket
import sys
import uuid
from collections.abc import AsyncIterator

import httpx
import uvicorn
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.client.errors import A2AClientHTTPError, A2AClientJSONRPCError
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, Message, Part, Role, Task, TaskIdParams, TaskQueryParams, TaskState, TextPart
from a2a.utils import get_artifact_text, new_task


def parts(text: str) -> list[Part]:
    return [Part(root=TextPart(text=text))]


async def connect(url: str, *, streaming: bool, token: str) -> Client:
    card = await A2ACardResolver(httpx.AsyncClient(), url).get_agent_card()
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60)
    return ClientFactory(ClientConfig(httpx_client=http, streaming=streaming)).create(card)


async def tasks(client: Client, text: str, task: str | None = None, context: str | None = None) -> AsyncIterator[Task]:
    message = Message(message_id=str(uuid.uuid4()), role=Role.user, parts=parts(text), task_id=task, context_id=context)
    async for event in client.send_message(message):
        assert isinstance(event, tuple)
        yield event[0]


async def send(client: Client, text: str, task: str | None = None, context: str | None = None) -> Task:
    return [seen async for seen in tasks(client, text, task, context)][-1]


def answer(task: Task) -> str:
    assert task.status.state == TaskState.completed and task.artifacts, task
    return get_artifact_text(task.artifacts[0])


async def drive(url: str, token: str) -> None:
    for streaming in (False, True):
        echo = await connect(f"{url}/agents/echo", streaming=streaming, token=token)
        first = await send(echo, "é\u2028one")
        assert answer(first) == "é\u2028one"
        assert answer(await echo.get_task(TaskQueryParams(id=first.id))) == "é\u2028one"
        assert "one" in answer(await send(echo, "two", context=first.context_id))

        table = await connect(f"{url}/workflows/round-table", streaming=streaming, token=token)
        task = await send(table, "Tabs or spaces?")
        for reply in ("continue", "stop"):
            assert task.status.state == TaskState.input_required, task
            task = await send(table, reply, task.id, task.context_id)
        assert answer(task)

    slow = await connect(f"{url}/agents/slow", streaming=True, token=token)
    task = await anext(seen async for seen in tasks(slow, "Go") if seen.artifacts)
    async for seen, _ in slow.resubscribe(TaskIdParams(id=task.id)):
        if seen.artifacts and seen.status.state == TaskState.working:
            assert (await slow.cancel_task(TaskIdParams(id=task.id))).status.state == TaskState.canceled
    assert seen.status.state == TaskState.canceled

    for call, code in ((slow.get_task(TaskQueryParams(id="nothing")), -32001), (slow.cancel_task(TaskIdParams(id=task.id)), -32002)):
        [error] = await asyncio.gather(call, return_exceptions=True)
        assert isinstance(error, A2AClientJSONRPCError) and error.error.code == code, error
    [error] = await asyncio.gather(send(await connect(url, streaming=False, token="wrong"), "Hi"), return_exceptions=True)
    assert isinstance(error, A2AClientHTTPError) and error.status_code == 401, error


class Echo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = new_task(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        await updater.add_artifact(parts("Echo: "), artifact_id="a")
        if "HANG" in context.get_user_input():
            await asyncio.Event().wait()
        await updater.add_artifact(parts(context.get_user_input()), artifact_id="a", append=True, last_chunk=True)
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        print("canceled", flush=True)
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


def serve(*, streaming: bool) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    card = AgentCard(name="echo", description="Echoes", url=f"{url}/rpc", version="1", skills=[], default_input_modes=["text"],
                     default_output_modes=["text"], capabilities=AgentCapabilities(streaming=streaming))
    app = A2AStarletteApplication(card, DefaultRequestHandler(Echo(), InMemoryTaskStore())).build(rpc_url="/rpc")
    print(url, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if sys.argv[1] == "client":
    asyncio.run(asyncio.wait_for(drive(sys.argv[2], os.environ["TOKEN"]), 120))
else:
    serve(streaming=sys.argv[2] == "streaming")
