"""A draw: the state of the collapsed model."""

from typing import NamedTuple

import numpy as np

ROOT = 0  # the root's category; slot categories count from 1
EMPTY = -1


class Draw(NamedTuple):
    """The trees of all training tokens, with the category weights and the hyperparameters.

    The first three arrays have an entry for each word of the corpus (see `Problem.starts`). A token's nodes fill its
    entries in preorder, and since every sign has a word, they always fit. In the anchored family `opens` is int16,
    as `ubpcfg.model.anchored` describes, and `beta` and `concentrations` have no meaning.
    """

    sign: np.ndarray  # int32, or EMPTY
    category: np.ndarray  # int16
    opens: np.ndarray  # int8: at how many levels of a Pitman-Yor prior this use is counted as opening a table
    beta: np.ndarray  # by category; 0 for the root. A fixed number of categories are numbered in stick order.
    hyperparameters: np.ndarray  # in the order of `Settings.hyperparameters`
    concentrations: np.ndarray  # by category, the root included: α, which takes the role of the first hyperparameter
    log_base: np.ndarray = np.zeros(0, np.float32)  # by sign: log P0 if a sign prior has latent sites; otherwise empty
