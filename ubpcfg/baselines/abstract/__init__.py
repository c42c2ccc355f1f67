"""The fully abstract PCFG: every nonterminal, the root included, rewrites as one word or as two nonterminals."""

from ubpcfg.baselines.abstract.fit import AbstractPCFG, fit_abstract
from ubpcfg.baselines.abstract.model_selection import SEARCH_PLANS, choose_abstract
from ubpcfg.baselines.abstract.settings import AbstractSettings

__all__ = ["SEARCH_PLANS", "AbstractPCFG", "AbstractSettings", "choose_abstract", "fit_abstract"]
