"""Morphemes and lemmas as tokens, from both styles of %mor."""

import json

import pytest
from click.testing import CliRunner

import ubpcfg
from ubpcfg import Corpus, InputError
from ubpcfg.cli import main


def write_chat(path, body, language="eng"):
    header = f"@UTF8\n@Begin\n@Languages:\t{language}\n@Participants:\tCHI Target_Child, MOT Mother\n"
    path.write_text(f"{header}@ID:\t{language}|Test|CHI|2;03.04||||Target_Child|||\n{body}\n@End\n", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("language", "line", "tier", "morphemes", "lemmas"),
    [
        ("eng", "dogs jumped", "n|dog-PL v|jump-PAST", "dog -pl jump -past", "dog jump"),
        ("eng", "dogs jumped", "noun|dog-Plur-Acc verb|jump-Fin-Ind-Past-P3", "dog -pl jump -past", "dog jump"),
        ("eng", "men went", "n|man&PL v|go&PAST", "man&pl go&past", "man go"),
        ("eng", "men went", "noun|man-Plur verb|go-Fin-Ind-Past-P3-irr", "men went", "man go"),
        ("eng", "it's running", "pro|it~aux|be&3S part|run-PROG", "it ~be&3s run -prog", "it be run"),
        ("eng", "it's running", "pron|it-S3~aux|be-Fin-S3 verb|run-Part-Pres-S", "it ~be run -prog", "it be run"),
        (
            "eng",
            "can't hug me",
            "aux|can-Fin~part|not verb|hug-Inf-S pron|I-Prs-Acc",
            "can ~not hug me",
            "can not hug i",
        ),
        ("eng", "Ada's t-shirt", "propn|Ada~part|s noun|t-shirt-Acc", "ada ~s t-shirt", "ada t-shirt"),
        ("eng", "untie bathtubs", "un#v|tie n|+n|bath+n|tub-PL", "un# tie bath+tub -pl", "untie bath+tub"),
        ("spa", "dame perros", "v|da~pro|me&dat=give n|perro&m-PL=hot-dog", "da ~me&dat perro&m -pl", "da me perro"),
        ("fra", "c'est", "pro:dem|ce$v:aux|être&PRES&3s", "ce$ être&pres&3s", "ce être"),
        (
            "spa",
            "casa comemos fui",
            "noun|casa-Fem verb|comer-Ind-Pres-P1 verb|ir-Ind-Past-S1",
            "casa comer -ind.pres.p1 ir&ind.past.s1",
            "casa comer ir",
        ),
    ],
)
def test_tokens_of_both_styles(tmp_path, language, line, tier, morphemes, lemmas):
    path = write_chat(tmp_path / "a.cha", f"*CHI:\t{line} .\n%mor:\t{tier} .", language)
    for tokens, expected in (("morphemes", morphemes), ("lemmas", lemmas), ("words", line.lower())):
        corpus = ubpcfg.read(path, tokens=tokens)
        assert corpus.sentences == [tuple(expected.split())]
        assert corpus.mlu_morphemes == len(morphemes.split())
        assert len(corpus.utterances[0].tags) == len(expected.split())


BODY = """*CHI:\tdogs jumped .
%mor:\tn|dog-PL v|jump-PAST .
*CHI:\tdogs .  [+ I]
%mor:\tn|dog-PL .
*MOT:\tcats .
%mor:\tn|cat-PL .
*CHI:\tno tier .
*CHI:\tcat .
%mor:\tn|cat ."""


def test_ages_tags_and_filters_are_kept(tmp_path):
    corpus = ubpcfg.read(write_chat(tmp_path / "a.cha", BODY), tokens="morphemes")
    assert str(corpus) == "1 transcript, 2 utterances, 5 morphemes, age 2;3.4"
    assert corpus.excluded == {"no usable %mor tier": 1, "postcode": 1}
    assert corpus.replace_classes("noun").sentences == [("NOUN", "-pl", "jump", "-past"), ("NOUN",)]
    assert Corpus.from_json(corpus.to_json()) == corpus


def test_mlu_in_morphemes_leaves_out_utterances_without_a_tier(tmp_path):
    path = write_chat(tmp_path / "a.cha", BODY)
    corpus = ubpcfg.read(path)
    assert corpus.summary()["mlu_morphemes"].tolist() == [2.5]
    assert Corpus.from_json(corpus.to_json()).last(1).mlu_morphemes == 1
    assert json.loads(CliRunner().invoke(main, ["corpus", str(path), "--json"]).stdout)["mlu_morphemes"] == 2.5
    text = CliRunner().invoke(main, ["corpus", str(path), "--text", "--tokens", "lemmas"]).stdout
    assert text == "dog jump\ncat\n"


def test_input_without_tiers_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("more juice\n")
    with pytest.raises(InputError, match="come from the %mor tiers of CHAT files"):
        ubpcfg.read(tmp_path / "a.txt", tokens="lemmas")
    with pytest.raises(InputError, match="1 of 1 utterances are missing"):
        ubpcfg.read(write_chat(tmp_path / "a.cha", "*CHI:\tmore juice ."), tokens="morphemes")
    with pytest.raises(InputError, match="tokens must be"):
        ubpcfg.read(tmp_path / "a.cha", tokens="letters")


@pytest.mark.slow
def test_the_two_styles_give_eve_nearly_the_same_mlu(data):
    old, new = (ubpcfg.read(data / "childes" / name) for name in ("eve-old-mor", "eve-ud-mor"))
    assert new.mlu_morphemes == pytest.approx(old.mlu_morphemes, rel=0.02)
    assert new.mlu_morphemes > 1.05 * new.n_words / len(new)


def test_no_affix_is_generated_without_a_stem(tmp_path):
    words = ["n|dog-PL", "n|cat-PL", "n|cat", "v|jump-PAST", "un#v|tie", "v|tie-PAST", "det|the", "pro|it~aux|be"]
    lines = [f"*CHI:\ta b .\n%mor:\t{first} {second} ." for first in words for second in words]
    corpus = ubpcfg.read(write_chat(tmp_path / "a.cha", "\n".join(lines)), tokens="morphemes")
    run = ubpcfg.fit(corpus, chains=1, warmup=5, draws=3, jobs=1, progress=False)
    generated = run.generate(500, support="candidates")
    hosts = {"-pl": {"dog", "cat"}, "-past": {"jump", "tie"}, "~be": {"it"}}
    assert len(generated) == 500 and generated.attrs["unbound"] > 0 and (generated["status"] == "new").any()
    for tokens in generated["utterance"].str.split():
        for previous, token in zip([None, *tokens], [*tokens, None], strict=True):
            assert previous in hosts.get(token, {previous})
            assert previous != "un#" or token in hosts["-past"]
    assert run.surprisal("dog -pl un# tie")["attested"].item()
