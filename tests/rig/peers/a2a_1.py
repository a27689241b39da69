"""A client and a server on PyPI's a2a-sdk 1.x. It takes the arguments of a2a_0_3.py, and:

    a2a_1.py allow URL    says "Run it" to an agent, and allows what that asks for
"""

import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator

import httpx
import uvicorn
from a2a.client import A2ACardResolver, A2AClientError, Client, ClientConfig, create_client
from a2a.helpers import get_artifact_text, new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.server.tasks.task_manager import append_artifact_to_task
from a2a.types import a2a_pb2 as a2a
from a2a.utils.errors import TaskNotCancelableError, TaskNotFoundError
from starlette.applications import Starlette


async def connect(url: str, *, streaming: bool, token: str) -> Client:
    card = await A2ACardResolver(httpx.AsyncClient(), url).get_agent_card()
    assert card.security_schemes["bearer"].http_auth_security_scheme.scheme == "bearer"
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60)
    return await create_client(card, ClientConfig(httpx_client=http, streaming=streaming))


async def folded(events: AsyncIterator[a2a.StreamResponse]) -> AsyncIterator[a2a.Task]:
    task = (await anext(events)).task
    yield task
    async for event in events:
        if event.HasField("artifact_update"):
            append_artifact_to_task(task, event.artifact_update)
        else:
            task.status.CopyFrom(event.status_update.status)
        yield task


def tasks(client: Client, text: str, task: str | None = None, context: str | None = None) -> AsyncIterator[a2a.Task]:
    message = new_text_message(text, role=a2a.ROLE_USER, task_id=task, context_id=context)
    return folded(client.send_message(a2a.SendMessageRequest(message=message)))


async def send(client: Client, text: str, task: str | None = None, context: str | None = None) -> a2a.Task:
    return [seen async for seen in tasks(client, text, task, context)][-1]


def answer(task: a2a.Task) -> str:
    assert task.status.state == a2a.TASK_STATE_COMPLETED, task
    return get_artifact_text(task.artifacts[0])


async def drive(url: str, token: str) -> None:
    for streaming in (False, True):
        echo = await connect(f"{url}/agents/echo", streaming=streaming, token=token)
        first = await send(echo, "é\u2028one")
        assert answer(first) == "é\u2028one"
        assert answer(await echo.get_task(a2a.GetTaskRequest(id=first.id))) == "é\u2028one"
        assert "one" in answer(await send(echo, "two", context=first.context_id))
        page = await echo.list_tasks(a2a.ListTasksRequest(context_id=first.context_id, page_size=1))
        page = await echo.list_tasks(a2a.ListTasksRequest(context_id=first.context_id, page_token=page.next_page_token))
        assert (page.total_size, [task.id for task in page.tasks]) == (2, [first.id]), page

        table = await connect(f"{url}/workflows/round-table", streaming=streaming, token=token)
        task = await send(table, "Tabs or spaces?")
        for reply in ("continue", "stop"):
            assert task.status.state == a2a.TASK_STATE_INPUT_REQUIRED, task
            task = await send(table, reply, task.id, task.context_id)
        assert answer(task)

    slow = await connect(f"{url}/agents/slow", streaming=True, token=token)
    task = await anext(seen async for seen in tasks(slow, "Go") if seen.artifacts)
    cancel = a2a.CancelTaskRequest(id=task.id)
    async for seen in folded(slow.subscribe(a2a.SubscribeToTaskRequest(id=task.id))):
        if seen.artifacts and seen.status.state == a2a.TASK_STATE_WORKING:
            assert (await slow.cancel_task(cancel)).status.state == a2a.TASK_STATE_CANCELED
    assert seen.status.state == a2a.TASK_STATE_CANCELED

    stranger = await connect(url, streaming=False, token="wrong")
    errors = await asyncio.gather(slow.get_task(a2a.GetTaskRequest(id="nothing")), slow.cancel_task(cancel), send(stranger, "Hi"),
                                  return_exceptions=True)
    assert [type(error) for error in errors] == [TaskNotFoundError, TaskNotCancelableError, A2AClientError], errors
    assert "401" in str(errors[2])


async def allow(url: str, token: str) -> None:
    agent = await connect(url, streaming=True, token=token)
    task = await send(agent, "Run it")
    assert task.status.state == a2a.TASK_STATE_INPUT_REQUIRED, task
    assert answer(await send(agent, "allow", task.id, task.context_id))


class Echo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        await updater.add_artifact([a2a.Part(text="Echo: ")], artifact_id="a")
        if "HANG" in context.get_user_input():
            await asyncio.Event().wait()
        await updater.add_artifact([a2a.Part(text=context.get_user_input())], artifact_id="a", append=True, last_chunk=True)
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        print("canceled", flush=True)
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


def serve(*, streaming: bool) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    interface = a2a.AgentInterface(url=f"{url}/rpc", protocol_binding="JSONRPC", protocol_version="1.0")
    card = a2a.AgentCard(name="echo", supported_interfaces=[interface], capabilities=a2a.AgentCapabilities(streaming=streaming))
    handler = DefaultRequestHandler(Echo(), InMemoryTaskStore(), card)
    app = Starlette(routes=create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/rpc"))
    print(url, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if sys.argv[1] == "server":
    serve(streaming=sys.argv[2] == "streaming")
else:
    asyncio.run(asyncio.wait_for({"client": drive, "allow": allow}[sys.argv[1]](sys.argv[2], os.environ["TOKEN"]), 120))
