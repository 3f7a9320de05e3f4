"""A Harbor environment that needs no container engine: a folder as the root, with this machine's programs in it."""

import asyncio
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import override

from harbor.environments.base import BaseEnvironment, ExecResult


class StandIn(BaseEnvironment):
    @staticmethod
    @override
    def type() -> str:
        return "stand-in"

    @override
    def _validate_definition(self) -> None:
        """There is no image to build."""

    def _outside(self, path: str) -> Path:
        return Path("container", path.lstrip("/")).absolute()

    @override
    async def start(self, force_build: bool) -> None:
        for folder in ("app", "root", "tmp", "logs/agent", "logs/verifier", "logs/artifacts"):
            self._outside(folder).mkdir(parents=True, exist_ok=True)

    @override
    async def stop(self, delete: bool) -> None:
        """The test looks at the folder, and removes it."""

    @override
    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copyfile(source_path, self._outside(target_path))

    @override
    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._outside(target_dir), dirs_exist_ok=True)

    @override
    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copyfile(self._outside(source_path), target_path)

    @override
    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._outside(source_dir), target_dir, dirs_exist_ok=True)

    @override
    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        """Like `docker exec`, it leaves the command running when it is cancelled."""
        line = ["bwrap", "--bind", str(self._outside("/")), "/", "--dev", "/dev", "--bind", "/proc", "/proc"]
        for folder in ("/usr", "/etc", "/bin", "/lib", "/lib64"):
            line += ["--ro-bind-try", folder, folder]
        line += ["--chdir", cwd or "/app", "bash", "-c", command]
        variables = {"PATH": "/usr/bin:/bin", "HOME": "/root", **(self._merge_env(env) or {})}
        with tempfile.TemporaryFile("w+") as log:
            ended = await asyncio.to_thread(
                subprocess.run,
                line,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=timeout_sec,
            )
            log.seek(0)
            return ExecResult(stdout=log.read(), return_code=ended.returncode)
