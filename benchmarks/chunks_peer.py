"""Compare the Chunk-Based Learner with an independent implementation, and with its authors' own.

    python -m benchmarks.chunks_peer PEER_DIR AUTHORS_DIR [--python PYTHON2]

PEER_DIR is a copy of github.com/marisacasillas/CBL-Roete, AUTHORS_DIR one of github.com/StewartMcCauley/CBL, and
PYTHON2 a Python 2.7 with NumPy. The peer's `CBLmodel.py` runs only after the indentation of the two lines before the
`return` of `evaluate_and_save` is corrected.

The inputs and the protocol are the peer's: learn from the caregivers up to an age, then produce those utterances of
the child at that age that the peer scored, one-word utterances included. The peer's scores are its stored outputs. It
is timed on its smallest input, which favours it, since its time grows with the square of the input's size.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import pandas as pd

from benchmarks.tables import write_table
from ubpcfg.corpus.records import Sentence
from ubpcfg.rivals.chunks.learner import Chunk, ChunkLearner

PEER = "Roete et al."
AUTHORS = "McCauley & Christiansen"
OURS = "Ours"
WITH_PEER_RULE = "Ours, learning as Roete et al."
TIMED_CHILD = "Alex"
TIMED_AGE = "1_6"
MARKER = "#"

# Python 2. It reads the utterances to learn and to produce, and prints the scores and the inventory.
AUTHORS_DRIVER = """
import json, random, sys
execfile(sys.argv[1])
random.seed(0)
heard, targets = json.load(sys.stdin)
model = CBL_Model()
for words in heard:
    model.process(" ".join(["*MOT:"] + words + ["."]))
scores = []
for words in targets:
    model.spa = 0
    model.big_spa(" ".join(["*CHI:"] + words + ["."]))
    scores.append(model.spa)
json.dump([scores, model.UniChunks], sys.stdout)
"""


class PeerRuleLearner(ChunkLearner):
    """Our production, with the peer's departures from the authors' learning rule.

    The marker is a word that chunks can hold. The mean is over pair tokens. A pair that stored chunks hold twice is
    stored as a chunk by itself, which discards the words before it. The words pending at the end are not stored.
    """

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self._pair_token_count = 0
        super().__init__(sentences)

    def learn(self, sentence: Sentence) -> list[Chunk]:
        chunks: list[Chunk] = []
        pending: Chunk = ()
        for pair in pairwise([MARKER, *sentence]):
            self._word_counts[pair[1]] += 1
            self._pair_counts[pair] += 1
            probability = self._pair_counts[pair] / self._word_counts[pair[1]]
            is_boundary = probability <= self._probability_sum / max(self._pair_token_count, 1)
            self._probability_sum += probability
            self._pair_token_count += 1
            if self._join_counts[pair] >= 2:
                self._store_chunk(chunks, pair, successor=pending if pair in self.chunk_counts else pair)
                pending = ()
            elif is_boundary:
                self._store_chunk(chunks, pending + pair[:1], successor=pending + pair[:1])
                pending = ()
            else:
                pending += pair[:1]
        return chunks

    def _store_chunk(self, chunks: list[Chunk], chunk: Chunk, successor: Chunk) -> None:
        """Append `chunk`, and count `successor` as what followed the one before it."""
        if chunks:
            self._chunk_pair_counts[() if chunks[-1] == (MARKER,) else chunks[-1], successor] += 1
        self._count_chunk(chunk)
        self._join_counts.update(set(pairwise(chunk)))
        chunks.append(chunk)


def read_inputs(directory: Path, child: str, age: str) -> list[list[Sentence]]:
    """Return the caregivers' and the child's utterances, without the marker that starts each line."""
    prefix = directory / "model_input" / "cumulativesampledcorpus" / "c_corpusProvidence"
    paths = (Path(f"{prefix}_{speaker}{child}_age{age}.txt") for speaker in ("caregivers_", "child"))
    return [[tuple(line.split()[1:]) for line in path.read_text("utf-8").splitlines()] for path in paths]


def score_programs(peer_directory: Path, authors_directory: Path, python: str) -> tuple[pd.DataFrame, list[bool]]:
    """Return each program's score by utterance, and by input whether our inventory equals the authors'."""
    frames = []
    has_equal_inventory = []
    for path in sorted((peer_directory / "model_output").glob("c_*_productiontask.csv")):
        child, age = re.findall(r"_child(\w+)_age(\d_\d)", path.name)[0]
        heard, produced = read_inputs(peer_directory, child, age)
        heard = list(filter(None, heard))
        peer = pd.read_csv(path, sep=";").query("not skipped")
        targets = [produced[index] for index in peer["num"]]
        command = [python, "-c", AUTHORS_DRIVER, str(authors_directory / "cbl_commented.py")]
        output = subprocess.check_output(command, input=json.dumps([heard, targets]), text=True)
        authors_scores, authors_chunks = json.loads(output)
        learners = {OURS: ChunkLearner(heard), WITH_PEER_RULE: PeerRuleLearner(heard)}
        inventory = Counter({tuple(text.split()): n for text, n in authors_chunks.items() if text not in ("", MARKER)})
        has_equal_inventory.append(inventory == learners[OURS].chunk_counts)
        scores = {name: list(map(each.compute_production_probability, targets)) for name, each in learners.items()}
        scores |= {AUTHORS: authors_scores, PEER: peer["reconstructed"].astype(float).to_numpy()}
        frames.append(pd.DataFrame(scores).assign(child=child))
    return pd.concat(frames), has_equal_inventory


def measure_cpu_seconds(command: Sequence[str | Path], directory: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_programs(peer_directory: Path, python: str) -> tuple[float, float, int]:
    """Return the CPU seconds of the peer's process and of `ubpcfg chunks`, and the number of utterances learned."""
    heard, produced = read_inputs(peer_directory, TIMED_CHILD, TIMED_AGE)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "model_input").symlink_to(peer_directory / "model_input")
        (directory / "model_output").mkdir()
        for file_name, sentences in (("heard.txt", heard), ("produced.txt", produced)):
            (directory / file_name).write_text("\n".join(map(" ".join, sentences)), "utf-8")
        peer = [python, peer_directory / "CBLmodel.py", "--type=c", f"--child={TIMED_CHILD}", f"--age={TIMED_AGE}"]
        ours = [sys.executable, "-c", "from ubpcfg.cli import main; main()", "chunks", "heard.txt"]
        ours += ["--test", "produced.txt"]
        return measure_cpu_seconds(peer, directory), measure_cpu_seconds(ours, directory), len(heard)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer_directory", type=Path)
    parser.add_argument("authors_directory", type=Path)
    parser.add_argument("--python", default="python2")
    arguments = parser.parse_args()
    peer_directory = arguments.peer_directory.resolve()
    peer_seconds, our_seconds, utterance_count = time_programs(peer_directory, arguments.python)
    scores, has_equal_inventory = score_programs(peer_directory, arguments.authors_directory, arguments.python)
    by_child = scores.groupby("child").mean()
    print(by_child.round(3).to_string(), end="\n\n")
    write_table(
        "chunks_peer",
        [{name: f"{by_child[name].mean():.1%}" for name in (OURS, AUTHORS, PEER, WITH_PEER_RULE)}],
        f"Mean of six children, one-word utterances included. Our inventory equals the authors' on "
        f"{sum(has_equal_inventory)} of {len(has_equal_inventory)} inputs. On {utterance_count:,} utterances `chunks` "
        f"takes {our_seconds:.1f} CPU seconds, {peer_seconds / our_seconds:.0f} times less than Roete et al.",
    )


if __name__ == "__main__":
    main()
