"""From a sign back to the transcript."""

import json
import shutil

import h5py
import pytest
from click.testing import CliRunner

import ubpcfg
from ubpcfg.cli import main
from ubpcfg.corpus.concordance import cite_utterances

CHAT = """@UTF8
@Begin
@Participants:\tCHI Target_Child, MOT Mother
*CHI:\tmore juice .
%mor:\tqn|more n|juice .
*MOT:\tdo you want
\tsome more ? \x151_2\x15
@Comment:\ta pause
*CHI:\txxx .
*CHI:\t<mo> [/] More juice [!] .
*CHI:\tno .
@End
"""
EXPECTED = (10, "*CHI:\t<mo> [/] More juice [!] .", "*MOT:\tdo you want some more ?\n*CHI:\txxx .")


def cite_corpus(corpus, **options):
    pairs = [(transcript, utterance) for transcript in corpus.transcripts for utterance in transcript.utterances]
    return cite_utterances(pairs, 2, **options)


@pytest.fixture
def chat_path(tmp_path):
    (tmp_path / "Ada").mkdir()
    (tmp_path / "Ada/a.cha").write_text(CHAT, newline="\r\n")
    return tmp_path / "Ada/a.cha"


def test_a_chat_line_is_quoted_with_the_turns_of_all_speakers(chat_path, tmp_path):
    first, second, _ = cite_corpus(ubpcfg.read(chat_path))
    assert first == (str(chat_path), 4, "*CHI:\tmore juice .", "")
    assert second[1:] == EXPECTED
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path, "Ada")
    assert cite_corpus(ubpcfg.read(archive))[1] == (f"{archive}/Ada/a.cha", *EXPECTED)


def test_sampled_replaced_and_stored_utterances_keep_their_lines(chat_path):
    corpus = ubpcfg.read(chat_path.with_name("a.cha")).last(2).sample(2)
    assert [each.line for each in cite_corpus(ubpcfg.Corpus.from_json(corpus.to_json()))] == [10, 11]
    chat_path.write_text(CHAT.replace("[!] .", "[!] .\n%mor:\tqn|more n|juice ."))
    assert [each.line for each in ubpcfg.read(chat_path).replace_classes("noun").utterances] == [4, 10, 12]


def test_tables_and_text_are_quoted(tmp_path):
    rows = ["transcript,order,who,utterance", "b,1,CHI,no", "a,2,CHI,More juice!", "a,1,MOT,Want some?"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    citations = cite_corpus(ubpcfg.read(tmp_path / "a.csv", columns={"speaker": "who"}))
    assert [each[1:] for each in citations] == [(2, "CHI:\tno", ""), (3, "CHI:\tMore juice!", "MOT:\tWant some?")]
    (tmp_path / "a.txt").write_text("No.\n\nMore juice!\n")
    assert cite_corpus(ubpcfg.read(tmp_path / "a.txt"))[1][1:] == (3, "More juice!", "No.")


def test_a_changed_file_is_never_quoted_and_a_moved_one_is_found(chat_path, tmp_path, caplog):
    corpus = ubpcfg.read(chat_path)
    shutil.copytree(chat_path.parent, tmp_path / "moved")
    chat_path.write_text(CHAT.replace("juice", "milk"))
    assert cite_corpus(corpus)[1] == ("a.cha", 10, None, None)
    assert caplog.text.count("moved or changed") == 1
    assert cite_corpus(corpus, search_path=tmp_path / "moved")[1] == (str(tmp_path / "moved/a.cha"), *EXPECTED)


@pytest.mark.parametrize("source", ["Ada", "Ada/a.cha", "all.zip"])
def test_a_stored_corpus_finds_its_files_without_the_names_of_their_directories(chat_path, tmp_path, source):
    home = tmp_path / "jsmith"
    shutil.copytree(chat_path.parent, home / "Ada")
    shutil.copy(chat_path, home / "Ada/copy.cha")  # its note is stored too
    shutil.make_archive(home / "all", "zip", home, "Ada")
    for index in range(1000):  # several have the hash of the name "jsmith"
        (tmp_path / str(index)).mkdir()
    corpus = ubpcfg.read(home / source)
    stored = corpus.to_json()
    assert not [name for name in ("jsmith", tmp_path.name, tmp_path.parent.name) if name in stored]
    restored = ubpcfg.Corpus.from_json(stored)
    assert restored.to_json() == stored
    assert cite_corpus(restored) == cite_corpus(corpus)
    assert cite_corpus(restored)[1][1:] == EXPECTED


def test_examples_of_a_saved_run(chat_path, tmp_path):
    run = ubpcfg.fit(ubpcfg.read(chat_path), chains=1, warmup=2, draws=3, jobs=1, progress=False)
    run.save(tmp_path / "run.nc")
    assert tmp_path.name.encode() not in (tmp_path / "run.nc").read_bytes()
    with h5py.File(tmp_path / "run.nc") as file:  # the text is compressed
        assert tmp_path.name.encode() not in file["ubpcfg/data/train"][()].tobytes()
    arguments = ["signs", str(tmp_path / "run.nc"), "no", "--examples", "--turns", "1"]
    (row,) = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)["examples"]
    assert [row[key] for key in ("file", "line", "original", "preceding")] == [
        str(chat_path),
        11,
        "*CHI:\tno .",
        EXPECTED[1],
    ]
    assert f"line 11)\n  {EXPECTED[1]}\n> *CHI:\tno ." in CliRunner().invoke(main, arguments).stdout
    assert b"some more" not in run.train.to_json().encode()  # a run holds no speech that was not selected
