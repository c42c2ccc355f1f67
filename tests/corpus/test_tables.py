import csv
import datetime
import io
import shutil
import unicodedata

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.samples import CASES_DIRECTORY, build_chat, list_texts, sentences
from ubpcfg import InputError, read

CLEAN = """\
id,transcript_id,utterance_order,gloss,speaker_code,speaker_role,target_child_name,target_child_age,type,part_of_speech
4,12,2,draw a X,CHI,Target_Child,Zoé,26.5,declarative,v det n
5,12,1,NA,CHI,Target_Child,Zoé,26.5,declarative,co
6,12,3,I want,CHI,Target_Child,Zoé,26.5,trail off,pro v
1,11,1,more juice,CHI,Target_Child,Zoé,24,declarative,qn n
2,11,2,say please,MOT,Mother,Zoé,24,imperative,v co
3,11,3,want xxx,CHI,Target_Child,Zoé,24,declarative,v
"""
HEADER = CLEAN.partition("\n")[0]


def assert_clean_result(corpus):
    assert list_texts(corpus) == ["more juice", "na", "draw a x"]
    assert [str(transcript.age) for transcript in corpus.transcripts] == ["2;0.0", "2;2.15"]
    assert corpus.excluded == {"unintelligible": 1, "incomplete": 1}
    assert corpus.utterances[-1].tags == ("verb", "det", "noun")


FILE_VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".5", ",5"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "Excel": "\ufeffsep=,\r\n" + CLEAN.replace("\n", ",,\r\n") + ",,,,\r\n",
    "title rows": "Zoé at home\nExported in May, 2020\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n"),
    "upper case": CLEAN.upper(),
    "spaced names": CLEAN.replace(HEADER, HEADER.replace("_", " ").title()),
    "quoted, with row names": "".join(
        f'"{n or ""}","' + row.replace(",", '","') + '"\n' for n, row in enumerate(CLEAN.splitlines())
    ),
    "pasted twice": CLEAN + CLEAN,
    "name once in upper case": CLEAN.replace("Zoé", "ZOÉ", 1),
    "name once decomposed": CLEAN.replace("Zoé", unicodedata.normalize("NFD", "Zoé"), 1),
    "name once blank": CLEAN.replace("Zoé", "", 1),
    "role once blank": CLEAN.replace("xxx,CHI,Target_Child", "xxx,CHI,"),
    "labels with a full stop": CLEAN.replace("X,CHI,Target_Child", "X,CHI.,Target_Child."),
    "full-width letters and spaces": CLEAN.replace("X,CHI", "X,ＣＨＩ").replace("trail off", "trail\u00a0off"),
    "exponent": CLEAN.replace("26.5", "2.65E+01"),
    "days": CLEAN.replace(",26.5,", ",806.375,").replace(",24,", ",730.5,"),
    "CHAT ages": CLEAN.replace(",26.5,", ",2;02.15,").replace(",24,", ",2;0.0,"),
}


@pytest.mark.parametrize("name", ["a.csv", "A.TSV", "a.txt"])
@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_give_the_clean_result(write_file, variant, name):
    assert_clean_result(read(write_file(FILE_VARIANTS[variant], name)))


def test_data_frame():
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False)
    before = frame.copy()
    assert_clean_result(read(frame))
    assert_clean_result(read(frame.set_index("transcript_id").convert_dtypes()))
    assert_clean_result(read(frame.assign(gloss=frame.gloss.str.split())))
    pd.testing.assert_frame_equal(frame, before)


def test_selection_and_filters(write_file):
    path = write_file(CLEAN, "a.csv")
    assert list_texts(read(path, speaker="mot")) == ["say please"]
    assert list_texts(read(path, age="2;2", keep_incomplete=True)) == ["na", "draw a x", "i want"]
    assert list_texts(read(path, age=24, keep_unintelligible=True)) == ["more juice", "want xxx"]
    assert "no postcodes" in read(path).notes[0]


def test_filters_that_lack_their_column_are_reported(write_file):
    corpus = read(write_file("utterance\nmore juice\n", "a.csv"))
    assert list_texts(corpus) == ["more juice"]
    assert "incomplete utterances are not left out" in corpus.notes[1]


@pytest.mark.parametrize(
    ("cell", "age"), [("2;3", "2;3"), ("2;03.15", "2;3.15"), ("27", "2;3"), ("27.0", "2;3"), ("27.5", "2;3.15")]
)
def test_ages(write_file, cell, age):
    assert str(read(write_file(f"age,gloss\n{cell},more\n", "a.csv")).transcripts[0].age) == age


def test_children_in_one_table_are_not_pooled(write_file):
    path = write_file("child,age,gloss\nAda,24,more\nBen,24,no\n", "a.csv")
    with pytest.raises(InputError, match="several children: Ada.*Ben"):
        read(path)
    assert list_texts(read(path, child="ben")) == ["no"]
    assert list_texts(read(path, pool=True)) == ["more", "no"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no header row"),
        (HEADER, "no rows"),
        ("gloss,Gloss\na,b\n", "two columns"),
        ("gloss,token_order\nmore,1\n", "single words"),
        (CLEAN.replace("more juice", "more, juice"), "line 5: 11 cells"),
        (CLEAN.replace("more juice", '"more juice'), "line 5: a quotation mark"),
        (CLEAN.replace("2,11,2", "2,,2"), "line 6: the transcript is missing"),
        (CLEAN.replace("26.5", "27.5", 1), "line 3: transcript 12 has two ages"),
        (CLEAN.replace("26.5", "two"), "line 2: 'two' is not an age"),
        (CLEAN.replace("26.5", "800"), "line 2: the age 800 looks like days"),
        ("age,gloss\n2.3,more\n", "line 2: the age 2.3 looks like years"),
        ("child,gloss\nAda,more\n,no\nBen,yes\n", "line 3: the child is missing"),
    ],
)
def test_bad_or_ambiguous_tables_are_refused(write_file, text, message):
    with pytest.raises(InputError, match=f"a.csv.*{message}"):
        read(write_file(text, "a.csv"))


@given(sentences, st.sampled_from(",\t;"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.data())
def test_rows_and_columns_may_come_in_any_order(write_file, expected, separator, quoting, data):
    rows = [
        {"transcript_id": n // 3, "utterance_order": n, "age": f"2;{n // 3}", "gloss": ", ".join(words)}
        for n, words in enumerate(expected)
    ]
    frame = pd.DataFrame(data.draw(st.permutations(rows)), columns=data.draw(st.permutations(list(rows[0]))))
    assert read(frame).sentences == expected
    assert read(write_file(frame.to_csv(sep=separator, quoting=quoting), "a.csv")).sentences == expected


@pytest.mark.parametrize("name", ["Speaker ID", "spk", "Who", "talker", "participant", "speaker_name"])
@pytest.mark.parametrize("child", ["CHI", "Child", "Target Child"])
def test_speaker_column_names(write_file, name, child):
    assert list_texts(read(write_file(f"{name},text\n{child},more\nMother,no\n", "a.csv"))) == ["more"]


@pytest.mark.parametrize("name", ["subject", "Subject ID", "participant", "participant_id", "kid", "child_code"])
def test_child_column_names(write_file, name):
    with pytest.raises(InputError, match="several children"):
        read(write_file(f"{name},speaker,text\n1,CHI,more\n2,CHI,no\n", "a.csv"))


@pytest.mark.parametrize(
    ("name", "cell", "expected"),
    [
        ("Age (mos)", "27", "2;3"),
        ("Child's age", "2;3", "2;3"),
        ("child_age_days", "100", "0;3.9"),
        ("age_years", "2.5", "2;6.0"),
        ("Age in weeks", "104", "1;11.28"),
    ],
)
def test_age_column_names(write_file, name, cell, expected):
    assert str(read(write_file(f"{name},text\n{cell},more\n", "a.csv")).transcripts[0].age) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code,text\nCHI,more\nMOT,no\n", "'code' looks like speakers"),
        (",text\nMOT,more\nMOT,no\n", "'column 1' looks like speakers"),
        ("Sprecher,text\n1,more\n2,no\n", "'Sprecher' looks like speakers"),
        ("barn,speaker,text\nZo,CHI,more\nPi,CHI,no\n", "'barn' looks like children"),
        ("case,speaker,text\nS01,CHI,more\nS01,CHI,go\nS02,CHI,no\n", "'case' looks like children"),
        ("family,speaker,text\n1,CHI,more\n2,CHI,no\n", "'family' looks like children"),
        ("ID,text\n1,more\n1,go\n2,no\n", "if the column identifies children"),
        ("form,text\nmore,more juice\njuice,more juice\n", "one row a word"),
        ("text\nMum: no\nZo: more\n", "line 2: 'Mum:' looks like a speaker"),
        ("text\nmore\nmy <cup [/] cup\n", "line 3: the bracket <"),
    ],
)
def test_columns_that_would_be_misread_are_refused(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read(write_file(text, "a.csv"))


def test_columns_can_be_mapped_and_ignored_ones_are_named(write_file):
    text = "ord,hvem,barn,alder,Activity,score\nmore,CHI,Zo,760,Play,1\nno,MOT,Zo,760,Meal,2\ngo,CHI,Pi,800,Play,3\n"
    path = write_file(text, "a.csv")
    columns = {"utterance": "ord", "speaker": "hvem", "child": "barn", "age_days": "alder"}
    corpus = read(path, columns=columns, child="Zo")
    assert (list_texts(corpus), str(corpus.transcripts[0].age)) == (["more"], "2;0.30")
    assert "Ignored the columns Activity, score of a.csv." in corpus.notes
    assert read(path, columns=[f"{field}={name}" for field, name in columns.items()], child="Zo") == corpus
    assert read(pd.read_csv(path), columns=columns, child="Zo").sentences == corpus.sentences
    assert len(read(path, columns=["utterance=ord", "ignore=hvem,barn"])) == 3
    with pytest.raises(InputError, match="no column 'who' for the speaker"):
        read(path, columns=columns | {"speaker": "who"})
    with pytest.raises(InputError, match="write FIELD=COLUMN"):
        read(path, columns="talker=hvem")


def test_a_speaker_with_the_childs_name_is_the_target_child(write_file):
    assert list_texts(read(write_file("child,speaker,text\nZo,Zo,more\nZo,Mum,no\n", "a.csv"))) == ["more"]


@pytest.mark.parametrize("options", [{}, {"forms": "spoken", "keep_incomplete": True, "postcodes": "none"}])
def test_cells_with_chat_codes_give_what_chat_gives(write_file, options):
    rows = (CASES_DIRECTORY / "chat-lines.tsv").read_text(encoding="utf-8").splitlines()[1:]
    lines = [row.split("\t")[0] for row in rows] + ["[- spa] hola .", "0 .", "more . 10_20", "ca:t ."]
    expected = read(write_file(build_chat(*lines)), **options)
    corpus = read(pd.DataFrame({"utterance": lines}), **options)
    assert (corpus.sentences, corpus.excluded, corpus.replaced) == (
        expected.sentences,
        expected.excluded,
        expected.replaced,
    )


def write_workbook(path, sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_a_workbook_gives_the_clean_result(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False)
    rows = [["Zoé at home"], [], list(frame.columns), *frame.to_numpy().tolist()]
    sheets = {"Codes": [["a", "b"]], "Speech": [[None, *row] for row in rows], "Hidden": [["gloss"], ["old"]]}
    corpus = read(write_workbook(tmp_path / "a.xlsx", sheets))
    assert_clean_result(corpus)
    assert any("sheets Codes, Hidden" in note for note in corpus.notes)
    assert read(shutil.make_archive(str(tmp_path.with_suffix(".copy")), "zip", tmp_path)) == corpus


def test_sheets_are_not_silently_pooled(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", {"Zo": [["text"], ["more"]], "Pi": [["text"], ["no"]]})
    with pytest.raises(InputError, match="several children"):
        read(path)
    assert (list_texts(read(path, child="Pi")), len(read(path, pool=True))) == (["no"], 2)


def test_bad_workbooks_are_refused(tmp_path, write_file):
    with pytest.raises(InputError, match="a.xlsx: cannot be read as a workbook"):
        read(write_file("gloss\nmore\n", "a.xlsx"))
    rows = [["age", "text"], [datetime.date(2027, 2, 3), "more"]]
    with pytest.raises(InputError, match="a.xlsx, sheet 'Zo', row 2: .* is not an age"):
        read(write_workbook(tmp_path / "a.xlsx", {"Zo": rows}))
