"""Small random training sets, with repeated syllables, repeated pairs and objects that share values."""

from hypothesis import strategies as st

from staged import make_pair
from staged.syntax.substitution import LEVELS

strings = st.lists(st.sampled_from(["a", "b", "ab", "c"]), min_size=1, max_size=6).map(" ".join)
events = st.sets(st.tuples(st.sampled_from("pqrst"), st.integers(0, 2)), min_size=1, max_size=5)
training_sets = st.lists(st.builds(make_pair, events, strings), min_size=1, max_size=8)
levels = st.sampled_from(list(LEVELS))


def _describe_tuples(tuples):
    return make_pair(tuples, " ".join(value for value, _ in tuples))


_sentences = st.lists(st.tuples(st.sampled_from("abcd"), st.integers(1, 2)), min_size=1, max_size=3).map(
    _describe_tuples
)
compositional_sets = st.lists(_sentences, min_size=6, max_size=14)
"""Each value is its own word, so that there are many rules, recursive ones among them."""
