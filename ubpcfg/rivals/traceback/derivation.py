"""A derivation, its cost and its text."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ubpcfg.rivals.traceback.units import Unit

# A cost is one integer that orders derivations by three sums: fewer operations, then more squared words per unit, then
# more log frequency of the units. Each weight exceeds the range of the next sum in an utterance of `MAX_WORDS` words.
OPERATION_COST = 1 << 40
_SIZE_WEIGHT = 1 << 24
_LOG_FREQUENCY_WEIGHT = 1 << 12


def compute_unit_cost(word_count: int, utterance_count: int) -> int:
    """Return a unit's part of a derivation's cost, without that of the operations."""
    return -_SIZE_WEIGHT * word_count**2 - round(_LOG_FREQUENCY_WEIGHT * math.log(utterance_count))


class Step(NamedTuple):
    """One unit of a derivation, and the operation that brings it in: "START", "SUBSTITUTE" or "ADD"."""

    operation: str
    unit: Unit
    depth: int  # the number of frames around it


class Derivation(NamedTuple):
    """A unit, with a derivation for each of its slots and the units added before and after it.

    As text, a filler is in brackets and an added unit is joined by a plus: `want [more [juice]] + mummy`.
    """

    cost: int
    unit: Unit
    fillers: tuple[Derivation, ...] = ()
    added_before: tuple[Unit, ...] = ()
    added_after: tuple[Unit, ...] = ()

    def __str__(self) -> str:
        host = self.unit.format_with([f"[{filler}]" for filler in self.fillers])
        return " + ".join([*map(str, self.added_before), host, *map(str, self.added_after)])

    @property
    def steps(self) -> list[Step]:
        """The outermost unit, then its fillers from left to right and depth first, then the added units."""
        additions = [Step("ADD", unit, 0) for unit in self.added_before + self.added_after]
        return [*self._iterate_steps("START", 0), *additions]

    @property
    def operation_count(self) -> int:
        """The number of SUBSTITUTE and ADD operations."""
        return len(self.steps) - 1

    def explain(self) -> str:
        """Return one line a step, with the unit's frequency and the earlier utterances that most often attest it."""
        steps = self.steps
        labels = ["  " * step.depth + str(step.unit) for step in steps]
        width = max(map(len, labels))
        lines = []
        for (operation, unit, _), label in zip(steps, labels, strict=True):
            examples = ", ".join(f'"{" ".join(words)}"' for words in unit.precedents)
            lines.append(f"{operation:<10}  {label:<{width}}  in {unit.utterance_count:,}: {examples}")
        return "\n".join(lines)

    def _iterate_steps(self, operation: str, depth: int) -> Iterator[Step]:
        yield Step(operation, self.unit, depth)
        for filler in self.fillers:
            yield from filler._iterate_steps("SUBSTITUTE", depth + 1)
