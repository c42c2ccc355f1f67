"""The schedule of a run's chains: warm-up, segments, convergence checks, and the draws that are kept."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

MAX_CHAINS = 256

SEGMENT_DRAWS = 100
"""The most draws that a worker holds uncompressed."""


def choose_segment_sweeps(word_count: int) -> int:
    """Return the sweeps between two chances to write a checkpoint: a few seconds' worth."""
    return max(5, min(2000, int(1.5e11 / word_count**2)))


def count_segment_draws(thin: int, segment_sweeps: int, segment_draws: int) -> int:
    """Return the number of draws in a full segment, given the limits on its sweeps and its draws."""
    return max(1, min(segment_sweeps // thin, segment_draws))


class Segment(NamedTuple):
    """Sweeps that a chain makes in one task.

    A chain is rebuilt from its state at the start of every segment, in every run. So it makes no difference to the
    draws whether the state went to another process, another machine or a file in between.
    """

    start: int  # the number of earlier sweeps, warm-up included
    sweeps: int
    thin: int  # 0 during warm-up, when no draw is recorded
    truncated: bool = False  # by the end of a run of fixed length; a longer run would repeat the segment in full


class SamplingSchedule(BaseModel):
    """A run of fixed length has `draws`. An open-ended run has `max_sweeps`, and stops when it has converged.

    A length is a number of sweeps of one chain after the warm-up. An open-ended run records `grid` draws, `thin` sweeps
    apart, and then doubles its thinning whenever its length has doubled. It can stop at `stops_per_doubling` evenly
    spaced lengths in each doubling. Segments end at all of those, so the draws do not depend on which are checked.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    chains: int = Field(ge=1, le=MAX_CHAINS)
    seed: int = Field(ge=0, lt=2**63)
    warmup: int = Field(ge=0)
    thin: int = Field(ge=1)
    draws: int | None = Field(ge=1)
    max_sweeps: int | None = Field(ge=1)
    max_r_hat: float = Field(gt=1)
    min_ess: float = Field(ge=0)
    grid: int  # even, so that half of the draws survive a doubling
    dropped: int  # the first `dropped / grid` of an open-ended run's length counts as further warm-up
    stops_per_doubling: int
    segment_sweeps: int
    segment_draws: int

    @property
    def min_length(self) -> int:
        """The first length at which the run can stop."""
        return (self.draws or self.grid) * self.thin

    @property
    def max_length(self) -> int:
        """The last length at which the run can stop."""
        length = self.min_length
        while self.max_sweeps and self.find_next_stop(length) <= self.max_sweeps:
            length = self.find_next_stop(length)
        return length

    def find_next_stop(self, length: int) -> int:
        """Return the first length above `length` at which the run can stop."""
        if self.draws or length < self.min_length:
            return self.min_length
        thin = self.compute_thinning(length)
        doubling_end = thin * self.grid
        spacing = thin * max(1, self.grid // (2 * self.stops_per_doubling))
        return doubling_end - (doubling_end - length - 1) // spacing * spacing

    def compute_thinning(self, length: int) -> int:
        """Return the number of sweeps between the draws that are recorded after `length`."""
        doublings = 0 if self.draws else (length // self.min_length).bit_length()
        return self.thin << doublings

    def plan_segment(self, start: int) -> Segment:
        """Return the segment that follows `start` sweeps, warm-up included."""
        length = start - self.warmup
        if length < 0:
            return Segment(start, min(self.segment_sweeps, -length), thin=0)
        thin = self.compute_thinning(length)
        full_sweeps = thin * count_segment_draws(thin, self.segment_sweeps, self.segment_draws)
        sweeps = min(full_sweeps, self.find_next_stop(length) - length)
        return Segment(start, sweeps, thin, truncated=bool(self.draws) and sweeps < full_sweeps)

    def mask_kept_draws(self, draw_sweeps: np.ndarray) -> np.ndarray:
        """Return which of the draws made at the lengths `draw_sweeps` are kept once the last of them has been made."""
        length = int(draw_sweeps.max())
        dropped_sweeps = 0 if self.draws else length * self.dropped // self.grid
        return (draw_sweeps % self.compute_thinning(length - 1) == 0) & (draw_sweeps > dropped_sweeps)
