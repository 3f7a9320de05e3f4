"""Does a task in the current folder through OpenAI's Python SDK, then resumes the thread with a question."""

import shutil
import sys

from openai_codex import Codex, CodexConfig, Sandbox

if len(sys.argv) != 2:
    sys.exit("usage: example.py TASK")
# The one change from Codex.
config = CodexConfig(codex_bin=shutil.which("windlass") or sys.exit("windlass is not on PATH"))

with Codex(config) as codex:
    thread = codex.thread_start(sandbox=Sandbox.workspace_write)
    result = thread.run(sys.argv[1])
    for item in result.items:
        if item.root.type == "commandExecution":
            print("$", item.root.command)
    print(result.final_response)

with Codex(config) as codex:
    print(codex.thread_resume(thread.id).run("Sum up what you did in one line.").final_response)
