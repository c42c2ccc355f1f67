"""A sample's abstract PCFGs. Their scores are cached in a file, so that they too are fitted only once."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ubpcfg.baselines.abstract import choose_abstract
from ubpcfg.comparison.entries import describe_abstract, judge_abstract
from ubpcfg.corpus import Corpus
from ubpcfg.corpus.records import compute_fingerprint
from ubpcfg.diagnostics.display import convert_to_records
from ubpcfg.storage.atomic_writes import write_atomically
from ubpcfg.storage.verdict import Verdict

_CACHE_FORMAT = 2  # part of the cache key, so that a file of another layout is never read
_KEY_LENGTH = 12  # hexadecimal digits in the file's name
_FLOAT_COLUMNS = dict.fromkeys(["mean", "sd", "r_hat", "ess_bulk", "ess_tail", "mcse"], float)


class AbstractScores(NamedTuple):
    log_prob: np.ndarray  # by chain, draw and utterance; given two or more words, unless chosen for single draws
    description: str
    diagnostics: pd.DataFrame

    @property
    def verdict(self) -> Verdict:
        return judge_abstract(self.diagnostics)


def load_or_fit_abstract(
    name: str, train: Corpus, test: Corpus, effort: str, by_draw: bool, seed: int, directory: Path
) -> AbstractScores:
    """Score the best abstract PCFG either for single draws, as in Figure 5, or for predictive probability."""
    key = compute_fingerprint(
        map(str, [_CACHE_FORMAT, train.digest, test.digest, effort, by_draw, seed, version("ubpcfg")])
    )
    path = directory / f"{name}.abstract-{key[:_KEY_LENGTH]}.json"
    try:
        cached = json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError, ValueError:  # the latter if it is damaged, as by an unfinished copy
        cached = _fit_and_score(train, test, effort, by_draw, seed)
        with write_atomically(path, overwrite=True) as temporary_path:
            temporary_path.write_text(json.dumps(cached), encoding="utf-8")
    log_prob = np.array(cached["log_prob"], float)
    log_prob[np.isnan(log_prob)] = -np.inf
    diagnostics = pd.DataFrame(cached["diagnostics"]).astype(_FLOAT_COLUMNS).set_index("quantity")
    return AbstractScores(log_prob, cached["description"], diagnostics)


def _fit_and_score(train: Corpus, test: Corpus, effort: str, by_draw: bool, seed: int) -> dict[str, Any]:
    model = choose_abstract(train.sentences, effort, by_draw=by_draw, seed=seed)
    log_prob = model.log_prob(test.sentences, given_two_or_more=not by_draw)
    return {
        "description": describe_abstract(model),
        "diagnostics": convert_to_records(model.diagnose(test.sentences).reset_index()),
        "log_prob": np.ma.masked_invalid(log_prob).tolist(),  # None without a parse
    }
