"""The learner: chunks from backward transitional probabilities, and production by ordering them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, permutations

from ubpcfg.corpus.records import Sentence

Chunk = tuple[str, ...]

_START: Chunk = ()  # the marker before each utterance
_MIN_JOIN_COUNT = 2  # a pair that was joined this often stays joined, whatever its probability
_ROUNDING_TOLERANCE = 1e-9  # of the running sum, so that a probability equal to the mean is not taken to be below it


class ChunkLearner:
    """The Chunk-Based Learner. It has no parameters, and learns from each utterance once.

    Parameters
    ----------
    sentences : iterable of tuples of str
        Utterances to learn from, in order.

    Attributes
    ----------
    chunk_counts : collections.Counter
        The inventory: how often each chunk, a tuple of one or more words, was formed.
    """

    def __init__(self, sentences: Iterable[Sentence] = ()) -> None:
        self.chunk_counts = Counter[Chunk]()
        self._chunk_pair_counts = Counter[tuple[Chunk, Chunk]]()
        self._chunks_by_first_pair = defaultdict[Chunk, list[Chunk]](list)
        self._word_counts = Counter[str]()
        self._pair_counts = Counter[Chunk]()
        self._join_counts = Counter[Chunk]()
        self._latest_probabilities: dict[Chunk, float] = {}
        self._probability_sum = 0.0
        for sentence in sentences:
            self.learn(sentence)

    def learn(self, sentence: Sentence) -> list[Chunk]:
        """Learn from one utterance, word by word.

        Parameters
        ----------
        sentence : tuple of str
            One or more words.

        Returns
        -------
        list of tuples of str
            The chunks that the utterance was divided into: its shallow parse.
        """
        self._word_counts[sentence[0]] += 1
        boundaries = [index for index, pair in enumerate(pairwise(sentence), 1) if not self._learn_pair(pair)]
        chunks = [sentence[start:stop] for start, stop in pairwise([0, *boundaries, len(sentence)])]
        for previous, chunk in pairwise([_START, *chunks]):
            self._count_chunk(chunk)
            self._chunk_pair_counts[previous, chunk] += 1
        return chunks

    def segment(self, sentence: Sentence) -> list[Chunk]:
        """Divide an utterance into the longest known chunks from the left, or else single words, without learning.

        Parameters
        ----------
        sentence : tuple of str
            The words.

        Returns
        -------
        list of tuples of str
            The chunks, in order.
        """
        chunks = []
        while sentence:
            length = len(sentence) if sentence[:2] in self._chunks_by_first_pair else 1
            while length > 1 and sentence[:length] not in self.chunk_counts:
                length -= 1
            chunks.append(sentence[:length])
            sentence = sentence[length:]
        return chunks

    def compute_production_probability(self, sentence: Sentence) -> float:
        """Score the learner's own task: to put the chunks of `segment` back in order.

        The chunks are cut from the true order, so an utterance that is one known chunk scores 1.

        Parameters
        ----------
        sentence : tuple of str
            The utterance to produce.

        Returns
        -------
        float
            The probability of producing exactly `sentence`, over the random choices between tied chunks.
        """
        return self._compute_match_probability(self.segment(sentence), sentence)

    def compute_order_probability(self, sentence: Sentence) -> float:
        """Score the common word-order task, in which the learner is given only the unordered words.

        It groups them into known chunks, the longest and then the most frequent first, and orders those.

        Parameters
        ----------
        sentence : tuple of str
            The utterance to produce.

        Returns
        -------
        float
            The probability of producing exactly `sentence`. It sums to 1 over the distinct orders of the words.
        """
        return self._compute_match_probability(self._group_words(Counter(sentence)), sentence)

    def _learn_pair(self, pair: tuple[str, str]) -> bool:
        """Count the second word and the pair, and return whether the words are joined."""
        word_count = self._word_counts[pair[1]] = self._word_counts.get(pair[1], 0) + 1
        pair_count = self._pair_counts[pair] = self._pair_counts.get(pair, 0) + 1
        probability = pair_count / word_count
        if word_count > 1:
            self._probability_sum += probability - self._latest_probabilities.get(pair, 0.0)
            self._latest_probabilities[pair] = probability
        if probability * len(self._latest_probabilities) >= self._probability_sum - _ROUNDING_TOLERANCE:
            self._join_counts[pair] += 1
            return True
        return self._join_counts.get(pair, 0) >= _MIN_JOIN_COUNT

    def _count_chunk(self, chunk: Chunk) -> None:
        if len(chunk) > 1 and chunk not in self.chunk_counts:
            self._chunks_by_first_pair[chunk[:2]].append(chunk)
        self.chunk_counts[chunk] += 1

    def _group_words(self, words: Counter[str]) -> list[Chunk]:
        """Partition a multiset of words into known chunks and single words, whatever order it was built in."""
        pairs = set(permutations(words.elements(), 2))
        known = (chunk for pair in pairs for chunk in self._chunks_by_first_pair.get(pair, ()))
        candidates = [chunk for chunk in known if all(word in words for word in chunk)]
        chunks = []
        for chunk in sorted(candidates, key=lambda each: (-len(each), -self.chunk_counts[each], each)):
            while (required := Counter(chunk)) <= words:
                chunks.append(chunk)
                words = words - required
        return chunks + [(word,) for word in words.elements()]

    def _compute_match_probability(self, chunks: Sequence[Chunk], sentence: Sentence) -> float:
        """Return the probability that greedy production from `chunks` gives `sentence`."""
        states = {(_START, tuple(sorted(chunks)), sentence): 1.0}  # the previous chunk, and the chunks and words left
        for _ in chunks:
            successors = defaultdict[tuple[Chunk, tuple[Chunk, ...], Sentence], float](float)
            for (previous, remaining, words), probability in states.items():
                tied = self._find_best_indices(previous, remaining)
                for index in tied:
                    chunk = remaining[index]
                    if words[: len(chunk)] == chunk:
                        others = remaining[:index] + remaining[index + 1 :]
                        successors[chunk, others, words[len(chunk) :]] += probability / len(tied)
            states = successors
        return sum(states.values(), 0.0)

    def _find_best_indices(self, previous: Chunk, chunks: Sequence[Chunk]) -> list[int]:
        """Return the indices of the `chunks` with the highest count(previous, chunk) / count(chunk)."""
        scores = [self._chunk_pair_counts.get((previous, each), 0) / self.chunk_counts.get(each, 1) for each in chunks]
        best_score = max(scores)
        return [index for index, score in enumerate(scores) if score == best_score]
