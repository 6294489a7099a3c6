"""A scripted agent on the official SDK. It prints its URL, and then a line of JSON for each message and cancel.

It asks back at "Ask", works until it is canceled at "Hold", and else echoes the text and any file.
"""

import asyncio
import json
import socket
import sys

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette


def tell(**facts):
    print(json.dumps(facts), flush=True)


class Echo(AgentExecutor):
    async def execute(self, context, event_queue):
        text = context.get_user_input()
        tell(text=text, task=context.task_id, context=context.context_id)
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        if text == "Hold":
            await asyncio.Event().wait()
        if text == "Ask":
            await task.requires_input(task.new_agent_message([new_text_part("Which one?")]))
            return
        files = [part for part in context.message.parts if part.HasField("raw")]
        await task.add_artifact([new_text_part("You said: ")], artifact_id="a")
        await task.add_artifact([new_text_part(text), *files], artifact_id="a", append=True)
        await task.complete()

    async def cancel(self, context, event_queue):
        tell(canceled=context.task_id)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


listener = socket.create_server(("127.0.0.1", 0))
url = f"http://127.0.0.1:{listener.getsockname()[1]}"
card = AgentCard(
    name="Echo",
    description="Scripted.",
    version="1",
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[AgentSkill(id="echo", name="Echo", description="Echoes.", tags=["echo"])],
    capabilities=AgentCapabilities(streaming=True),
    supported_interfaces=[AgentInterface(url=f"{url}/a2a", protocol_binding=sys.argv[1], protocol_version="1.0")],
)
handler = DefaultRequestHandler(agent_executor=Echo(), task_store=InMemoryTaskStore(), agent_card=card)
routes = [
    *create_agent_card_routes(card),
    *create_jsonrpc_routes(handler, "/a2a"),
    *create_rest_routes(handler, path_prefix="/a2a"),
]
tell(url=url)
uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="error")).run(sockets=[listener])
