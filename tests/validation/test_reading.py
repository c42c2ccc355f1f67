"""Gold formats and tokenization, on invented utterances."""

import re

import pytest

import ubpcfg
from ubpcfg.exploration.consensus import ConsensusTree
from ubpcfg.validation.tokenization import Tokenizer

PHRASE_STRUCTURE = """\
; a comment (with brackets
( (S (NP (NP (NNP Wug) (POS 's)) (NN dax))
     (VP (VBZ is) (RB n't) (PP (IN in) (NP (DT the) (NN fire) (NN truck)) (NP (-NONE- *T*-1))))
     (. .)) )
"""
CONLLU = """\
# child_name = Ada
# speaker_role = Target_Child
1 The the DET _ _ 2 det _ _
2-3 wug's _ _ _ _ _ _ _ _
2 wug wug NOUN _ _ 7 nsubj _ _
3 's be AUX _ _ 7 cop _ _
4 , , PUNCT _ _ 2 punct _ _
5 in in ADP _ _ 7 case _ _
6 my my PRON _ _ 7 nmod _ _
7 dax dax NOUN _ _ 0 root _ _
8 very very ADV _ _ 9 advmod _ _
9 often often ADV _ _ 7 advmod _ _

# child_name = Ada
# speaker_role = Target_Child
1 a a DET _ _ 2 det _ _
2 wug wug NOUN _ _ 3 nsubj _ _
3 came come VERB _ _ 0 root _ _
4 with with ADP _ _ 5 case _ _
5 wings wing NOUN _ _ 2 nmod _ _

# child_name = Ada
# speaker_role = Target_Child
# gold_annotation = False
1 wug wug NOUN _ _ 0 root _ _

# child_name = Ada
# speaker_role = Target_Child
1 dax dax NOUN _ _ _ _ _ _

# child_name = Bo
# speaker_role = Target_Child
1 blick blick NOUN _ _ 0 root _ _
"""
CONLLU = re.sub(r"(?m)^\d.*", lambda line: line[0].replace(" ", "\t"), CONLLU)
CHAT = """\
@Begin
@Participants:\tCHI Target_Child, MOT Mother
*CHI:\tthe [/] the wug's , in my dax .
%mor:\tdet|the noun|wug~aux|be cm|cm adp|in
\tpron|my noun|dax .
%gra:\t1|2|DET 2|3|SUBJ 3|3|ROOT 4|3|LP 5|3|JCT 6|7|MOD
\t7|5|POBJ 8|3|PUNCT
*CHI:\tmy wug .
%mor:\tpron|my noun|wug .
*MOT:\tmy dax .
%mor:\tpron|my noun|dax .
%gra:\t1|2|MOD 2|0|ROOT 3|2|PUNCT
@End
"""


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "gold.txt").write_text(text, encoding="utf-8", newline="")
        return ubpcfg.read_gold(tmp_path / "gold.txt", **options)

    return write_and_read


def format_tree(tree):
    return str(ConsensusTree(tree.words, dict.fromkeys(tree.spans, 1.0)))


def test_bracketed_trees_lose_punctuation_and_traces(read_text):
    (tree,) = read_text(PHRASE_STRUCTURE).trees
    assert format_tree(tree) == "[[wug 's] dax] [is n't [in [the fire truck]]]"
    assert " ".join(tree.tags) == "NNP POS NN VBZ RB IN DT NN NN"
    assert read_text("(S (NP the wug) (V daxes))").trees[0].tags == ("", "", "V")


def test_dependency_spans_are_contiguous_subtrees(read_text):
    gold = read_text(CONLLU, child="Ada")
    assert list(map(format_tree, gold.trees)) == ["[the wug's] in my dax [very often]", "a wug came [with wings]"]
    assert gold.trees[0].tags[:3] == ("det", "noun", "adp")
    assert gold.excluded == {"gold_annotation = False": 1, "no dependency tree": 1}
    assert not gold.is_automatic


def test_gra_tiers_are_automatic(read_text):
    gold = read_text(CHAT)
    assert list(map(format_tree, gold.trees)) == ["[the wug's] [in [my dax]]"]
    assert gold.excluded == {"no usable %gra tier": 1}
    assert gold.is_automatic
    assert read_text(CHAT, speaker="MOT").sentences == [("my", "dax")]


@pytest.mark.parametrize("text, options", [(PHRASE_STRUCTURE, {}), (CONLLU, {"child": "Ada"}), (CHAT, {})])
def test_a_byte_order_mark_crlf_and_trailing_blanks_change_nothing(read_text, text, options):
    assert read_text("\ufeff" + text.replace("\n", " \r\n") + "\r\n", **options) == read_text(text, **options)


@pytest.mark.parametrize(
    "text, options, cause",
    [
        ("(S (N wug))\n(S (N dax)\n", {}, r"line 2: this tree's \( is never closed"),
        ("(S (N wug))\n(S (N dax)))\n", {}, "line 2: '\\)' is outside any tree"),
        ("((the wug) ((is) here))", {}, "line 1: a node has no label"),
        ("(S (N wug))", {"child": "Ada"}, "give no child"),
        ("the wug\n", {}, "not gold trees"),
        ("", {}, "not gold trees"),
        (CONLLU, {}, "several children"),
        (CONLLU.replace("0\troot", "9\troot", 1), {"child": "Ada"}, "line 3: the HEAD fields"),
        (CONLLU.replace("0\troot", "99\troot", 1), {"child": "Ada"}, "line 3: the HEAD fields"),
        (CHAT.replace("%gra", "%com"), {}, "no usable %gra tier 2"),
        (CHAT, {"tokens": "morphemes"}, "over words"),
    ],
)
def test_bad_input_names_the_cause(read_text, text, options, cause):
    with pytest.raises(ubpcfg.InputError, match=cause):
        read_text(text, **options)


@pytest.mark.parametrize(
    "training, expected",
    [
        (["wug's fire+truck"], "[wug's dax] [isn't [in [the fire+truck]]]"),
        (["wug 's fire_truck"], "[[wug 's] dax] [is n't [in [the fire_truck]]]"),
        (["fire_truck", "fire truck", "a fire truck"], "[wug's dax] [isn't [in [the fire truck]]]"),
    ],
)
def test_clitics_and_compounds_are_joined_as_in_the_training_data(read_text, training, expected):
    tokenizer = Tokenizer({tuple(text.split()): 1 for text in training})
    assert format_tree(tokenizer.retokenize_tree(read_text(PHRASE_STRUCTURE).trees[0])) == expected


def test_a_clitic_that_opens_a_constituent_is_deleted_from_it(read_text):
    (tree,) = read_text("(S (N it) (VP (V 's) (R not) (NP (D a) (N t-shirt))))").trees
    joined = Tokenizer({("it's", "t+shirt"): 1}).retokenize_tree(tree)
    assert format_tree(joined) == "it's [not [a t+shirt]]"
    assert joined.tags == ("N", "R", "D", "N")
