import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.samples import list_texts, sentences
from ubpcfg import InputError, read

CLEAN = "more juice\nmummy look\nthat's the niño\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n \n", "\v", "\u2028", ",,\n", ";\n", " .\n")),
        *(CLEAN.replace(" ", space) for space in ("\t", "   ", "\u00a0", ", ", ",")),
        CLEAN.upper(),
        CLEAN.rstrip(),
        unicodedata.normalize("NFD", CLEAN),
        '"More juice!"\n“Mummy, look…”\nThat’s the niño?',
    ],
)
def test_file_variants_give_the_clean_result(write_file, text):
    assert list_texts(read(write_file(text, "A.TXT"))) == CLEAN.splitlines()


def test_tokens_can_be_any_strings(write_file):
    tokens = ("x", "_", "=1+1", "<b>", "na", "|", "1,000", "3.5", "a_b", "->", "'")
    assert read(write_file(" ".join(tokens).upper(), "a.txt")).sentences == [tokens]


def test_filters(write_file):
    corpus = read(write_file("want xxx now\n?\nla la la\nmore\n", "a.txt"), max_words=2)
    assert (list_texts(corpus), corpus.excluded) == (["more"], {"unintelligible": 1, "no words": 1, "too long": 1})


@pytest.mark.parametrize("line", ["*CHI:\tmore .", "%mor:\tn|cup", "MOT: more", "Child: more", "CHI\tmore", "CHI,more"])
def test_speaker_labels_are_never_taken_for_words(write_file, line):
    with pytest.raises(InputError, match="a.txt, line 2: .*(speaker|CHAT tier)"):
        read(write_file(f"hello\n{line}\n", "a.txt"))


def test_a_readme_is_not_speech(write_directory):
    corpus = read(write_directory({"day1.txt": CLEAN, "README.txt": "Recorded at home"}))
    assert list_texts(corpus) == CLEAN.splitlines()
    assert "README.txt" in corpus.notes[0]


def test_files_of_a_directory_are_in_natural_order(write_directory):
    assert list_texts(read(write_directory({"day10.txt": "ten", "day2.txt": "two"}))) == ["two", "ten"]


@given(sentences, st.sampled_from(["\n", "\r\n", "\r", "\n\n"]), st.sampled_from([" ", "\t", "  "]))
def test_written_sentences_are_read_back(write_file, expected, end, space):
    assert read(write_file(end.join(map(space.join, expected)), "a.txt")).sentences == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("he said 'more juice', didn't he", "he said more juice didn't he"),
        ("‘that’s mine’ – ‹no›", "that's mine no"),
        ("'cause it's the dogs'", "'cause it's the dogs'"),
        ("more—juice -- now - uh-oh", "more juice now uh-oh"),
        ("what?no!look: a cup", "what no look a cup"),
        ("<s> more juice </s>\n<s> no </s>", "more juice/no"),
        ("* more juice\n* no", "more juice/no"),
        ("#more juice #\n#no #", "more juice/no"),
        ("more [/] more juice .\n(be)cause &-um no", "more juice/because no"),
        ("I want it\nA dog\nI go", "i want it/a dog/i go"),
        ("A B C\nC B A", "a b c/c b a"),
        ("Mummy, look here\nDaddy, go away", "mummy look here/daddy go away"),
        ("mummy look\ndaddy go", "mummy look/daddy go"),
        ("text, who is it\nname it", "text who is it/name it"),
        ("2 cups\nmore juice\nat 10:30", "2 cups/more juice/at 10:30"),
        ("12 5 7\n5 12", "12 5 7/5 12"),
        ("我 要 水。\n水！", "我 要 水/水"),
    ],
)
def test_punctuation_and_markers_are_not_words(write_file, text, expected):
    assert list_texts(read(write_file(text, "corpus.train"))) == expected.split("/")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mum: oh dear\nzo: more juice", "speaker label"),
        ("Aunt May (laughing): oh dear\nand then\nZo : more", "speaker label"),
        ("[Mum] oh dear\n[Zo] more", "speaker label"),
        ("Mum - oh dear\nZo - more", "speaker label"),
        ("MOT oh dear\nZOE more", "speaker label"),
        ("Mother oh dear\nChild more", "speaker label"),
        ("Mum:\noh dear\nZo:\nmore", "speaker label"),
        ("Mum\toh dear\nZo\tmore", "2 columns"),
        ("Mum,oh dear\nZo,more", "2 columns"),
        ("Zo;24;more juice\nZo;25;no", "3 columns"),
        ("1\tmore\tNOUN\n2\tjuice\tNOUN", "not plain text"),
        ("1. more juice\n2. no", "line numbers"),
        ("[00:01:02] more juice\n[00:01:09] no", "time stamps"),
        ("more/DET juice/NOUN\nno/INTJ", "part-of-speech tags"),
        ("qn|more n|juice .\nco|no .", "part-of-speech tags"),
        ("# recorded at home\nmore juice", "may be a comment"),
        ("\x1b[32mmore\x1b[0m juice", "control character"),
        ("C more juice.\nC no.", "SALT"),
        ("$ Child, Parent\nC more", "SALT"),
        ("<TEI>\n<u>more</u>\n</TEI>", "XML"),
        ("<!DOCTYPE html><p>more", "HTML"),
        ('[\n  {"utterance": "more"}\n]', "JSON"),
        ('["more juice", "no"]', "JSON"),
        ('File type = "ooTextFile"\nObject class = "TextGrid"', "TextGrid"),
        ("1\n00:00:01,000 --> 00:00:02,000\nmore", "subtitle"),
        ("{\\rtf1\\ansi more}", "RTF"),
        ("(ROOT (S (NP (NN juice))))", "treebank"),
        ("\\ref 1\n\\tx more juice", "Toolbox"),
        ("| speaker | utterance |\n|---|---|\n| CHI | more |", "Markdown"),
    ],
)
def test_other_content_is_not_plain_text(write_file, text, message):
    with pytest.raises(InputError, match=f"a.txt.*{message}"):
        read(write_file(text, "a.txt"))


@pytest.mark.parametrize(("name", "message"), [("a.docx", "word processor"), ("a.xls", ".xlsx"), ("a.slt", "SALT")])
def test_unsupported_files_are_refused_by_name(write_directory, name, message):
    path = write_directory({name: "more juice"})
    for source in (path, path / name):
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            read(source)
