import pytest

from tests.corpus.samples import CASES_DIRECTORY, list_texts
from ubpcfg import InputError, read
from ubpcfg.corpus import Age

CLEAN = (CASES_DIRECTORY / "elan.eaf").read_text(encoding="utf-8")


def add_tier(text, name, value, participant="CHI", parent=None):
    """Add a tier with one annotation: at time 0, or referring to the child's utterance."""
    element = "REF_ANNOTATION" if parent else "ALIGNABLE_ANNOTATION"
    reference = 'ANNOTATION_REF="a1"' if parent else 'TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2"'
    parent_attribute = f'PARENT_REF="{parent}"' if parent else ""
    tier = f"""<TIER LINGUISTIC_TYPE_REF="default" PARTICIPANT="{participant}" TIER_ID="{name}" {parent_attribute}>
    <ANNOTATION><{element} ANNOTATION_ID="{name}" {reference}><ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></{element}>
    </ANNOTATION></TIER>"""
    return text.replace("<LINGUISTIC_TYPE ", f"{tier}<LINGUISTIC_TYPE ")


def test_only_speech_tiers_are_read_in_order_of_time(write_file):
    text = add_tier(CLEAN, "gesture", "points")
    text = add_tier(text, "eng@CHI", "a translation", parent="CHI")
    text = add_tier(text, "mor@CHI", "noun|dax verb|wug .", parent="CHI")
    text = add_tier(text, "Tier 3", "&lt;oh no&gt; [//] &amp;-um hello", participant="Father")
    path = write_file(text, "020315.eaf")
    corpus = read(path)
    assert (list_texts(corpus.replace_classes("noun")), corpus.transcripts[0].age) == (["NOUN wug"], Age(2, 3, 15))
    assert "Ignored the tiers gesture, eng@CHI of 020315.eaf." in corpus.notes
    assert list_texts(read(path, speaker="all")) == ["dax wug", "hello", "toma blick"]
    assert list_texts(read(path, speaker="father")) == ["hello"]
    assert list_texts(read(path, speaker="all", columns="utterance=eng@CHI")) == ["a translation"]


def test_an_unknown_tier_of_the_child_is_not_the_childs_speech(write_file):
    assert list_texts(read(write_file(add_tier(CLEAN, "hands", "waves"), "a.xml"))) == ["dax wug"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[:600], "cannot be read as ELAN"),
        (CLEAN * 2, "not one complete ELAN document"),
        (CLEAN.replace('TIER_ID="MOT"', 'TIER_ID="CHI"'), "same TIER_ID"),
        (CLEAN.replace('"speech"', '"gesture"'), "no ELAN tier of utterances among CHI, MOT"),
        (CLEAN.replace('"CHI"', '"Zo"'), "no speaker whose role is Target_Child.*MOT, ZO"),
    ],
)
def test_bad_files_are_refused(write_file, text, message):
    with pytest.raises(InputError, match=f"a.eaf.*{message}"):
        read(write_file(text, "a.eaf"))
