import contextlib
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.samples import CASES_DIRECTORY, build_chat, list_texts, sentences
from ubpcfg import InputError, read
from ubpcfg.corpus import Age


def describe_outcome(corpus):
    return list_texts(corpus)[0] if corpus else f"EXCLUDED {next(iter(corpus.excluded))}"


def test_reference_lines(write_file):
    rows = [
        row.split("\t") for row in (CASES_DIRECTORY / "chat-lines.tsv").read_text(encoding="utf-8").splitlines()[1:]
    ]
    assert len(rows) > 20
    assert [describe_outcome(read(write_file(build_chat(row[0])))) for row in rows] == [row[1] for row in rows]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("no [x 3] more .", "no more"),
        ("<my big> [///] a [/-] the cup .", "the cup"),
        ("gonna [: going to] go .", "going to go"),
        ("dat [:that] one .", "that one"),
        ("she ride [:: rode] it .", "she ride it"),
        ("well [e] <you know> [e] go .", "go"),
        ("⌈2 my ⌉2 turn .", "my turn"),
        ("ba//nana # please .", "banana please"),
        ("+< &+fr frog &*MOT:yes (1.5) jumps ‡ Mum +!?", "frog jumps mum"),
        ("[- eng] hola@s:spa b@l .", "hola b"),
        ("a [= xxx] cup [% then +... ] .", "a cup"),
        ('he said +"/.', "he said"),
        ("draw _ X .", "draw _ x"),
        ("that’s it", "that's it"),
        ("ПРИВЕТ 猫 .", "привет 猫"),
        ("a cup . [+ bch]", "a cup"),
        ("a cup . [+ bch] [+ IMIT]", "EXCLUDED postcode"),
        ("<xxx a> [/] a cup .", "EXCLUDED unintelligible"),
        ("a yyy .", "EXCLUDED unintelligible"),
        ("www .", "EXCLUDED unintelligible"),
        ("a xx cup .", "EXCLUDED unintelligible"),
        *((f"I want {end}", "EXCLUDED incomplete") for end in ("+..?", "+/.", "+//.", "+/?", "+…", "+/ .")),
        ("a (.5) b (1:02.5) c(2.) d (3) .", "a b c d"),
        ("more um@fp [/] um@fp juice <fep@x now> [!] .", "more juice now"),
        ("b@l's p@ls c@l+d@l dog@n-s oui@s:fra+eng .", "b's p-s c+d dog-s oui"),
        ("⍨no⍨ ∬more∬ ⇗ ➚ju⍥ice .", "no more juice"),
        ("dat[: that]cup[/]cup<is big>[//]fell .", "that cup fell"),
        ("more •0_99• juice . ·100_250·", "more juice"),
        ("Awww said heyyy xxx@k .", "awww said heyyy xxx"),
        *((f"a {word} .", "EXCLUDED unintelligible") for word in ("xxxfep", "XXXX", "yyyy", "xxx's", "ice+xxx")),
        ("more xxx . 10_20", "EXCLUDED unintelligible"),
        ("a cup . [+ EXC]", "EXCLUDED postcode"),
        ("[- spa] hola .", "EXCLUDED other language"),
        ("&=laughs .", "EXCLUDED no words"),
    ],
)
def test_main_line(write_file, line, expected):
    assert describe_outcome(read(write_file(build_chat(line)))) == expected


MIXED = build_chat(
    "want xxx now .", "I want +...", "all gone . [+ I]", "oh dear . [+ bch]", "(be)cause dat [: that] broke ."
)


@pytest.mark.parametrize(
    ("options", "kept", "excluded"),
    [
        ({}, ["oh dear"], {"unintelligible": 1, "incomplete": 1, "postcode": 1}),
        ({"keep_unintelligible": True}, ["want xxx now", "oh dear"], {"incomplete": 1, "postcode": 1}),
        ({"keep_incomplete": True}, ["i want", "oh dear"], {"unintelligible": 1, "postcode": 1}),
        ({"postcodes": "none"}, ["all gone", "oh dear"], {"unintelligible": 1, "incomplete": 1}),
        ({"postcodes": ["[+ BCH]"]}, ["all gone"], {"unintelligible": 1, "incomplete": 1, "postcode": 1}),
    ],
)
def test_each_filter_can_be_changed(write_file, options, kept, excluded):
    corpus = read(write_file(MIXED), **options)
    assert (list_texts(corpus), corpus.excluded, corpus.replaced) == ([*kept, "because that broke"], excluded, 1)


def test_spoken_forms(write_file):
    corpus = read(write_file(MIXED), forms="spoken")
    assert (list_texts(corpus)[-1], corpus.replaced) == ("cause dat broke", 0)


def test_long_utterances_are_read_and_can_be_filtered(write_file):
    path = write_file(build_chat("la " * 30 + ".", "and then\n\t" * 40 + ".", "more ."))
    assert list(map(len, read(path).sentences)) == [30, 80, 1]
    short = read(path, max_words=30)
    assert (list(map(len, short.sentences)), short.excluded) == ([30, 1], {"too long": 1})


CLEAN = build_chat(
    "más juice .", "%mor:\tqn|more n|juice .", "*MOT:\tno .", "@Comment:\tlater", "big\n\tball . \x151_2\x15"
)
FILE_VARIANTS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "spaces for tabs": CLEAN.replace("\t", "    "),
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "trailing spaces": CLEAN.replace("\n", "  \n"),
    "indented": CLEAN.replace("\n", "\n  "),
    "title": "Ada at home\n\n" + CLEAN,
    "lower case": CLEAN.lower(),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "no last line end": CLEAN.rstrip(),
    "old age header": CLEAN.replace("@ID:\teng|Toy|CHI|2;03.15||||Target_Child|||", "@Age of CHI:\t2;3.15"),
}


@pytest.mark.parametrize("name", ["a.cha", "A.CHA"])
@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_give_the_clean_result(write_directory, variant, name):
    (transcript,) = read(write_directory({name: FILE_VARIANTS[variant]})).transcripts
    assert transcript.age == Age(2, 3, 15)
    assert transcript.sentences == [("más", "juice"), ("big", "ball")]
    assert transcript.utterances[0].tags == ("det", "noun")


def test_chat_saved_as_text_is_still_chat(write_file):
    assert list_texts(read(write_file(CLEAN, "a.txt"))) == ["más juice", "big ball"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a shopping list\n", "not a CHAT transcript"),
        (build_chat("más .").encode("cp1252"), "line 7: not UTF-8"),
        (build_chat("more .").encode("utf-16"), "not UTF-8"),
        (build_chat("more .", "no .").replace("*CHI:\tno", "CHI:\tno"), "line 8: a CHAT line must start"),
        (build_chat("more .", "dat [: that one ."), r"line 8: the bracket \[ is unmatched"),
        (build_chat("more .", "] ."), "line 8: the bracket ] is unmatched"),
        (build_chat("more .", "<<!"), "line 8: the bracket < is unmatched"),
        (build_chat("more .", "I want> [/] I want ."), "line 8: the bracket > is unmatched"),
        (build_chat("more .", "no\n\t*: "), "line 8: this utterance continues"),
        (build_chat("more .") * 2, "line 10: a second @Begin"),
        (build_chat("more .", age="2;13.01"), "line 5: '2;13.01' is not an age"),
    ],
)
def test_a_bad_file_in_a_directory_is_named(write_directory, content, message):
    with pytest.raises(InputError, match=f"bad.cha.*{message}"):
        read(write_directory({"good.cha": CLEAN, "bad.cha": content}))


def test_undeclared_speakers_and_truncation_are_reported(write_file):
    corpus = read(write_file(build_chat("more .", "*CIH:\tjuice .").replace("@End", "")))
    assert list_texts(corpus) == ["more"]
    assert [("mistyped" in note, "cut off" in note) for note in corpus.notes] == [(True, False), (False, True)]


# Each way of writing a word leaves the word itself as what was said.
NOTATIONS = ["{}", "{}@c", "{} [!]", "{} [*]", "&-um {}", "uh [/] {}", "<oh no> [//] {}", "da [: {}]", "{} (.)", "{} ,"]


@given(sentences, st.data())
def test_annotation_never_changes_the_words(write_file, expected, data):
    lines = [" ".join(data.draw(st.sampled_from(NOTATIONS)).format(word) for word in words) for words in expected]
    tiers = st.sampled_from(["", "\n%mor:\tn|a .", "\n%mor:\t|| ~ $", "\n%com:\txxx [+ I]", "\n*MOT:\txxx +..."])
    corpus = read(write_file(build_chat(*(f"{line} .{data.draw(tiers)}" for line in lines))))
    assert corpus.sentences == expected
    assert corpus.replaced == sum(line.count("[:") for line in lines)


@given(st.lists(st.text("ax0é <>[]():+/.&@*%|~$^\t\n\x15", max_size=15), min_size=1, max_size=4), st.booleans())
def test_any_line_is_counted_once_or_refused(write_file, lines, spoken):
    with contextlib.suppress(InputError):
        corpus = read(
            write_file(build_chat(*(f"*CHI:\t{line}" for line in lines))), forms="spoken" if spoken else "target"
        )
        assert len(corpus) + sum(corpus.excluded.values()) == len(lines)
        assert all(word and not word.isspace() for words in corpus.sentences for word in words)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (">more juice< now >please<", "more juice now please"),
        ("<more> <my cup> [/] my cup<", "more my cup"),
        ("mo[re juice ((laughs)) .hh now=", "more juice now"),
        ("[more juice] dat [: that]", "more juice that"),
    ],
)
def test_conversation_analysis_notation(write_file, line, expected):
    assert list_texts(read(write_file(build_chat("@Options:\tCA", line)))) == [expected]


@pytest.mark.parametrize(
    ("stated_age", "birth_date", "date", "expected"),
    [
        ("", "31-JAN-2000", "01-MAR-2002", Age(2, 1, 1)),
        ("", "29-feb-2000", "28-feb-2004", Age(3, 11, 30)),
        ("2;05.01", "01-JAN-2000", "16-APR-2002", Age(2, 5, 1)),
        ("", "01-JAN-2003", "16-APR-2002", None),
        ("", "unknown", "16-APR-2002", None),
    ],
)
def test_age_from_birth_date_and_date(write_file, stated_age, birth_date, date, expected):
    text = build_chat(f"@Birth of CHI:\t{birth_date}", f"@Date:\t{date}", "more .", age=stated_age)
    assert read(write_file(text)).transcripts[0].age == expected


def test_one_language_is_selected_across_transcripts(write_directory):
    files = {
        "a.cha": build_chat("more .", "[- spa] más .", language="eng, spa"),
        "b.cha": build_chat("no ."),
        "c.cha": build_chat("agua .", "[- eng] water .", language="spa, eng"),
    }
    path = write_directory(files)
    assert list_texts(read(path)) == ["more", "no", "water"]
    assert read(path).excluded == {"other language": 2}
    assert list_texts(read(path, language="SPA")) == ["más", "agua"]
    assert len(read(path, language="all")) == len(read(path, language="eng,spa")) == 5
    with pytest.raises(InputError, match="no language fra; the languages are eng, spa"):
        read(path, language="fra")
