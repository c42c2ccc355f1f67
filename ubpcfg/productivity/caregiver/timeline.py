"""The order in time of a child's and a caregiver's utterances, which are read as two corpora."""

from itertools import dropwhile, takewhile

from ubpcfg.corpus import Corpus


def rank_shared_recordings(child: Corpus, caregiver: Corpus) -> dict[str, int]:
    """By `Transcript.source`: the index in time of each recording in which both speak, in known turns."""
    sources = {each.source for each in caregiver.transcripts if each.utterances[0].turn}
    shared = dict.fromkeys(each.source for each in child.transcripts if each.source in sources)
    return {source: index for index, source in enumerate(shared)}


def split_in_time(child: Corpus, caregiver: Corpus, share: float) -> tuple[Corpus, Corpus, Corpus, Corpus]:
    """Hold out the last `share` of the child's utterances, and the caregiver's speech from that moment on.

    Otherwise a model could learn from the very turns that the child's test utterances repeat.

    Returns
    -------
    tuple of Corpus
        The child's earlier and later speech, and then the caregiver's.
    """
    child_earlier, child_later = child.hold_out(share)
    ranks = rank_shared_recordings(child, caregiver)
    first_later = next(dropwhile(lambda each: each.source not in ranks, child_later.transcripts), None)
    if first_later is None:
        return child_earlier, child_later, *caregiver.hold_out(share)
    start = (ranks[first_later.source], first_later.utterances[0].turn)
    earlier = []
    later = []
    for transcript in caregiver.transcripts:
        if transcript.source in ranks:
            times = ((ranks[transcript.source], utterance.turn) for utterance in transcript.utterances)
            earlier_count = len(list(takewhile(start.__gt__, times)))
        else:
            is_earlier = transcript.age and first_later.age and transcript.age < first_later.age
            earlier_count = len(transcript) if is_earlier else 0
        earlier.append(transcript.slice_utterances(0, earlier_count))
        later.append(transcript.slice_utterances(earlier_count, len(transcript)))
    return child_earlier, child_later, Corpus(earlier), Corpus(later)
