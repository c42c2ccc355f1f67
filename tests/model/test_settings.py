import pytest

from ubpcfg.errors import InputError
from ubpcfg.model.settings import Settings


def test_a_change_keeps_the_other_settings():
    fixed = Settings.of(max_categories="3", base="flat")
    assert Settings.of(fixed, concentration="2").model_dump() == fixed.model_dump() | {"concentration": 2.0}
    assert Settings.of(fixed).max_categories == 3
    assert Settings.of(fixed, max_categories="free").max_categories is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"alpha": 1}, "no setting 'alpha'"),
        ({"concentration": "nan"}, "concentration = nan"),
        ({"max_slots": 0}, "max_slots = 0"),
        ({"discount": 0.1}, "discount has no effect"),
    ],
)
def test_wrong_settings_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        Settings.of(**changes)
    with pytest.raises(InputError, match=message):
        Settings(**changes)


@pytest.mark.parametrize("create_settings", [Settings, Settings.of])
@pytest.mark.parametrize(
    ("changes", "learn", "concentration", "description"),
    [
        ({}, True, None, "paper"),
        ({"children": "sign"}, True, None, "paper children=sign"),
        ({"concentration": 300}, False, 300, "paper concentration=300.0"),
        ({"concentration": 3000}, False, 3000, "paper concentration=3000.0"),
        ({"learn": False}, False, 300, "paper concentration=300.0"),
        ({"concentration": 100, "learn": True}, True, 100, "paper concentration=100.0 learn=True"),
        ({"prior": "pitman-yor"}, False, 300, "paper prior=pitman-yor"),
        ({"prior": "pitman-yor", "learn": True}, True, 300, "paper prior=pitman-yor learn=True"),
        ({"base": "flat"}, False, 300, "paper base=flat"),
    ],
)
def test_implied_settings(create_settings, changes, learn, concentration, description):
    settings = create_settings(**changes)
    assert (settings.learn, settings.concentration, str(settings)) == (learn, concentration, description)
    restored = Settings.from_values(settings.model_dump())
    assert restored == settings and hash(restored) == hash(settings) and str(restored) == description


def test_a_later_concentration_is_fixed_unless_learning_was_asked_for():
    assert not Settings.of(Settings(children="sign"), concentration=5).learn
    assert Settings.of(Settings(learn=True), concentration=5).learn
    assert str(Settings.of("best", learn=True)) == "best learn=True"
