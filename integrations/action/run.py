"""The one step of action.yml. Its inputs come as INPUT_* variables, and no shell ever sees them."""

from __future__ import annotations

import json
import os
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

SOURCE = Path(__file__).resolve().parents[2]
UNSUPPORTED = {
    "codex-user": "Run the job as that user",
    "codex-version": "The action's own revision, or the input binary, chooses the version",
    "allow-bots": "List the bots in allow-users",
    "allow-bot-users": "List the bots in allow-users",
}
# How an endpoint ends, and the provider and wire that this means.
WIRES = {
    "/responses": ("openai", "responses"),
    "/chat/completions": ("openai", "chat"),
    "/messages": ("anthropic", "messages"),
}


class Refusal(Exception):
    """Why the step fails, and what to do."""


def given(name: str) -> str:
    return os.environ.get("INPUT_" + name.upper().replace("-", "_"), "").strip()


def refuse_both(first: str, second: str) -> None:
    if given(first) and given(second):
        raise Refusal(f"{first} and {second} are both set. Give one")


def check_inputs() -> None:
    if sys.platform != "linux":
        raise Refusal("windlass runs only on Linux. Choose a Linux runner")
    for name, remedy in UNSUPPORTED.items():
        if given(name).lower() not in ("", "false"):
            raise Refusal(f"{name} is not supported. {remedy}")
    strategy = given("safety-strategy")
    if strategy not in ("", "unsafe"):
        raise Refusal(
            f"safety-strategy: {strategy} is not supported. Remove it, and choose with sandbox: "
            "in read-only and workspace-write, commands cannot use sudo"
        )
    if given("sandbox") == "danger-full-access" and not strategy:
        raise Refusal("with danger-full-access, commands can use sudo and read the key. Set safety-strategy: unsafe")
    refuse_both("prompt", "prompt-file")
    refuse_both("output-schema", "output-schema-file")
    refuse_both("endpoint", "responses-api-endpoint")
    if not given("prompt") and not given("prompt-file"):
        raise Refusal("there is no task. Set prompt or prompt-file")


def check_actor() -> None:
    """Anyone can open an issue or comment on one, and so start some workflows."""
    actor = os.environ["GITHUB_ACTOR"]
    if {"*", actor.lower()} & {name.strip().lower() for name in given("allow-users").split(",")}:
        return
    repository = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}"
    request = urllib.request.Request(f"{repository}/collaborators/{urllib.parse.quote(actor, safe='')}/permission")
    request.add_unredirected_header("Authorization", f"Bearer {given('github-token')}")
    remedy = "To let them start a run anyway, list them in allow-users"
    try:
        with urllib.request.urlopen(request, timeout=30) as response:
            permission = json.load(response)["permission"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Refusal(f"cannot tell whether {actor} has write access: {error}. {remedy}") from None
    if permission not in ("admin", "write"):
        raise Refusal(f"{actor} has no write access to the repository. {remedy}")


def path_of(name: str) -> Path:
    """The checkout may be a stranger's, whose links could lead to the runner's own files."""
    written, workspace = os.path.abspath(given(name)), Path.cwd()
    real = Path(os.path.realpath(written))
    if Path(written).is_relative_to(workspace) and not real.is_relative_to(workspace):
        raise Refusal(f"{name} leads out of the workspace through a link. If that is meant, give the real path")
    return real


def extra_flags() -> list[str]:
    text = given("codex-args")
    try:
        words = json.loads(text) if text.startswith("[") else shlex.split(text)
    except ValueError as error:
        raise Refusal(f"codex-args cannot be split: {error}. Give a JSON array, or words with shell quotes") from None
    if not all(isinstance(word, str) and "\0" not in word for word in words):
        raise Refusal("codex-args holds something that is no argument. Give an array of strings")
    return list(words)


def setting(key: str, value: str | bool) -> str:
    return f"--config={key}={json.dumps(value, ensure_ascii=False)}"


def endpoint_flags() -> list[str]:
    endpoint = given("endpoint") or given("responses-api-endpoint")
    if not endpoint:
        return []
    address, _, query = endpoint.partition("?")
    address = address.rstrip("/")
    ending = next((ending for ending in WIRES if address.endswith(ending)), None)
    if ending is None:
        raise Refusal(f"the endpoint must be the whole URL, which ends in one of {', '.join(WIRES)}")
    provider, wire = WIRES[ending]
    table: dict[str, str | bool] = {"base_url": address.removesuffix(ending), "wire_api": wire}
    table |= {f"query_params.{json.dumps(name)}": value for name, value in urllib.parse.parse_qsl(query)}
    if provider == "openai" and not given("openai-api-key"):
        table["requires_openai_auth"] = False
    flags = [setting(f"model_providers.{provider}.{key}", value) for key, value in table.items()]
    return [setting("model_provider", provider), *flags]


def task_flags(scratch: Path) -> list[str]:
    # With `=`, a value that starts with a dash is still a value.
    flags = ["--skip-git-repo-check", f"--sandbox={given('sandbox') or 'workspace-write'}", *endpoint_flags()]
    if given("working-directory"):
        flags.append(f"--cd={path_of('working-directory')}")
    if given("model"):
        flags.append(f"--model={given('model')}")
    if given("effort"):
        flags.append(setting("model_reasoning_effort", given("effort")))
    if given("output-schema-file"):
        flags.append(f"--output-schema={path_of('output-schema-file')}")
    if given("output-schema"):
        (scratch / "schema.json").write_bytes(os.fsencode(given("output-schema")))
        flags.append(f"--output-schema={scratch / 'schema.json'}")
    return flags + extra_flags()


def without_inputs() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("INPUT_")}


def agent_variables() -> dict[str, str]:
    variables = without_inputs()
    # CODEX_API_KEY outranks an OPENAI_API_KEY that the job may have.
    for name, variable in (("openai-api-key", "CODEX_API_KEY"), ("anthropic-api-key", "ANTHROPIC_API_KEY")):
        if given(name):
            variables[variable] = given(name)
    if given("codex-home"):
        variables["CODEX_HOME"] = str(path_of("codex-home"))
    return variables


def build() -> str:
    target = Path(os.environ["RUNNER_TEMP"], "windlass-build")
    command = ["cargo", "build", "--release", "--locked", "--package=windlass", f"--target-dir={target}"]
    try:
        # Not in the workspace, whose own .cargo and toolchain file would count there.
        subprocess.run(command, cwd=SOURCE, env=without_inputs(), stdin=subprocess.DEVNULL, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Refusal(f"cannot build windlass: {error}. Install a current Rust first, or set binary") from None
    return str(target / "release/windlass")


def run_agent(command: list[str], prompt: BinaryIO) -> int:
    # The runner obeys some lines of stdout, where the answer goes.
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        agent = subprocess.Popen(command, stdin=prompt, env=agent_variables())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: agent.send_signal(number))
        code = agent.wait()
        return code if code >= 0 else 128 - code
    finally:
        print(f"\n::{token}::", flush=True)


def set_output(answer: bytes) -> None:
    # Chosen after the answer was written, which therefore cannot hold it.
    delimiter = secrets.token_hex(16).encode()
    with open(os.environ["GITHUB_OUTPUT"], "ab") as outputs:
        outputs.write(b"final-message<<%b\n%b\n%b\n" % (delimiter, answer, delimiter))


def run(scratch: Path) -> int:
    check_inputs()
    flags = task_flags(scratch)
    check_actor()
    (scratch / "prompt").write_bytes(os.fsencode(given("prompt")))
    with (
        open(path_of("prompt-file") if given("prompt-file") else scratch / "prompt", "rb") as prompt,
        # Both are opened now: by the end, a command may have put a link in their place.
        open(scratch / "answer", "w+b") as answer_file,
        open(path_of("output-file"), "wb") if given("output-file") else nullcontext() as copy,
    ):
        command = [given("binary") or build(), "exec", f"--output-last-message={answer_file.name}", *flags, "--", "-"]
        code = run_agent(command, prompt)
        answer = answer_file.read()
        set_output(answer)
        if copy:
            copy.write(answer)
            if not os.path.lexists(copy.name) or not os.path.samestat(os.lstat(copy.name), os.fstat(copy.fileno())):
                raise Refusal("a command removed or replaced output-file. Put it outside the workspace")
        return code


def main() -> int:
    try:
        with tempfile.TemporaryDirectory(dir=os.environ["RUNNER_TEMP"]) as scratch:
            return run(Path(scratch))
    except (Refusal, OSError) as error:
        print("::error::" + str(error).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
        return 1


if __name__ == "__main__":
    sys.exit(main())
