"""Calls an agent with the official SDK, and prints what it saw as JSON. Arguments: its URL, a binding, a token."""

import asyncio
import json
import sys

import httpx
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_message_text, new_text_message
from a2a.types import CancelTaskRequest, GetTaskRequest, ListTasksRequest, Role, SendMessageRequest, TaskState
from a2a.utils.errors import TaskNotFoundError

url, binding, token = sys.argv[1:]


def summary(task):
    return {
        "id": task.id,
        "state": TaskState.Name(task.status.state),
        "said": get_message_text(task.status.message),
        "artifacts": [get_artifact_text(artifact) for artifact in task.artifacts],
    }


async def connect(streaming):
    http = httpx.AsyncClient(headers={"authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
    config = ClientConfig(streaming=streaming, httpx_client=http, supported_protocol_bindings=[binding])
    return await create_client(url, config)


async def send(client, text, **ids):
    request = SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER, **ids))
    return [event async for event in client.send_message(request)]


async def main():
    blocking, streaming = await connect(False), await connect(True)
    asked = (await send(blocking, "Refund it"))[0].task
    events = await send(streaming, "1042", task_id=asked.id, context_id=asked.context_id)
    seen = {
        "asked": summary(asked),
        "streamed": [event.WhichOneof("payload") for event in events],
        "done": summary(await blocking.get_task(GetTaskRequest(id=asked.id))),
    }
    second = (await send(blocking, "Another"))[0].task
    seen["canceled"] = summary(await blocking.cancel_task(CancelTaskRequest(id=second.id)))
    seen["listed"] = [task.id for task in (await blocking.list_tasks(ListTasksRequest())).tasks]
    try:
        await blocking.get_task(GetTaskRequest(id="none"))
    except TaskNotFoundError as error:
        seen["missing"] = type(error).__name__
    print(json.dumps(seen))


asyncio.run(main())
