"""Simulated transcripts of a child whose grammar is known, for demos, notebooks and tests. No real speech is in them.

    from ubpcfg import simulated

    corpus = simulated.corpus()                     # 2;0 to 2;11, one transcript a month, with parts of speech
    other = simulated.corpus(seed=1, age="2;0-2;3", per_month=2, utterances=100)
    simulated.write_chat(corpus, "Simulated")       # a directory that `ubpcfg.read` and the commands take
    simulated.true_grammar("2;6")                   # a data frame: category, sign, slots, probability, onset
    simulated.true_uses()                           # how often each sign was used to make `corpus()`

The grammar grows with age: each sign has an onset, and schemas take a growing share of the utterances. Another seed
gives other speech from the same grammar, and can stand for another child. Tags include `noun` and `propn`.

`ubpcfg.fit(corpus)` recovers the grammar.
"""

from ubpcfg.simulated.language import true_grammar
from ubpcfg.simulated.speech import corpus, true_uses, write_chat

__all__ = ["corpus", "true_grammar", "true_uses", "write_chat"]
