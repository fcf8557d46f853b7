"""Checkpoints of a run in progress, with Orbax."""

from pathlib import Path

import orbax.checkpoint as ocp

from nucjax.ensemble.calling import PyTree
from nucjax.errors import InputError


class Checkpoints:
    """The latest state of the run that `fingerprint` identifies, as NumPy arrays on the host."""

    def __init__(self, folder: str | Path, fingerprint: str) -> None:
        self._folder, self._fingerprint = Path(folder).resolve(), fingerprint
        # Each save is a new step, so the last one goes only when its successor is whole.
        options = ocp.CheckpointManagerOptions(max_to_keep=1, cleanup_tmp_directories=True)
        self._manager = ocp.CheckpointManager(self._folder, options=options)

    def resume(self, fresh: PyTree) -> tuple[int, PyTree]:
        """Return the saved step and state, or 0 and `fresh`."""
        step = self._manager.latest_step()
        if step is None:
            return 0, fresh
        saved = self._manager.restore(step, args=ocp.args.Composite(run=ocp.args.JsonRestore()))
        if saved["run"] != {"fingerprint": self._fingerprint}:
            raise InputError(
                f"{self._folder} holds a run with other settings, data or JAX version. Repeat that "
                "run's settings to resume it, or delete the folder to start afresh."
            )
        arguments = ocp.args.Composite(state=ocp.args.StandardRestore(fresh))
        return step, self._manager.restore(step, args=arguments)["state"]

    def save(self, step: int, state: PyTree) -> None:
        """Write a copy of `state` in the background, since a save can take half a GPU's epoch."""
        run = ocp.args.JsonSave({"fingerprint": self._fingerprint})
        self._manager.save(
            step, args=ocp.args.Composite(state=ocp.args.StandardSave(state), run=run)
        )

    def close(self) -> None:
        """Wait for the last save."""
        self._manager.close()
