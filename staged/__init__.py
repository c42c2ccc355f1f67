"""The staged model of Jack, Reed and Waller, "From Syllables to Syntax".

As in that paper, "formulaic" means derived by a rule, the reverse of the usual sense.

The modules that need pandas, NLTK or Matplotlib are imported by name: `from staged import charts, experiments, plots`.
"""

from staged.core.pairs import Pair, make_pair
from staged.errors import InputError
from staged.evaluation.forced_choice import Memory, simulate_forced_choice
from staged.evaluation.lexicon import compute_learning_curve, evaluate_lexicon
from staged.io.files import load, read_gold, read_language, read_pairs, save, write_pairs
from staged.learning.grammar import Grammar
from staged.learning.learner import Learner
from staged.scenes import training_set
from staged.syntax.interpretation import Interpretation
from staged.world.caregiver import simulate_caregiver_speech
from staged.world.language import Language

__all__ = [
    "Grammar",
    "InputError",
    "Interpretation",
    "Language",
    "Learner",
    "Memory",
    "Pair",
    "compute_learning_curve",
    "evaluate_lexicon",
    "load",
    "make_pair",
    "read_gold",
    "read_language",
    "read_pairs",
    "save",
    "simulate_caregiver_speech",
    "simulate_forced_choice",
    "training_set",
    "write_pairs",
]
