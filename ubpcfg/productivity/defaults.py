"""Default values, in a module that the command line can import without any heavy library."""

WORDS = 8000
"""Training words. A few weeks of dense recording, or some months of weekly recording, supply so many."""

MIN_WORDS = 200
"""Below this, few test utterances have only known words."""

SPLITS = 4
"""The time grows with the splits, but they do not reduce the variance that is due to the sampling of the speech."""

MATCH_CRITERIA = ("words", "lengths", "vocabulary")
MATCH = ("words", "lengths")

MODEL_DRAWS = 2000
"""Of each chain of Meylan et al.'s model. Four such chains usually reach R-hat 1.01 and a bulk ESS of 400."""

MIN_FRAME_USES = 10
"""With fewer, a frame's share of echoes or of shared fillers says little."""

ECHO_WINDOW = 5
"""Turns. Imitations in the Manchester corpus are coded within so many."""

CHILD_WORDS = 20_000
INPUT_WORDS = 40_000
"""The most words that the models of child and input learn from, which keeps a comparison to about a minute."""
