"""`ubpcfg.learn_chunks`: the learner run through transcripts in order of time."""

from collections.abc import Iterable, Iterator

from ubpcfg.corpus import Corpus, Transcript
from ubpcfg.corpus.records import Sentence
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import Utterances, convert_to_corpus, prepare_test_set
from ubpcfg.rivals.chunks.learner import ChunkLearner
from ubpcfg.rivals.chunks.results import Attempt, ChunkSimulation
from ubpcfg.rivals.scores import compute_chance
from ubpcfg.signs.limits import check_lengths


def learn_chunks(
    child: Utterances, caregiver: Utterances | None = None, *, test: Utterances | None = None
) -> ChunkSimulation:
    """Run the Chunk-Based Learner, which tries to produce each multiword utterance of the child before learning it.

    Parameters
    ----------
    child : Corpus or list of str
        The child's speech, in order.
    caregiver : Corpus or list of str, optional
        Other speech to learn from. In a recording that also has the child, the turns are interleaved, and any that are
        the child's own count once. Other transcripts come before the child's of the same age.
    test : Corpus or list of str, optional
        Later speech of the child. Learning stops where it starts, and its distinct multiword utterances are scored.

    Returns
    -------
    ChunkSimulation
        The production scores, the chunk inventory and the learner.

    Raises
    ------
    InputError
        The child has no multiword utterance, or `test` overlaps `child`.
    """
    child_corpus = convert_to_corpus(child, "child")
    heard = convert_to_corpus([] if caregiver is None else caregiver, "caregiver")
    check_lengths(child_corpus.sentences)
    if not child_corpus.distinct():
        raise InputError("the child has no utterance of two or more words")
    test_sentences = []
    if test is not None:
        test = convert_to_corpus(test, "test")
        test_sentences = prepare_test_set(test, child_corpus, distinct=True).sentences
        heard = _select_speech_before(heard, child_corpus, test)
    return simulate_learner(child_corpus, heard, test_sentences)


def simulate_learner(child: Corpus, heard: Corpus, test_sentences: Iterable[Sentence]) -> ChunkSimulation:
    """`learn_chunks` without its checks. All of `heard` is learned before the test."""
    learner = ChunkLearner()
    attempts = []
    word_count = 0
    for transcript, sentence, is_child in _interleave_turns(child, heard):
        if is_child and len(sentence) > 1:
            attempts.append(_attempt_production(learner, sentence, transcript))
        learner.learn(sentence)
        word_count += len(sentence)
    held_out = [_attempt_production(learner, sentence, None) for sentence in test_sentences]
    return ChunkSimulation(learner, attempts, held_out, child.n_words, word_count - child.n_words)


def _attempt_production(learner: ChunkLearner, sentence: Sentence, transcript: Transcript | None) -> Attempt:
    chunks = learner.segment(sentence)
    score = learner.compute_production_probability(sentence)
    return Attempt(tuple(chunks), score, compute_chance(chunks), transcript)


def _select_speech_before(heard: Corpus, child: Corpus, test: Corpus) -> Corpus:
    """Drop the speech in `heard` that may follow the first utterance of `test`, whose words it could repeat."""
    first = test.transcripts[0]
    test_sources = {transcript.source for transcript in test.transcripts}
    child_sources = {transcript.source for transcript in child.transcripts}
    earlier = []
    for transcript in heard.transcripts:
        if transcript.source == first.source:
            first_turn = first.utterances[0].turn
            earlier.append(transcript.keep_utterances(u for u in transcript.utterances if u.turn < first_turn))
        elif transcript.source not in test_sources:
            may_be_later = transcript.age and first.age and not transcript.age < first.age
            if transcript.source in child_sources or not may_be_later:
                earlier.append(transcript)
    return Corpus(earlier)


def _interleave_turns(child: Corpus, heard: Corpus) -> Iterator[tuple[Transcript, Sentence, bool]]:
    """Yield each utterance in order of time, with its transcript and whether it is the child's."""
    child_sources = {transcript.source for transcript in child.transcripts}
    heard_by_source = {transcript.source: transcript.utterances for transcript in heard.transcripts}
    without_child = [transcript for transcript in heard.transcripts if transcript.source not in child_sources]
    for transcript in Corpus([*without_child, *child.transcripts]).transcripts:
        is_child = transcript.source in child_sources
        turns = [(utterance, is_child) for utterance in transcript.utterances]
        if is_child:
            own_turns = {utterance.turn for utterance in transcript.utterances}
            turns += [(u, False) for u in heard_by_source.pop(transcript.source, ()) if u.turn not in own_turns]
        for utterance, is_own in sorted(turns, key=lambda turn: turn[0].turn):
            yield transcript, utterance.words, is_own
