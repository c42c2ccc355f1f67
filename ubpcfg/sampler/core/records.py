"""The record types that compiled code works on."""

from ubpcfg._numba.records import define_record
from ubpcfg.model.settings import MAX_SLOTS

NODE = define_record(sign="i4", category="i2", slot_count="i1", opens="i1", parent="i4", children=("i4", (MAX_SLOTS,)))
"""A use of a sign in a tree. `opens` is as in `Draw`; `parent` and `children` are node indices."""

SIGN = define_record(
    scaled_base="f8", scale="f8", slot_count="i2", is_biased="?", use_count="i4", first_dishes=("i4", (2,))
)
"""A candidate sign.

Every probability of the sign is multiplied by `scale`, a constant for each of its words, which keeps long utterances in
floating-point range and cancels between trees of the same words. `scaled_base` is P0 times `scale`, and `is_biased` is
true while a block move has changed both. In the paper's family, `first_dishes` has the heads of the sign's two linked
lists of dishes: at the root, and in slots.
"""

RESTAURANT = define_record(customer_count="i4", table_count="i4", concentration="f8", discount="f8")
"""The totals N and T and the parameters θ and d of one Chinese restaurant process."""
