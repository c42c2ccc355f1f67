import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.samples import build_chat, build_distinct_lines, list_texts
from ubpcfg import InputError, read
from ubpcfg.corpus import Age, AgeRange, check_disjoint, files, list_speakers

DATED_FILES = {
    "a.cha": build_chat("fourth .", age="2;10.01"),
    "b.cha": build_chat("third .", age="2;04.00"),
    "c.cha": build_chat("second .", "*MOT:\tyes .", age="2;03.29"),
    "d.cha": build_chat("first .", age="2;00.00"),
}


@pytest.mark.parametrize(
    ("age", "expected"),
    [
        (None, "first second third fourth"),
        ("2;0-2;3", "first second"),
        ("24-27", "first second"),
        ("2;00.01 – 2;04.00", "second third"),
        ("2;4-", "third fourth"),
        ("-2;3.28", "first"),
        ("2;3", "second"),
        (("2;3", None), "second third fourth"),
    ],
)
def test_ages_are_ordered_and_inclusive_at_the_precision_given(write_directory, age, expected):
    assert list_texts(read(write_directory(DATED_FILES), age=age)) == expected.split()


ages = st.builds(Age, st.integers(0, 9), st.integers(0, 11), st.integers(0, 30))


@given(ages, ages, ages)
def test_a_range_of_months_holds_exactly_the_ages_in_those_months(age, one, other):
    low, high = sorted([12 * end.year + end.month for end in (one, other)])
    assert (age in AgeRange.parse(f"{low}-{high}")) == (low <= 12 * age.year + age.month <= high)
    assert Age.parse(str(age)) == Age.from_months(age.months) == age


@pytest.mark.parametrize("age", ["two", "2;12", "2;3-2;0", "-", "1-2-3", "2:3"])
def test_bad_ages_are_refused(write_directory, age):
    with pytest.raises(InputError, match="not an age|ends before"):
        read(write_directory(DATED_FILES), age=age)


def test_transcripts_are_never_silently_dropped_from_an_age_range(write_directory):
    unclear = {
        "020115a.cha": build_chat("named .", age=""),
        "x.cha": build_chat("no .", age=""),
        "y.cha": build_chat("y .", age="2;"),
    }
    corpus = read(write_directory(DATED_FILES | unclear), age="2;0-2;3")
    assert list_texts(corpus) == ["first", "named", "second"]
    assert set(corpus.notes) == {
        "Skipped 1 transcript with no age: x.cha.",
        "Skipped 1 transcript with an age too coarse for the range 2;0-2;3: y.cha.",
        "The age is taken from the file name for 020115a.cha.",
    }


def test_a_transcript_without_an_age_is_never_the_last(write_directory):
    corpus = read(write_directory(DATED_FILES | {"z.cha": build_chat("unknown .", age="")}))
    assert list_texts(corpus)[0] == "unknown"
    assert "z.cha" in corpus.notes[0]


@pytest.mark.parametrize("selection", [{"age": "4;0-5;0"}, {"speaker": "FAT"}, {"speaker": "CHI,FAT"}])
def test_an_empty_selection_lists_speakers_and_ages(write_directory, selection):
    with pytest.raises(InputError, match=r"CHI \(Target_Child\), MOT \(Mother\), and the ages 2;0.0-2;10.1"):
        read(write_directory(DATED_FILES), **selection)


def test_a_target_child_with_another_code(write_file):
    corpus = read(write_file(build_chat("more .", "*MOT:\tno .", code="ADA")), age="2;3")
    assert (list_texts(corpus), corpus.transcripts[0].age) == (["more"], Age(2, 3, 15))


def test_two_target_children_must_be_chosen_between(write_file):
    text = build_chat("more .", "*MOT:\tno .").replace("MOT|||||", "MOT|4;01.02||||")
    path = write_file(text.replace("MOT", "BEN").replace("Mother", "Target_Child"))
    with pytest.raises(InputError, match="CHI, BEN are all target children"):
        read(path)
    assert list_texts(read(path, speaker="BEN", age="4;1")) == ["no"]


def test_other_speakers_are_selected_by_the_childs_age(write_directory):
    assert list_texts(read(write_directory(DATED_FILES), speaker="mot", age="2;3")) == ["yes"]
    assert list_texts(read(write_directory(DATED_FILES), speaker="all", age="2;3")) == ["second", "yes"]


def test_transcripts_without_the_speaker_are_skipped_and_named(write_directory):
    absent = "@Begin\n@Participants:\tMOT Mother\n*MOT:\thello .\n@End\n"
    corpus = read(write_directory(DATED_FILES | {"absent.cha": absent, "silent.cha": build_chat("*MOT:\tshh .")}))
    assert len(corpus.transcripts) == 4
    assert [note.rpartition(" ")[2] for note in corpus.notes] == ["absent.cha.", "silent.cha."]


@pytest.mark.parametrize(
    "children",
    [
        {"Ada/a.cha": build_chat("more .", name=""), "Ben/a.cha": build_chat("no .", name="")},
        {"a.cha": build_chat("more .", name="", corpus="Ada"), "b.cha": build_chat("no .", name="", corpus="Ben")},
        {"a.cha": build_chat("more ."), "b.cha": build_chat("no .", name="Ben")},
        {"Ada/a.txt": "more", "Ben/a.txt": "no"},
        {"Ada/a.csv": "gloss\nmore", "Ben/a.csv": "gloss\nno"},
    ],
)
def test_several_children_are_never_silently_pooled(write_directory, children):
    path = write_directory(children)
    for source in (path, sorted(path.iterdir()), [path / name for name in children]):
        with pytest.raises(InputError, match="several children.*Ada.*Ben"):
            read(source)
        assert list_texts(read(source, child="ben")) == ["no"]
        assert list_texts(read(source, pool=True)) == ["more", "no"]


def test_choosing_a_child_names_the_transcripts_that_have_no_name(write_directory):
    path = write_directory(
        {"a.cha": build_chat("more ."), "b.cha": build_chat("no .", name="Ben"), "c.cha": build_chat("hi .", name="")}
    )
    assert read(path, child="Ada").notes == ("Skipped 1 transcript with no child's name: c.cha.",)
    with pytest.raises(InputError, match="no child 'Cy'; found .*Ada.*Ben"):
        read(path, child="Cy")


def test_a_zip_reads_like_its_directory(write_directory):
    path = (
        write_directory({f"Ada/{name}": text for name, text in DATED_FILES.items()} | {"Ada/._a.cha": b"\0\xff"})
        / "Ada"
    )
    archive = shutil.make_archive(str(path), "zip", path)
    assert read(archive) == read(path)
    assert list_texts(read([archive, path])) == list_texts(read(path))


def test_test_data_may_not_be_training_data(write_directory, write_file):
    whole = read(
        write_directory(
            {"a.cha": build_chat(*build_distinct_lines("cat")), "b.cha": build_chat(*build_distinct_lines("dog"))}
        )
    )
    for amount in (1, 0.1):
        train, test = whole.hold_out(amount)
        check_disjoint(train, test)
        with pytest.raises(InputError, match="b.cha: in both"):
            check_disjoint(whole, test)
    with pytest.raises(InputError, match="in both"):
        check_disjoint(whole, read(write_file("\n".join(list_texts(whole)), "export.txt")))


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.cha", "no such file"), ("audio", "holds no .cha"), ("a.zip", "cannot be read as a zip")],
)
def test_unusable_paths(write_directory, name, message):
    with pytest.raises(InputError, match=f"{name}: {message}"):
        read(write_directory({"audio/a.wav": b"\0", "a.zip": "not a zip"}) / name)


def test_a_file_past_the_size_limit_is_refused(write_directory, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    path = write_directory({"Ada/a.cha": DATED_FILES["a.cha"]}) / "Ada"
    for source in (path, shutil.make_archive(str(path), "zip", path)):
        with pytest.raises(InputError, match="a.cha: .* more than the limit of 100"):
            read(source)


NESTED_FILES = {
    "Ada/a.cha": build_chat("one .", age="2;01.00"),
    "Ada/b[1].cha": build_chat("two .", age="2;02.00"),
    "Ada/Diary/c.cha": build_chat("three .", age="2;03.00"),
}


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ("Diary", "one two"),
        ("diary/", "one two"),
        ("Ada/Diary", "one two"),
        ("*iar*", "one two"),
        ("Diary/*.cha", "one two"),
        (["c", "b[1].cha"], "one"),
        (["[ab]*.cha"], "three"),
    ],
)
def test_files_and_subdirectories_can_be_excluded(write_directory, patterns, expected):
    root = write_directory(NESTED_FILES)
    archive = shutil.make_archive(str(root / "corpus"), "zip", root, "Ada")
    for source in (root / "Ada", archive):
        corpus = read(source, exclude=patterns)
        assert list_texts(corpus) == expected.split()
        assert corpus.notes[0].startswith("Excluded")


def test_exclusion_by_path_and_among_listed_files(write_directory, monkeypatch):
    monkeypatch.chdir(write_directory(NESTED_FILES | {"Ada/Diary/broken.cha": b"\xff"}))
    assert list_texts(read("Ada", exclude=Path("Ada/Diary").resolve())) == ["one", "two"]
    assert list_texts(read("Ada", exclude="./Ada/Diary")) == ["one", "two"]
    assert list_texts(read(["Ada/a.cha", "Ada/b[1].cha"], exclude="a.cha")) == ["two"]
    assert list_texts(read("Ada/a.cha", exclude="a.cha")) == ["one"]
    assert "is excluded by 'Dairy'" in read("Ada", exclude=["Diary", "Dairy"]).notes[1]
    with pytest.raises(InputError, match="leaves no file"):
        read("Ada", exclude="*.cha")


def test_speakers_are_listed_and_recorded(write_directory, write_file):
    path = write_directory(DATED_FILES)
    assert list_speakers(path, age="2;3", max_words=3) == {"CHI": "Target_Child", "MOT": "Mother"}
    assert list_speakers(write_file("more", "a.txt")) == {}
    assert read(path, speaker="MOT,CHI").transcripts[0].speakers == ("CHI", "MOT")
