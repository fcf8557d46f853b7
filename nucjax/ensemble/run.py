"""A run in progress: how far each member is, and the decision to keep or retrain it."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nucjax.ensemble.fits import Fit
from nucjax.ensemble.programs import Leaves, Programs
from nucjax.ensemble.trees import put, take
from nucjax.errors import InputError
from nucjax.memory import check_fits

MOST_RETRAININGS = 3


class Run(NamedTuple):
    """All that a checkpoint holds, with a leading member axis. The arrays change in place.

    Attributes:
        failures: The attempts that a member has failed.
        done: The epochs of its present attempt.
    """

    state: Leaves
    history: np.ndarray
    validation_loss: np.ndarray
    failures: np.ndarray
    done: np.ndarray

    @classmethod
    def fresh(cls, programs: Programs, members: int, epochs: int, copies: int) -> "Run":
        """`copies` is how often the run stands in memory at its peak."""
        each = programs.bytes + 8 * float(epochs)
        job = f"Training {members:,} members for {epochs:,} epochs"
        check_fits(copies * each * members, job, "Train fewer members at a time.")
        state = [np.zeros((members, *leaf.shape), leaf.dtype) for leaf in programs.leaves]
        counts = np.zeros((2, members), int)
        return cls(state, np.zeros((members, epochs)), np.zeros(members), *counts)

    def take_over(self, fit: Fit, programs: Programs) -> None:
        (members, epochs), (kept, done) = self.history.shape, fit.history.shape
        if kept + len(fit.discarded) != members or epochs <= done:
            raise InputError(
                f"The fit to resume has had {done} epochs, with {kept + len(fit.discarded)} "
                "members. Give as many members, and as epochs the new, larger total."
            )
        state = programs.resumed(fit)
        self.failures[fit.discarded] = MOST_RETRAININGS + 1
        members_so_far = (state, fit.history, fit.validation_loss, fit.retrainings, done)
        put(self._to(done), fit.kept, members_so_far)

    def go_on_from(self, saved: "Run", folder: Path) -> None:
        """Take over a checkpoint's run, which may have been meant for fewer epochs."""
        if (had := saved.history.shape[1]) > self.history.shape[1]:
            raise InputError(
                f"{folder} holds a run with other settings: {had} epochs. Ask for as many or "
                "more, or delete the folder to start afresh."
            )
        put(self._to(had), slice(None), saved)

    def advance(
        self,
        programs: Programs,
        params: Leaves | None,
        threshold: float | None,
        progress: Callable[[int, int], None] | None,
        save: Callable[[], None] = lambda: None,
    ) -> None:
        """Take each member to the last epoch of an attempt that it passes, or of its last one."""
        epochs, done, total = self.history.shape[1], 0, 0

        def report(epochs: int, members: int) -> None:
            nonlocal done
            done += epochs * members
            if progress:
                progress(done, total)

        def counted() -> tuple[int, int]:
            attempts = np.minimum(self.failures, MOST_RETRAININGS) + 1
            return int(np.sum(self.failures * epochs + self.done)), int(attempts.sum()) * epochs

        done, total = counted()
        if done:
            report(0, 0)
        while (waiting := (self.done < epochs) & (self.failures <= MOST_RETRAININGS)).any():
            start = int(self.done[waiting].max())
            chosen = np.flatnonzero(waiting & (self.done == start))
            numbers = range(start, min(start + programs.epochs_at_once, epochs))
            done, total = counted()
            self._train(programs, params, chosen, numbers, partial(report, len(numbers)))
            if numbers.stop == epochs:
                self._judge(programs, chosen, threshold)
            save()

    def fit(self, programs: Programs) -> Fit:
        kept = self.failures <= MOST_RETRAININGS
        if not kept.all():
            message = (
                f"{np.sum(~kept)} of {len(kept)} members diverged or missed the validation "
                f"threshold in {MOST_RETRAININGS + 1} attempts"
            )
            if not kept.any():
                raise InputError(f"{message}. Check the data, the learning rate and the threshold.")
            warnings.warn(f"{message}, and are left out.", RuntimeWarning, stacklevel=3)
        state, history, losses, retrainings, _ = self if kept.all() else take(self, kept)
        params = programs.params(state)
        return Fit(
            params, history, losses, retrainings, np.flatnonzero(~kept), programs.named(state)
        )

    def _train(
        self,
        programs: Programs,
        params: Leaves | None,
        chosen: np.ndarray,
        numbers: range,
        report: Callable[[int], None],
    ) -> None:
        attempts, places = (chosen, self.failures[chosen]), self._places(chosen)
        state = take(self.state, places)
        if not numbers.start:
            programs.start_compiling(attempts, state, params)
            state = programs.init(attempts, params)
        state, history = programs.epochs(attempts, state, numbers, report)
        put(self.state, places, state)
        self.history[places, numbers.start : numbers.stop] = history
        self.done[places] = numbers.stop

    def _judge(self, programs: Programs, chosen: np.ndarray, threshold: float | None) -> None:
        places = self._places(chosen)
        state = take(self.state, places)
        last = self.history[places, -1]
        losses = programs.validation_loss(chosen, state, last)
        passed = np.isfinite(losses) & ~programs.have_diverged(state, last)
        if threshold is not None:
            passed &= losses <= threshold
        self.validation_loss[places] = losses
        self.failures[chosen[~passed]] += 1
        self.done[chosen[~passed]] = 0

    def _places(self, chosen: np.ndarray) -> np.ndarray | slice:
        return slice(None) if len(chosen) == len(self.done) else chosen  # a slice copies nothing

    def _to(self, epochs: int) -> "Run":
        return self._replace(history=self.history[:, :epochs])
