"""What the running pipeline has taken up of the config, and having it take up the rest."""

from typing import Any

from edge.config import ConfigError
from edge.console.runner import Runner
from edge.console.workspace import LoadedConfig, Workspace
from edge.pipeline.control import NotRunning, request_reload
from edge.pipeline.in_use import RELOADED, Digests, changed_keys, digests_of, read_in_use
from edge.pipeline.state_dir import is_locked

SOURCE_KEYS = {"sources", "stations"}


class PipelineLink:
    """Serves a pipeline that this console runs and one that was started elsewhere alike."""

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace, self._runner = workspace, runner
        self._state_dir = workspace.config.state_dir
        self._digested: tuple[LoadedConfig, Digests] | None = None

    def describe(self) -> dict[str, Any]:
        """Gives the `state`, and the keys of the file that wait for a reload or for a restart."""
        loaded, runner = self._workspace.loaded, self._runner.describe() or {}
        if not is_locked(self._state_dir):  # or else it stays there, whatever the file says now
            self._state_dir = loaded.config.state_dir
        is_running, waiting = is_locked(self._state_dir), []
        if is_running and (in_use := read_in_use(self._state_dir)):
            waiting = changed_keys(in_use, self._digests(loaded))
            state = "behind" if waiting else "live"
        elif runner.get("state") == "running":
            state = "starting"
        else:
            state = "unknown" if is_running else "failed" if "log" in runner else "not_running"
        return {
            "state": state,
            "reload": [key for key in waiting if key in RELOADED],
            "restart": [key for key in waiting if key not in RELOADED],
            "can_restart": self._runner.is_running,
            "log": runner.get("log", []) if state == "failed" else [],
        }

    def apply(self) -> dict[str, Any]:
        """Reloads, and restarts if that is needed and allowed. Raises InputError at a refusal."""
        runner = self._runner
        try:
            if not (waiting := self._reload()):
                return {"pipeline": "reloaded"}
            if not runner.is_running:
                return {"pipeline": "needs_restart", "keys": waiting}
        except NotRunning:
            if not runner.allowed or runner.describe() == {"state": "stopped"}:
                return {"pipeline": "not_running"}
        runner.restart()
        return {"pipeline": "restarted"}

    def _digests(self, loaded: LoadedConfig) -> Digests:
        """They are made once for each version of the file, since a page asks again and again."""
        if not (digested := self._digested) or digested[0] is not loaded:
            self._digested = digested = loaded, digests_of(loaded.config, loaded.sha256)
        return digested[1]

    def _reload(self) -> list[str]:
        """Returns the keys that only a restart takes up."""
        try:
            return request_reload(self._workspace.path)
        except (ConfigError, NotRunning) as error:
            # It checks the entries against the sources that it has, and knows no new state_dir.
            waiting = self.describe()
            causes = SOURCE_KEYS if isinstance(error, ConfigError) else {"state_dir"}
            if causes.isdisjoint(waiting["restart"]):
                raise
            return [*waiting["restart"], *waiting["reload"]]
