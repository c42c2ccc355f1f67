"""Tables about one run, for its own page and for a study."""

import pandas as pd

from ubpcfg.evaluation.measures import Evaluation
from ubpcfg.run import Run

_POOLED_INSERTS = 5  # parses with so many insert operations or more are counted together


def compute_outcome_shares(evaluation: Evaluation) -> dict[str, float]:
    """The shares of the test utterances by insert operations in their best parse, or by why they have none."""
    shares = [share.mean for share in evaluation.insert_shares] + [0.0] * _POOLED_INSERTS
    return {f"{n} insert{'' if n == 1 else 's'}": shares[n] for n in range(_POOLED_INSERTS)} | {
        f"{_POOLED_INSERTS} or more": sum(shares[_POOLED_INSERTS:]),
        "no parse: new combination": evaluation.new_combinations.mean,
        "no parse: unknown word": evaluation.unknown_words.mean,
    }


def tabulate_likeliest_signs(run: Run, sign_count: int = 6) -> pd.DataFrame:
    """For each category of the first chain's last draw: how many signs it has, and the likeliest of both kinds."""
    rows = []
    for category, rules in run.grammar(support="rules").rules().groupby("category", sort=False):
        is_schema = rules["slots"] > 0
        concrete = ", ".join(rules["sign"][~is_schema].head(sign_count))
        schemas = ", ".join(rules["sign"][is_schema].head(sign_count))
        rows.append((category, len(rules), concrete, schemas))
    return pd.DataFrame(rows, columns=["category", "signs", "concrete", "schemas"])
