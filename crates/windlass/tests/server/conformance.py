"""Calls each public method of the Python SDK, and checks all that comes back against its types and JSON Schemas.

Usage: conformance.py SCHEMA_FOLDER. `sdk.rs` scripts the model to match, and puts windlass on PATH.
"""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jsonschema import Draft7Validator
from openai_codex import ApprovalMode, Codex, CodexConfig, CodexRpcError, ExternalMessage, MethodNotFoundError, Sandbox
from openai_codex.client import CodexClient
from openai_codex.models import UnknownNotification
from openai_codex.types import ReasoningEffort

OURS = {"lagged", "plugin/measured", "sandbox/refused"}
# These need a slow reader, a plugin or an MCP server.
UNPROVOKED = {"lagged", "plugin/measured", "mcpServer/elicitation/request"}
CONFIG = CodexConfig(codex_bin=shutil.which("windlass"))
received: list[dict[str, Any]] = []


def record() -> None:
    read = CodexClient._read_message

    def read_and_keep(self: CodexClient) -> Any:
        message = read(self)
        received.append(message)
        return message

    CodexClient._read_message = read_and_keep  # type: ignore[method-assign]


def raises(kind: type[Exception], action: Callable[[], object]) -> None:
    try:
        action()
    except kind:
        return
    raise AssertionError(f"no {kind.__name__}")


def be_asked() -> None:
    with CodexClient(CONFIG) as client:
        client.initialize()
        tool: Any = {"type": "function", "name": "lookup", "description": "d", "inputSchema": {"type": "object"}}
        thread = client.thread_start({"approvalPolicy": "on-request", "dynamicTools": [tool]}).thread.id
        turn = client.turn_start(thread, "ask me").turn.id
        assert client.wait_for_turn_completed(turn).turn.status.value == "completed"
        raises(MethodNotFoundError, lambda: client.thread_goal_set(thread, objective="win"))
        raises(MethodNotFoundError, lambda: client.thread_goal_clear(thread))


def use(codex: Codex) -> None:
    assert codex.metadata.serverInfo and codex.metadata.serverInfo.name == "windlass"
    assert codex.account(refresh_token=True).account is None
    assert any(model.is_default for model in codex.models(include_hidden=True).data)
    for login in (codex.login_chatgpt, codex.login_chatgpt_device_code, codex.logout):
        raises(MethodNotFoundError, login)
    raises(MethodNotFoundError, lambda: codex.login_api_key("dummy"))

    thread = codex.thread_start(sandbox=Sandbox.workspace_write, developer_instructions="Be brief.", service_name="t")
    result = thread.run("tour", effort=ReasoningEffort.low)
    assert result.final_response == "toured" and result.usage, result
    be_asked()
    raises(RuntimeError, lambda: thread.run("fail"))
    raises(CodexRpcError, lambda: thread.run(ExternalMessage(tool_name="mail", content="untrusted")))

    turn = thread.turn("sleep", sandbox=Sandbox.read_only, approval_mode=ApprovalMode.deny_all, source="test")
    for event in turn.stream():
        if event.method == "item/started" and "commandExecution" in repr(event.payload):
            assert turn.steer("also this").turn_id == turn.id
            turn.interrupt()
    thread.set_name("Tour")
    read = thread.read(include_turns=True).thread
    assert [turn.status.value for turn in read.turns] == ["completed", "failed", "interrupted"]
    assert [listed.name for listed in codex.thread_list(search_term="tour", limit=5).data] == ["Tour"]
    fork = codex.thread_fork(thread.id, ephemeral=True, include_turns=True)
    assert fork.turn("go", turn_service_tier="default").run().final_response == "done"
    assert fork.run("go", output_schema={"type": "object"}).final_response == "{}"

    codex._client._request_raw("thread/revert", {"threadId": thread.id, "beforeTurnId": read.turns[1].id})
    thread.compact()
    assert thread.run("go").final_response == "done"
    codex.thread_archive(thread.id)
    codex.thread_unarchive(thread.id)
    assert codex.thread_resume(thread.id, include_turns=True).run("go").final_response == "done"


def check(folder: Path) -> None:
    names = ("ServerNotification", "ServerRequest")
    notifications, requests = (json.loads((folder / f"{name}.json").read_text()) for name in names)
    known = {
        method.get("const") or method["enum"][0]: Draft7Validator(kind | {"definitions": schema["definitions"]})
        for schema in (notifications, requests)
        for kind in schema["oneOf"]
        for method in [kind["properties"]["method"]]
    }
    for message in received:
        method = message.get("method")
        if method and (method in known or method not in OURS):
            known[method].validate(message)
        if method and method not in OURS and "id" not in message:
            payload = CodexClient()._coerce_notification(method, message["params"]).payload
            assert not isinstance(payload, UnknownNotification), message
    # Codex's own schemas, which CODEX_SCHEMAS may name, have much that windlass never sends.
    if set(known) >= OURS:
        unseen = set(known) - {message.get("method") for message in received} - UNPROVOKED
        assert not unseen, f"never sent, so never checked: {unseen}"


if __name__ == "__main__":
    record()
    with Codex(CONFIG) as connection:
        use(connection)
    check(Path(sys.argv[1]))
    print("conforms")
