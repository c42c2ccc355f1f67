import math

import pytest

import staged
from staged import experiments
from staged.core.meanings import event_to_meaning
from staged.evaluation.measures import score_descriptions
from staged.scenes import Scene


@pytest.mark.parametrize(("epochs", "sets", "target"), [(65, 25, 90), (200, 4, 99)])
@pytest.mark.slow
def test_novel_scenes_are_uniquely_right_in_both_directions(english, epochs, sets, target):
    table = experiments.descriptions(experiments.Experiment(english, sets=sets, epochs=epochs), scenes=40)
    assert table["both_percent"].item() >= target
    assert table["rules_percent"].item() < 20


@pytest.mark.parametrize(
    ("scene", "description"),
    [
        (
            Scene(("red", "circle"), ("pink", "cross"), ("above", "right")),
            "a pink cross to the u pper right of the red cir cle",
        ),
        (Scene(("red", "star"), ("red", "star"), ("above", "even_horizontal")), "a red star a bove the red star"),
    ],
)
def test_both_directions(grammar, scene, description):
    assert description not in [pair.description for pair in grammar.pairs]
    assert [found.string for found in grammar.frames.produce(scene.build_event())] == [description]
    (found,) = grammar.frames.comprehend(description)
    assert found.meaning == event_to_meaning(scene.build_event())
    assert "a " + " ".join(part.string for part in found.parts) == description


def test_what_no_frame_fits_has_no_result(grammar):
    assert grammar.frames.comprehend("a star red a bove the red star") == []
    assert grammar.frames.comprehend("a red star a bove the red star star") == []
    assert grammar.frames.produce("red:1 star:1 red:2 star:2 big:2 above:0 even_horizontal:0") == []


def test_training_scenes_are_not_scored(english, grammar):
    assert math.isnan(
        score_descriptions(grammar, english, [next(staged.scenes.generate_scenes(english))])["both_percent"]
    )
