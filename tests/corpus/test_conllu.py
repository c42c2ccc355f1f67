import pytest

from tests.corpus.samples import list_texts
from ubpcfg import InputError, read


def build_sentence(tokens, role="Target_Child", child="Ada", age=24.0, utterance_type="declarative"):
    """Return a sentence. Each token is `id form lemma upos`, optionally followed by MISC."""
    comments = {"child_name": child, "child_age": age, "speaker_role": role, "type": utterance_type, "text": "unused"}
    lines = [f"# {key} = {value}" for key, value in comments.items()]
    for token in tokens.split(", "):
        fields = token.split()
        lines.append("\t".join([*fields[:4], *"_____", *(fields[4:] or "_")]))
    return "\n".join(lines) + "\n\n"


CLEAN = (
    build_sentence("1-2 Wanna _ _, 1 Wan want VERB, 2 na to PART, 3 go go VERB, 3.1 go go VERB, 4 ! ! PUNCT", age=26.5)
    + build_sentence("1-2 Ben's _ _, 1 Ben Ben PROPN, 2 's 's PART, 3 cup cup NOUN")
    + build_sentence("1 No no INTJ", role="Mother")
    + build_sentence("1 I I PRON", utterance_type="trail off")
    + build_sentence("1 do do AUX SpaceAfter=No, 2 n't not PART, 3 l' le DET SpaceAfter=No, 4 eau eau NOUN")
)


@pytest.mark.parametrize(
    ("text", "name"),
    [(CLEAN, "a.conllu"), (CLEAN, "a.txt"), ("\ufeff" + CLEAN.rstrip().replace("\n", " \r\n"), "A.CONLLU")],
)
def test_speakers_ages_tags_and_multiword_tokens(write_file, text, name):
    corpus = read(write_file(text, name))
    assert list_texts(corpus) == ["ben's cup", "don't l'eau", "wanna go"]
    assert [str(transcript.age) for transcript in corpus.transcripts] == ["2;0.0", "2;2.15"]
    assert list_texts(corpus.replace_classes("noun,propn,verb")) == ["PROPN's NOUN", "don't l'NOUN", "VERB~to VERB"]
    assert (corpus.excluded, corpus.guessed) == ({"incomplete": 1}, 0)


def test_speakers_and_children_are_selected(write_file):
    path = write_file(CLEAN + build_sentence("1 more more ADJ", child="Ben"), "a.conllu")
    assert list_texts(read(path, speaker="Mother", child="Ada")) == ["no"]
    assert list_texts(read(path, child="Ben")) == ["more"]
    with pytest.raises(InputError, match="several children"):
        read(path)


def test_words_are_not_joined_where_a_script_has_no_spaces(write_file):
    text = build_sentence("1 我 我 PRON SpaceAfter=No, 2 要 要 VERB SpaceAfter=No, 3 。 。 PUNCT")
    assert list_texts(read(write_file(text, "a.conllu"))) == ["我 要"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("\t", " "), "line 6: a CoNLL-U line needs 10 fields"),
        (CLEAN.replace("\n\n", "\n"), "line 18: token 1 where 5 is expected"),
        (CLEAN.replace("\n", "\n\n"), "token 2 where 1 is expected"),
        (CLEAN.replace("speaker_role", "voice"), "'voice' looks like speakers"),
        ("# only a comment\n", "no rows"),
    ],
)
def test_bad_files_are_refused(write_file, text, message):
    with pytest.raises(InputError, match=f"a.conllu.*{message}"):
        read(write_file(text, "a.conllu"))
