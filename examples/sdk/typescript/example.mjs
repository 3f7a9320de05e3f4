// Does a task in the current repository through OpenAI's TypeScript SDK, then resumes the thread with a question.

import { Codex } from "@openai/codex-sdk";

const task = process.argv[2];
if (!task) throw new Error("usage: node example.mjs TASK");
// The one change from Codex.
const codex = new Codex({ codexPathOverride: "windlass" });

const thread = codex.startThread({ sandboxMode: "workspace-write" });
const result = await thread.run(task);
for (const item of result.items) {
  if (item.type === "command_execution") console.log("$", item.command);
}
console.log(result.finalResponse);

if (!thread.id) throw new Error("the turn named no thread");
const summary = await codex.resumeThread(thread.id).run("Sum up what you did in one line.");
console.log(summary.finalResponse);
