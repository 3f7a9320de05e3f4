"""windlass as an agent for Harbor. docs/benchmarks.md says how to run it."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, override

import toml
from harbor.agents.agent_auth_resolution import ModelConnectionSpec, ResolvedModelConnection, require_model_api_key
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.model_api_format import ModelApiFormat
from harbor.models.trajectories import Trajectory
from pydantic import Field, FilePath

FOLDER = "/installed-agent"
BINARY = f"{FOLDER}/windlass"
KEY_VARIABLE = "WINDLASS_API_KEY"
WIRES = {
    ModelApiFormat.OPENAI_CHAT_COMPLETIONS: "chat",
    ModelApiFormat.OPENAI_RESPONSES: "responses",
    ModelApiFormat.ANTHROPIC_MESSAGES: "messages",
}
# The container is the sandbox, and a task's tests may need the servers that it started.
FLAGS = ["--yolo", "--keep-processes", "--json"]
# windlass leaves within 5 s of a signal.
STOP = f"""
if read -r pid <{FOLDER}/run/pid && kill "$pid"; then
  for _ in 1 2 3 4 5 6 7; do kill -0 "$pid" || break; sleep 1; done
fi 2>/dev/null; true
"""


class WindlassOptions(InstalledAgentOptions):
    binary: FilePath = Field(description="A windlass on this machine that can run in the tasks' containers.")
    flags: str = Field(default="", description="More flags for `windlass exec`, as words with shell quotes.")


class Windlass(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True, base_url=True, reasoning_effort=True, skills=True, mcp_servers=True)
    options_model = WindlassOptions
    options: WindlassOptions
    MODEL_CONNECTION = ModelConnectionSpec(
        default_provider="openai",
        supported_api_formats=list(WIRES),
        default_api_format_by_provider={
            "openai": ModelApiFormat.OPENAI_RESPONSES,
            "anthropic": ModelApiFormat.ANTHROPIC_MESSAGES,
            "default": ModelApiFormat.OPENAI_CHAT_COMPLETIONS,
        },
        api_key_destination_names={"default": KEY_VARIABLE},
        base_url_destination_names={"default": None},
        inject_default_base_url=True,
    )

    @staticmethod
    @override
    def name() -> str:
        return "windlass"

    @classmethod
    @override
    def check_model_credentials(
        cls,
        connection: ResolvedModelConnection,
        *,
        kwargs: dict[str, Any],
        env: Mapping[str, str],
        explicit_env: Mapping[str, str] | None = None,
    ) -> None:
        # A server of one's own may need no key.
        if not connection.user_supplied_base_url:
            require_model_api_key(connection, cls.name())

    @override
    def get_version_command(self) -> str:
        return f"{BINARY} --version"

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.strip().removeprefix("windlass ")

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        await environment.upload_file(self.options.binary, BINARY)
        # A binary that this image cannot run fails the setup, and is not taken for a failure at the task.
        await self.exec_as_root(environment, f"chmod 755 {BINARY} && {self.get_version_command()}")

    @override
    async def configure(self, environment: BaseEnvironment) -> None:
        await self.exec_as_root(environment, f"mkdir -p {FOLDER}/run && chmod 777 {FOLDER}/run")
        await self._upload(environment, "config.toml", toml.dumps(self._settings()))
        if self.skills_dir:
            await self.exec_as_agent(environment, f"ln -sfn {shlex.quote(self.skills_dir)} {FOLDER}/run/skills")

    @override
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        await self._upload(environment, "prompt", self.render_instruction(instruction))
        logs, home = shlex.quote(str(self.environment_logs_dir)), {"WINDLASS_HOME": f"{FOLDER}/run"}
        flags = shlex.join([*FLAGS, *shlex.split(self.options.flags)])
        agent = f"{BINARY} exec {flags} --summary {logs}/summary.json - <{FOLDER}/run/prompt"
        # Files, not pipes, which a process that is left running would hold open.
        command = f"""
{agent} >{logs}/events.jsonl 2>{logs}/stderr.txt &
echo $! >{FOLDER}/run/pid; wait $!; code=$?; rm {FOLDER}/run/pid
cat {logs}/stderr.txt {logs}/summary.json; exit $code
"""
        try:
            await self.exec_as_agent(environment, command, env={**self.model_connection.env, **home})
        finally:
            # At its timeout Harbor only stops waiting, and the agent would work on beside the verifier.
            await environment.exec(STOP, timeout_sec=30)
            export = f"{BINARY} threads show --format atif >{logs}/trajectory.json || rm -f {logs}/trajectory.json"
            await environment.exec(export, env=home, timeout_sec=120)

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        path = Path(self.logs_dir, "trajectory.json")
        # There is none if windlass failed before its first turn.
        if path.exists() and (totals := Trajectory.model_validate_json(path.read_bytes()).final_metrics):
            context.n_input_tokens = totals.total_prompt_tokens
            context.n_cache_tokens = totals.total_cached_tokens
            context.n_output_tokens = totals.total_completion_tokens
            context.cost_usd = totals.total_cost_usd

    async def _upload(self, environment: BaseEnvironment, name: str, text: str) -> None:
        await self._upload_config_text(environment, content=text, remote_path=f"{FOLDER}/run/{name}", filename=name)

    def _settings(self) -> dict[str, Any]:
        connection = self.model_connection
        url, wire = connection.execution_base_url, connection.model_api_format and WIRES[connection.model_api_format]
        if not (connection.model_id and url and wire):
            raise ValueError("windlass needs a model and its address. Give --model PROVIDER/NAME, or --base-url too")
        if wire == "messages":
            # Anthropic's own tools, and so Harbor, leave the version out.
            url = url.rstrip("/").removesuffix("/v1") + "/v1"
        provider = {"base_url": url, "wire_api": wire, "env_key": KEY_VARIABLE if connection.api_key else None}
        # `toml` leaves out what is None.
        return {
            "inherit_codex": False,
            "model": connection.model_id,
            "model_reasoning_effort": self.options.reasoning_effort,
            "model_provider": "harbor",
            "model_providers": {"harbor": provider},
            "mcp_servers": {
                it.name: {"command": it.command, "args": it.args} if it.transport == "stdio" else {"url": it.url}
                for it in self.mcp_servers
            },
        }
