import pytest

from tests.corpus.samples import build_chat, list_texts
from ubpcfg import Corpus, InputError, read

OPEN_CLASSES = "noun,propn,verb"


def replace_classes(write_file, *pairs, classes=OPEN_CLASSES, **header):
    lines = [f"{line} .\n%mor:\t{mor} ." if mor else f"{line} ." for line, mor in pairs]
    return list_texts(read(write_file(build_chat(*lines, **header))).replace_classes(classes))


@pytest.mark.parametrize(
    ("line", "old", "new", "expected"),
    [
        ("Ben wants cups", "n:prop|Ben v|want-3S n|cup-PL", "propn|Ben verb|want-S3 noun|cup-Plur", "PROPN VERB NOUN"),
        ("it is red", "pro:per|it cop|be&3S adj|red", "pron|it aux|be-Fin adj|red", "it is red"),
        ("it is here", "pro|it v|be&3S adv|here", "pron|it verb|be-Fin adv|here", "it is here"),
        ("can go", "mod|can v|go", "aux|can verb|go", "can VERB"),
        ("is going", "aux|be&3S part|go-PRESP", "aux|be verb|go-Part", "is VERB"),
        ("not to go", "neg|not inf|to v|go", "part|not part|to verb|go", "not to VERB"),
        ("don't go", "mod|do~neg|not v|go", "aux|do~part|not verb|go", "don't VERB"),
        ("cat's gone", "n|cat~aux|be&3S part|go&PASTP", "noun|cat~aux|be verb|go-Part", "NOUN's VERB"),
        ("Ben's cup", "n:prop|Ben~poss|s n|cup", "propn|Ben~part|s noun|cup", "PROPN's NOUN"),
        ("wanna go", "v|want~inf|to v|go", "verb|want~part|to verb|go", "VERB~to VERB"),
        ("my ice+cream", "det:poss|my n|+n|ice+n|cream", "pron|my noun|icecream", "my NOUN"),
        ("untie it", "un#v|tie pro|it", "verb|untie pron|it", "VERB it"),
        ("look , cat", "v|look cm|cm n|cat", "verb|look cm|cm noun|cat", "VERB NOUN"),
        ("<a dog> [//] &-um a cat", "det:art|a n|cat", "det|a noun|cat", "a NOUN"),
        ("cat 0is here", "n|cat 0cop|be adv|here", "noun|cat adv|here", "NOUN here"),
    ],
)
def test_both_styles_of_mor(write_file, line, old, new, expected):
    assert replace_classes(write_file, (line, old)) == replace_classes(write_file, (line, new)) == [expected]


def test_capitals_mark_names_only_where_no_tag_does(write_file):
    line = "I see Mummy's mummy", "pron|I verb|see noun|mummy~part|s noun|mummy"
    assert replace_classes(write_file, line) == ["i VERB PROPN's NOUN"]
    assert replace_classes(write_file, line, ("Ben", "propn|Ben")) == ["i VERB NOUN's NOUN", "PROPN"]
    assert replace_classes(write_file, ("ein Hund", "det|ein noun|Hund"), language="deu") == ["ein NOUN"]


def test_a_clitic_before_its_host(write_file):
    assert replace_classes(write_file, ("l'eau", "det|le$n|eau"), language="fra") == ["l'NOUN"]


def test_users_choose_the_classes(write_file):
    line = "Ben wants red cups", "propn|Ben verb|want adj|red noun|cup"
    assert replace_classes(write_file, line, classes=["noun", "propn"]) == ["PROPN wants red NOUN"]
    assert replace_classes(write_file, line, classes="ADJ") == ["ben wants ADJ cups"]
    assert replace_classes(write_file, line, classes=[]) == ["ben wants red cups"]
    with pytest.raises(InputError, match="no word class nouns: choose from noun, propn"):
        replace_classes(write_file, line, classes="nouns")


@pytest.mark.parametrize("mor", ["noun|cat", "verb|want det|a noun|cat noun|too noun|many", ""])
def test_a_misaligned_tier_loses_no_words_and_shifts_no_tags(write_file, mor):
    tier = f"\n%mor:\t{mor} ." if mor else ""
    corpus = read(
        write_file(build_chat("want cat's .\n%mor:\tverb|want noun|cat~part|s .", f"want that cat's .{tier}"))
    )
    assert list_texts(corpus) == ["want cat's", "want that cat's"]
    assert list_texts(corpus.replace_classes(OPEN_CLASSES)) == ["VERB NOUN's", "VERB that NOUN's"]
    assert corpus.guessed == 1
    assert "Guessed the parts of speech of 1 utterance (50.0%)" in corpus.describe_changes()[0]


def test_the_test_set_is_fixed_before_replacing(write_file):
    corpus = read(
        write_file(build_chat(*(f"a {noun} .\n%mor:\tdet|a noun|{noun} ." for noun in ("cat", "dog", "cat"))))
    )
    assert list_texts(corpus.distinct().replace_classes("noun")) == ["a NOUN", "a NOUN"]
    assert list_texts(corpus) == ["a cat", "a dog", "a cat"]


def test_a_tag_is_not_the_word_of_the_same_spelling(write_file):
    assert replace_classes(write_file, ("NOUN cat", "intj|noun noun|cat"), ("Ben", "propn|Ben"))[0] == "noun NOUN"


def test_a_corpus_without_mor_is_refused(write_directory):
    with pytest.raises(InputError, match="^plain.cha: no parts of speech.*%mor"):
        read(
            write_directory({"a.cha": build_chat("cat .", "%mor:\tn|cat ."), "plain.cha": build_chat("dog .")})
        ).replace_classes("noun")
    with pytest.raises(InputError, match="no parts of speech"):
        Corpus.from_sentences(["a cat"]).replace_classes("noun")


def test_mostly_guessed_tags_are_refused(write_file):
    corpus = read(write_file(build_chat("a cat .", "%mor:\tdet|a n|cat .", "a dog .", "a cow .", "a cow .")))
    assert not corpus.has_reliable_tags
    with pytest.raises(InputError, match="sample.cha: the parts of speech of 3 of 4 utterances are guessed"):
        corpus.require_tags()
    with pytest.raises(InputError, match="guessed"):
        corpus.replace_classes("noun")
    stored = Corpus.from_json(corpus.to_json())
    assert [part.guessed for part in (stored.first(2), stored.last(2), stored.distinct())] == [1, 2, 2]
    assert (stored.first(2).has_reliable_tags, stored.last(2).has_reliable_tags) == (True, False)


def test_a_tagged_filled_pause_shifts_no_tags(write_file):
    assert replace_classes(write_file, ("um@fp cat go", "fil|um n|cat v|go")) == ["NOUN VERB"]


def test_umor_is_used_where_there_is_no_mor(write_file):
    corpus = read(write_file(build_chat("cat go .", "%umor:\tnoun|cat verb|go .")))
    assert corpus.utterances[0].tags == ("noun", "verb")
