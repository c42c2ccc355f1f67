"""Fill Numba's disk cache with the code that most tests use."""

import ubpcfg
from ubpcfg.baselines.abstract import AbstractSettings, fit_abstract

SENTENCES = [("a", "b"), ("a", "c"), ("b",), ("a", "b", "c")]

for variant in ("paper", "best"):
    run = ubpcfg.fit(SENTENCES, ["a c b"], variant=variant, chains=1, warmup=2, draws=2, jobs=1, progress=False)
    run.slots()
fit_abstract(SENTENCES, AbstractSettings(2), chains=1, warmup=2, draws=2).predictive_log_prob(SENTENCES)
