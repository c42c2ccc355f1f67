"""The result of comprehension and production."""

from dataclasses import dataclass

from staged.core.meanings import Meaning
from staged.syntax.notation import format_meaning


@dataclass(frozen=True, slots=True, repr=False)
class Interpretation:
    """A meaning for a string, and a derivation of it. Printing one shows the derivation."""

    string: str
    meaning: Meaning
    rule: str | None = None
    """The rule or frame that joined the parts; None for a lexical item."""
    parts: tuple[Interpretation, ...] = ()

    @property
    def formulaic(self) -> bool:
        """In the paper's sense: derived by a rule, the reverse of the usual sense."""
        return self.rule is not None

    def __repr__(self) -> str:
        source = f"formulaic (by rule) {self.rule}" if self.formulaic else "non-formulaic (lexical item)"
        lines = [f'"{self.string}" = {format_meaning(self.meaning)}  {source}']
        lines += [f"  {line}" for part in self.parts for line in repr(part).splitlines()]
        return "\n".join(lines)
