"""The scene game: an object appears next to another, and the event is described."""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

from staged.core.pairs import Event, Pair
from staged.errors import InputError
from staged.world.language import Language, Object, Relation, fill_template


class Scene(NamedTuple):
    """The first object, the one that appears next to it, and where."""

    first: Object
    second: Object
    relation: Relation

    def build_event(self) -> Event:
        groups = enumerate([self.relation, self.first, self.second])
        return frozenset((value, identifier) for identifier, values in groups for value in values)

    def description(self, language: Language) -> str:
        """Describe the scene.

        Parameters
        ----------
        language
            The scene language.

        Returns
        -------
        str
            Syllables separated by spaces.
        """
        objects = {"object1": language.phrase(self.first), "object2": language.phrase(self.second)}
        return fill_template(language.description, objects | {"relation": language.relations[self.relation]})


def generate_scenes(language: Language, seed: int | str = 0) -> Iterator[Scene]:
    """An endless stream of scenes in which every choice is uniform and independent."""
    random = Random(f"scenes {seed}")
    objects = language.objects()
    relations = list(language.relations)
    while True:
        yield Scene(
            _choose_uniformly(objects, random), _choose_uniformly(objects, random), _choose_uniformly(relations, random)
        )


def training_set(
    language: Language, size: int, seed: int | str = 0, event_noise: float = 0, description_noise: float = 0
) -> list[Pair]:
    """Generate random <event, description> pairs.

    Parameters
    ----------
    language
        The scene language.
    size
        The number of pairs.
    seed
        A seed gives the same scenes whatever the size and the noise.
    event_noise
        The probability that each value of an object, and the relation, is replaced by another of its feature.
    description_noise
        The probability that each syllable is replaced by another syllable of the language.

    Returns
    -------
    list of Pair
    """
    check_noise(event_noise, description_noise)
    random = Random(f"noise {seed}")
    syllables = language.list_syllables()
    pairs = []
    for scene in islice(generate_scenes(language, seed), size):
        noisy_syllables = [
            _corrupt_value(syllable, syllables, description_noise, random)
            for syllable in scene.description(language).split()
        ]
        pairs.append(
            Pair(_corrupt_scene(scene, language, event_noise, random).build_event(), " ".join(noisy_syllables))
        )
    return pairs


def check_noise(*probabilities: float) -> None:
    """Refuse a level of noise that is no probability."""
    for probability in probabilities:
        if not 0 <= probability <= 1:
            raise InputError(f"noise is a probability from 0 to 1, not {probability}")


def _corrupt_scene(scene: Scene, language: Language, probability: float, random: Random) -> Scene:
    domains = [list(words) for words in language.features.values()]
    first, second = (
        tuple(_corrupt_value(value, domain, probability, random) for value, domain in zip(values, domains, strict=True))
        for values in (scene.first, scene.second)
    )
    return Scene(first, second, _corrupt_value(scene.relation, list(language.relations), probability, random))


def _corrupt_value[T](original: T, domain: Sequence[T], probability: float, random: Random) -> T:
    if random.random() >= probability:
        return original
    return _choose_uniformly([other for other in domain if other != original] or [original], random)


def _choose_uniformly[T](options: Sequence[T], random: Random) -> T:
    """Python keeps the stream of `random()` the same across versions, but not that of `choice()`."""
    return options[int(random.random() * len(options))]
