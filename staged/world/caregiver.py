"""Simulated caregiver speech with a known lexicon, on which the robust unit's settings are selected.

Word frequencies are Zipfian, and most words have no referent. Objects stay present for an episode, often with the same
companion, and some are never named. Each object has associates, such as its parts and its sounds, which are not its
names. Words and whole utterances are repeated in bursts. Each seed draws its own rates, so that settings selected over
many seeds do not depend on one style of speech.
"""

from itertools import accumulate
from random import Random
from typing import NamedTuple

from staged.core.pairs import Pair
from staged.errors import InputError

_SUFFIXES = ("s", "ie", "ies", "y", "ing", "ed")
_COMMON_WORD_COUNT = 1_500
_COMMON_NOUN_COUNT = 300
_DETERMINER_COUNT = 6
_RECENT_UTTERANCE_COUNT = 6
"""The number of utterances from which a word can be repeated."""
_INFLECTED_PROBABILITY = 0.15
"""That a word with no referent is derived from another word, possibly a name: form is an imperfect cue."""


class SimulatedCorpus(NamedTuple):
    """Training pairs, and the (word, object) pairs of the true lexicon whose word occurs in them."""

    pairs: list[Pair]
    gold: list[tuple[str, str]]


class _ZipfDistribution[T]:
    """Items whose probabilities are inversely proportional to their rank plus `offset`."""

    def __init__(self, items: list[T], random: Random, offset: float = 1) -> None:
        self.items = items
        self._random = random
        self._cumulative_weights = list(accumulate(1 / (rank + offset) for rank in range(len(items))))

    def draw_item(self) -> T:
        return self._random.choices(self.items, cum_weights=self._cumulative_weights)[0]


class _Object(NamedTuple):
    label: str
    names: _ZipfDistribution[str]
    naming_probability: float
    """That an utterance about the object contains one of its names."""
    associates: _ZipfDistribution[str]


class _Speaker:
    """A vocabulary and a style of speech."""

    def __init__(self, object_count: int, random: Random) -> None:
        self._random = random
        self._mean_length = random.uniform(2, 3.5)
        self._determiner_probability = random.uniform(0.4, 0.8)
        self._final_noun_probability = random.uniform(0.5, 0.8)
        self._common_noun_probability = random.uniform(0.1, 0.3)
        self._associate_probability = random.uniform(0.15, 0.5)
        self._absent_name_probability = random.uniform(0.01, 0.06)
        self._absent_associate_probability = random.uniform(0.02, 0.15)
        self._routine_probability = random.uniform(0.05, 0.35)
        self._word_repeat_probability = random.uniform(0.05, 0.25)
        self._utterance_repeat_probability = random.uniform(0.03, 0.15)
        self._synonym_probability = random.uniform(0.2, 0.55)
        self._variant_probability = random.uniform(0.3, 0.8)
        self._forms: dict[str, None] = {}
        self._nouns: set[str] = set()
        names = [self._create_names() for _ in range(object_count)]
        self._determiners = self._create_words(_DETERMINER_COUNT, noun_probability=0)
        self._common_nouns = self._create_words(_COMMON_NOUN_COUNT, noun_probability=1, offset=5)
        self._common_words = self._create_words(_COMMON_WORD_COUNT, noun_probability=0, offset=2)
        objects = [self._create_object(f"object{index}", forms) for index, forms in enumerate(names)]
        self.objects = _ZipfDistribution(objects, random, offset=4)

    def draw_routine_word(self) -> str:
        """Draw a word, usually a rare one, that is frequent for one episode whatever its objects: "peekaboo"."""
        return self._random.choice(self._common_words.items + self._common_nouns.items)

    def generate_utterance(self, topic: _Object, routine: list[str], history: list[list[str]]) -> list[str]:
        """Generate an utterance about `topic`, after those in `history`. `routine` recurs in one episode."""
        random = self._random
        recent = history[-_RECENT_UTTERANCE_COUNT:]
        if recent and random.random() < self._utterance_repeat_probability:
            return recent[-1]
        words = [self._common_words.draw_item() for _ in range(int(random.expovariate(1 / self._mean_length)))]
        if recent and random.random() < self._word_repeat_probability:
            words.append(random.choice(random.choice(recent)))
        if random.random() < self._routine_probability:
            words.append(random.choice(routine))
        for probability, distribution in (
            (topic.naming_probability, topic.names),
            (self._associate_probability, topic.associates),
            (self._common_noun_probability, self._common_nouns),
            (self._absent_name_probability, self.objects.draw_item().names),
            (self._absent_associate_probability, self.objects.draw_item().associates),
        ):
            if random.random() < probability:
                words.append(distribution.draw_item())
        return self._order_words(words or [self._common_words.draw_item()])

    def _order_words(self, words: list[str]) -> list[str]:
        """Shuffle `words`. A noun tends to follow a determiner and to end the utterance, even if it is no name."""
        random = self._random
        random.shuffle(words)
        words.sort(key=lambda word: word in self._nouns and random.random() < self._final_noun_probability)
        ordered = []
        for word in words:
            if random.random() < (self._determiner_probability if word in self._nouns else 0.08):
                ordered.append(self._determiners.draw_item())
            ordered.append(word)
        return ordered

    def _create_object(self, label: str, names: _ZipfDistribution[str]) -> _Object:
        random = self._random
        associates = self._create_words(random.randint(2, 10), noun_probability=0.35)
        associates.items[random.randrange(len(associates.items))] = self._common_words.draw_item()
        is_named = random.random() < 0.85
        naming_probability = random.betavariate(2, 4) if is_named else 0
        return _Object(label, names, naming_probability, associates)

    def _create_names(self) -> _ZipfDistribution[str]:
        """Create a name and its synonyms, of which some are affixed variants. Any of them can be the most frequent."""
        random = self._random
        names = [self._create_form()]
        while random.random() < self._synonym_probability:
            is_variant = random.random() < self._variant_probability
            names.append(self._create_form(names[0] if is_variant else None))
        random.shuffle(names)
        self._nouns.update(name for name in names if random.random() < 0.9)  # proper names take no determiner
        return _ZipfDistribution(names, random, offset=0.4)

    def _create_words(self, count: int, noun_probability: float, offset: float = 1) -> _ZipfDistribution[str]:
        random = self._random
        stems = list(self._forms)
        words = []
        for _ in range(count):
            is_inflected = random.random() < _INFLECTED_PROBABILITY
            words.append(self._create_form(random.choice(stems) if is_inflected else None))
            stems.append(words[-1])
        self._nouns.update(word for word in words if random.random() < noun_probability)
        return _ZipfDistribution(words, random, offset)

    def _create_form(self, stem: str | None = None) -> str:
        """Create an unused form: random letters, or `stem` with a suffix or as the head of a compound."""
        random = self._random
        while True:
            alphabets = ("bcdfghjklmnprstvwz", "aeiou")
            form = "".join(random.choice(alphabets[index % 2]) for index in range(random.randint(3, 6)))
            if stem:
                form = stem + random.choice(_SUFFIXES) if random.random() < 0.8 else form + stem
            if form not in self._forms:
                self._forms[form] = None
                return form


def simulate_caregiver_speech(utterance_count: int, object_count: int = 25, seed: int = 0) -> SimulatedCorpus:
    """Simulate utterances, the objects present during each, and the lexicon behind them.

    Parameters
    ----------
    utterance_count
        The number of pairs.
    object_count
        The number of objects that can be present.
    seed
        The seed of the vocabulary, the rates and the utterances.

    Returns
    -------
    SimulatedCorpus
    """
    if object_count < 1:
        raise InputError(f"object_count must be at least 1, not {object_count}")
    random = Random(f"caregiver {seed}")
    speaker = _Speaker(object_count, random)
    mean_episode_length = random.uniform(5, 20)
    persistence_probability = random.uniform(0.15, 0.55)
    companions = {entry.label: speaker.objects.draw_item() for entry in speaker.objects.items if random.random() < 0.4}
    scene: list[_Object] = []
    utterances: list[list[str]] = []
    pairs: list[Pair] = []
    while len(pairs) < utterance_count:
        focus = speaker.objects.draw_item()
        scene = [focus, *(entry for entry in scene if random.random() < persistence_probability)]
        if focus.label in companions and random.random() < 0.8:
            scene.append(companions[focus.label])
        routine = [speaker.draw_routine_word() for _ in range(random.randint(1, 3))]
        event = frozenset((entry.label, 1) for entry in scene)
        for _ in range(1 + int(random.expovariate(1 / mean_episode_length))):
            topic = focus if random.random() < 0.5 else random.choice(scene)
            utterances.append(speaker.generate_utterance(topic, routine, utterances))
            pairs.append(Pair(event, " ".join(utterances[-1])))
    del pairs[utterance_count:]
    attested = {(word, label) for pair in pairs for word in pair.description.split() for label, _ in pair.event}
    names = [(name, entry.label) for entry in speaker.objects.items for name in entry.names.items]
    return SimulatedCorpus(pairs, [entry for entry in names if entry in attested])
