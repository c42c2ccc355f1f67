"""Searching, wrong input, pictures, exports and commands."""

import io
import json
import math
import re
from dataclasses import replace
from functools import cache, partial
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import nltk
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import ubpcfg
from tests.exploration.runs import SERIAL_OPTIONS, fit_to_recovery, fit_without_warmup
from ubpcfg import InputError, simulated
from ubpcfg.cli import main
from ubpcfg.exploration.display import format_as_text
from ubpcfg.exploration.plots import plot_tree
from ubpcfg.exploration.queries import find_sign, match_pattern
from ubpcfg.tables import format_csv

UNUSUAL_WORDS = ["=1+1", "<b>", "$x^$", "_", "NOUN", "it's", "größer"]


@pytest.fixture(scope="module")
def unusual_run():
    lines = [(frame, word) for frame in ("more", "my") for word in UNUSUAL_WORDS] + [(word,) for word in UNUSUAL_WORDS]
    return ubpcfg.fit(lines * 3, chains=1, warmup=20, draws=10, concentration=1, **SERIAL_OPTIONS)


@given(
    st.lists(st.sampled_from(["_", "big", "can", "*", "b*", "*e*", "zzz"]), min_size=1, max_size=3),
    st.booleans(),
    st.booleans(),
)
def test_patterns_match_like_regular_expressions(words, start, end):
    inventory = fit_without_warmup().problem.inventory
    body = " ".join(word if word == "_" else "(?!_)" + word.replace("*", r"\S*") for word in words)
    shape = re.compile("^" * start + f" {body} " + "$" * end)
    expected = [bool(shape.search(f" {inventory.text(sign)} ")) for sign in range(len(inventory))]
    assert match_pattern(inventory, "^" * start + " ".join(words) + "$" * end).tolist() == expected


def test_every_sign_is_found_as_it_is_printed(unusual_run):
    inventory = unusual_run.problem.inventory
    assert [find_sign(inventory, inventory.text(sign)) for sign in range(len(inventory))] == list(range(len(inventory)))


def test_typed_text_is_read_like_the_corpus(unusual_run):
    run = fit_to_recovery()
    assert run.parse(" Where’s big Ball? ").words == ("where's", "big", "ball")
    assert run.timeline("I want ___.").equals(run.timeline("i want _"))
    assert unusual_run.parse("More NOUN.").said == 3


def test_why_there_is_no_parse():
    run = fit_to_recovery()
    unknown, new = run.parse("I want big zebra fell down"), run.parse("oh dear thank you")
    assert (unknown.unknown, unknown.parsed, len(unknown)) == (["zebra"], 0, 0)
    assert "zebra" in str(unknown) and run.parse("zebra").pieces == []
    assert (new.unknown, new.pieces) == ([], ["oh dear", "thank you"])
    table = run.surprisal(["zebra gone", "ball gone", "zebra gone"])
    assert table["unknown"].tolist() == ["zebra", "", "zebra"] and table["surprisal"].isna().tolist() == [
        True,
        False,
        True,
    ]
    with pytest.raises(InputError, match="zebra"):
        unknown.plot()


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda run: run.examples("want want _"), "not a candidate"),
        (lambda run: run.onset("I want X"), "never have 'x' .a slot is written _"),
        (lambda run: run.fillers("no"), "no slot"),
        (lambda run: run.parse(" ? "), "no words"),
        (lambda run: run.parse("no", n=0), "at least 1"),
        (lambda run: run.parse("no " * 101), "limit"),
        (lambda run: run.parse("no", support="all"), "no support"),
        (lambda run: run.signs(min_probability=50), "from 0 to 1"),
        (lambda run: run.categories(5000), "at most"),
        (lambda run: run.generate(10**9), "at most"),
        (lambda run: run.changes("other.nc"), "ubpcfg.load"),
        (lambda run: run.surprisal(), "no test set"),
    ],
)
def test_wrong_questions(question, message):
    with pytest.raises(InputError, match=message):
        question(fit_to_recovery())


def test_best_parses_any_string_of_known_words_and_marks_unused_signs():
    run = fit_without_warmup("best")
    used = set(run.signs()["sign"])
    word = next(word for word in run.problem.inventory.words if not any(f"{word} " in sign for sign in used))
    assert len(run.parse([word, word], support="signs")) == 0
    analyses = run.parse([word, word])
    assert (analyses.support, str(analyses[0])) == ("candidates", f"{word} [{word}]")
    assert f"{word} _" in analyses.unused_signs[0]
    assert f"needs unused signs: {word} _" in str(analyses)
    assert run.parse(run.train.sentences[0]).unused_signs[0] == []
    assert len(run.parse([word, "zebra"])) == 0


def test_one_chain_or_one_draw_gives_no_interval(unusual_run):
    tables = [
        unusual_run.signs(),
        unusual_run.slots(),
        unusual_run.fillers(unusual_run.slots()["sign"][0]),
        unusual_run.timeline("more _"),
        unusual_run.categories().groups,
    ]
    tables += [unusual_run.surprisal("more it's"), fit_without_warmup().surprisal(draws=1)]
    for table in tables:
        ends = table.filter(regex="_(low|high)$")
        assert ends.size and ends.isna().all(axis=None)
    assert "(" not in format_as_text(unusual_run.signs().drop(columns="sign"), unusual_run.verdict)


def test_a_run_without_slots_tags_or_ages(tmp_path):
    run = ubpcfg.fit(["no", "yes", "no"], chains=1, warmup=1, draws=4, **SERIAL_OPTIONS)
    assert run.slots().empty and run.categories().groups.empty and run.categories().members.empty
    assert "0 signs" in str(run.categories()) and set(run.changes(run)["change"]) == {"kept"}
    assert run.onset("yes")["probability"].tolist() == [1]
    assert "parts_of_speech.csv" not in [path.name for path in run.export(tmp_path)]
    for question, message in [(run.parts_of_speech, "parts of speech"), (lambda: run.plot_timeline("no"), "no ages")]:
        with pytest.raises(InputError, match=message):
            question()


def test_trees_are_drawn_with_their_words_in_order(run):
    words = max(run.train.sentences, key=len)
    tree, ax = run.parse(words)[0], plt.subplots()[1]
    for drawn in (tree, run.grammar().parse(words)):
        ax.clear()
        assert plot_tree(drawn, ax) is ax
        texts = sorted((text.get_position(), text.get_text()) for text in ax.texts if text.get_style() == "italic")
        assert tuple(text for _, text in texts) == tuple(drawn.to_nltk().leaves()) == words
        assert len(ax.lines) == len(ax.texts) - 1


def test_plots_take_and_return_axes(run):
    _, (left, right) = plt.subplots(1, 2)
    assert run.categories().plot(left, n=10) is left and left.images[0].get_array().shape == (10, 10)
    assert run.plot_timeline("where's _", "no", ax=right) is right and len(right.get_legend().texts) == 2
    assert all("not converged" in ax.get_title() for ax in (left, right))


def test_words_stay_text(unusual_run, tmp_path):
    analyses = unusual_run.parse(["more", "<b>"])
    assert "<b>" not in analyses._repr_html_() + unusual_run.categories()._repr_html_()
    assert "<b>" in ElementTree.fromstring(analyses[0]._repr_svg_()).itertext()
    unusual_run.parse(["more", "$x^$"]).plot()[0].figure.canvas.draw()
    unusual_run.categories().plot().figure.canvas.draw()
    unusual_run.export(tmp_path)
    assert "\n'=1+1," in (tmp_path / "signs.csv").read_text(encoding="utf-8")
    grammar = nltk.PCFG.fromstring((tmp_path / "grammar.pcfg").read_text(encoding="utf-8"))
    grammar.check_coverage(UNUSUAL_WORDS)


@given(st.lists(st.text("=+-@'\t\", a1", min_size=1), min_size=1))
def test_csv_cells_are_no_formulas_and_can_be_restored(cells):
    text = format_csv(pd.DataFrame({"word": cells, "number": -1.5, "truth": True}))
    back = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    assert not any(cell.lstrip(" ")[:1] in tuple("=+-@") or cell[0] == "\t" for cell in back["word"])
    assert [re.sub(r"^'(?='*(\s*[-=+@]|\t))", "", cell) for cell in back["word"]] == cells
    assert set(back["number"]) == {"-1.5"} and set(back["truth"]) == {"TRUE"}


def test_the_exported_grammar_has_the_same_probabilities_in_nltk(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(nltk.CFG, "__init__")  # its indexes cost far more than the file
        (path,) = run.export(tmp_path, "grammar", chain=1, draw=3)
    pcfg, grammar = nltk.PCFG.fromstring(path.read_text()), run.grammar(1, 3)
    assert (pcfg.start(), pcfg.productions()) == (grammar.to_nltk().start(), grammar.to_nltk().productions())

    @cache
    def compute_inside(symbols, words):
        first, rest = symbols[0], symbols[1:]
        if rest:
            return sum(
                compute_inside((first,), words[:n]) * compute_inside(rest, words[n:]) for n in range(1, len(words))
            )
        if isinstance(first, str):
            return words == (first,)
        return sum(rule.prob() * compute_inside(rule.rhs(), words) for rule in pcfg.productions(lhs=first))

    sentences = [words for words in run.train.test_sentences if len(words) <= 4][:6]
    theirs = [math.log(compute_inside((pcfg.start(),), words)) for words in sentences]
    assert theirs == pytest.approx(grammar.log_prob(sentences).tolist(), rel=1e-9)
    if not run.settings.anchored:  # an anchored grammar is exported in layers, with several derivations for a tree
        parser = nltk.ViterbiParser(pcfg, max_time=None)
        best = [math.log(next(parser.parse(words)).prob()) for words in sentences]
        assert best == pytest.approx(grammar.log_prob(sentences, best=True).tolist(), rel=1e-9)


def test_export_loses_nothing(tmp_path):
    (tmp_path / "rules.csv").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        fit_without_warmup().export(tmp_path)
    with pytest.raises(InputError, match="choose from"):
        fit_without_warmup().export(tmp_path, "words")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    paths = fit_without_warmup().export(tmp_path, overwrite=True)
    assert all("NOT CONVERGED" in path.read_text().upper().replace("_", " ") for path in paths) and len(paths) == 9


@pytest.mark.parametrize(("name", "cause"), [("file", "this is a file"), ("file/inside", "cannot make the directory")])
def test_uncreatable_output_directory_is_named(tmp_path, name, cause):
    (tmp_path / "file").write_text("mine")
    for write in (fit_without_warmup().export, ubpcfg.demo, partial(simulated.write_chat, fit_without_warmup().train)):
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            write(tmp_path / name)
    assert (tmp_path / "file").read_text() == "mine"


def test_a_converged_run_is_not_marked():
    run = replace(fit_without_warmup(), verdict=replace(fit_without_warmup().verdict, failed=()))
    assert "not_converged" not in run.signs().columns.union(run.changes(run).columns)
    assert "CONVERGED" not in str(run.parse("no")) + str(run.categories())


def test_commands(run, tmp_path):
    run.save(path := tmp_path / "run.nc")

    def run_command(name, *arguments, code=0):
        result = CliRunner().invoke(main, [name, str(path), *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.stdout if code == 0 else result.stderr

    assert run_command("signs", "--csv") == format_csv(run.signs())
    assert run_command("generate", "-n", 7, "--csv") == format_csv(run.generate(7))
    assert len(json.loads(run_command("signs", "--frames", "-n", 4, "--json"))["signs"]) == 4
    for view in ("slots", "fillers", "examples", "timeline", "onset"):
        assert "NOT CONVERGED" in run_command("signs", "where's _", f"--{view}")
        assert json.loads(run_command("signs", "where's _", f"--{view}", "--json"))[view]
    assert json.loads(run_command("parse", "Ball", "gone", "--json")) == run.parse("ball gone", 3).to_dict()
    run_command("parse", "no", "--plot", tmp_path / "tree.pdf")
    assert (tmp_path / "tree.pdf").read_bytes().startswith(b"%PDF")
    for name, cause in [("tree.pdf", "exists"), ("tree.doc", "must end in")]:  # before the utterance is looked at
        assert cause in run_command("parse", "", "--plot", tmp_path / name, code=1)
    assert run_command("export", "-o", tmp_path / "out", "--only", "signs").strip().endswith("signs.csv")
    assert "needs a sign" in run_command("signs", "--examples", code=2)
    assert "no draw 99" in run_command("export", "-o", tmp_path, "--draw", 99, code=1)
