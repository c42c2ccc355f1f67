"""The robust Lexical Analysis Unit: an extension, not in the paper, for noisy and natural speech.

corpus        indexes the repeated strings and the values of the training pairs
evidence      the likelihood of where a string occurs, if it is tied to a value
segmentation  selects the strings that can be words
cues          what a word's neighbours and form say about whether it is a name
posterior     the probability that each word names each value, with competition between words
unit          lexical items for the Syntactic Analysis Unit

Crowded scenes, and repetitions within an episode, count as less evidence. A string with the same neighbour in 75% of
its uses is a fragment. A name whose probability is above 0.5 is a lexical item, and so are two adjacent words that
recur with the values of both. No word list is built in, and words are never compared with the labels of objects.
"""
