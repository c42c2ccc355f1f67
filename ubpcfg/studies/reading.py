"""Reading a study file and the transcripts that it names."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from ubpcfg.corpus import Corpus, read
from ubpcfg.corpus.messages import format_names
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import prepare_test_set
from ubpcfg.model.custom import load_function
from ubpcfg.studies.design import Sample, Source, StudyDesign
from ubpcfg.validation.reading import read_gold
from ubpcfg.validation.runs import INHERITED_OPTIONS
from ubpcfg.validation.treebank import Treebank


class DataSplit(NamedTuple):
    train: Corpus
    held_out: Corpus
    test: Corpus  # the distinct held-out utterances of two or more words


@contextmanager
def prefix_errors(subject: object) -> Iterator[None]:
    """Put the subject in front of any error's message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


def read_study_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the study file: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("the study file is not UTF-8 text; save it as UTF-8") from None


def parse_design(text: str) -> StudyDesign:
    try:
        return StudyDesign.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explain_syntax_error(str(error), text)) from None
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"] if part != "[key]")
        if first["type"] == "missing":
            raise InputError(f"{key} is missing") from None
        value = "" if isinstance(first["input"], dict) else f" = {first['input']!r}"
        prefix = f"{key}{value}: " if key else ""
        raise InputError(prefix + first["msg"].removeprefix("Value error, ")) from None


def resolve_sign_priors(design: StudyDesign, directory: Path) -> StudyDesign:
    """Check that each variant's `sign_prior` loads from the study file's `directory`, and make its path absolute."""
    variants = []
    for variant in design.variants:
        reference = variant.sign_prior and str(directory.resolve() / Path(variant.sign_prior).expanduser())
        if reference:
            with prefix_errors(f"variant {variant.name}"):
                load_function(reference)
        variants.append(variant.model_copy(update={"sign_prior": reference}))
    return design.model_copy(update={"variants": variants})


def _explain_syntax_error(message: str, text: str) -> str:
    """Add the line and the likely cause to TOML's own message."""
    location = re.search(r" \(at line (\d+), column \d+\)", message)
    if not location:
        return f"{message}; a bracket or quotation mark may not be closed"
    line = text.split("\n")[int(location[1]) - 1].strip()
    causes = {
        "[“”‘’„]": "use straight quotation marks",
        r"[^\S \t]|[\u200b\ufeff]": "the line has an invisible character, such as a non-breaking space",
        r"\\": "write / in paths",
        r"=\s*(True|False|TRUE|FALSE)": "write true and false in lower case",
        r"=\s*[\d.]+,\d": "write numbers without commas, as in 5000 or 0.05",
        r"=\s*[^\s\"'\[{]": 'put text and ages in quotation marks, as in age = "2;0-2;3"',
        r"^[^=\[\]]*$": "write key = value, and start a comment with #",
    }
    cause = next((f"; {cause}" for pattern, cause in causes.items() if re.search(pattern, line)), "")
    return f"line {location[1]}: {message[: location.start()]} in {line[:80]!r}{cause}"


def find_input(relative_path: str, data: Path) -> Path:
    """A directory may also be there as the zip that TalkBank offers."""
    path = data / Path(relative_path).expanduser()
    existing_path = next((option for option in (path, Path(f"{path}.zip")) if option.exists()), None)
    if existing_path is None:
        entries = format_names(sorted(entry.name for entry in data.iterdir() if not entry.name.startswith(".")))
        raise InputError(
            f"{path}: no such file, directory or zip. The data directory (--data) holds {entries or 'nothing'}"
        )
    return existing_path


def read_source(source: Source, data: Path) -> Corpus:
    existing_path = find_input(source.path, data)
    corpus = read(existing_path, **source.options)
    if not corpus:
        raise InputError(" ".join([f"{existing_path}: no usable utterances.", *corpus.describe_changes()]))
    return corpus


def sample_training_data(sample: Sample, split: DataSplit, earlier: dict[str, DataSplit], seed: int) -> DataSplit:
    """Apply any keys sample_*. A name stands for the training data of one of the `earlier` samples."""
    options: dict[str, Any] = {}
    for key in ("utterances", "words", "lengths", "vocabulary"):
        value = getattr(sample, f"sample_{key}")
        if isinstance(value, str):
            if value not in earlier:
                raise InputError(f"sample_{key} = {value!r}: no sample of that name comes earlier in the file")
            value = earlier[value].train
        if value is not None:
            options[key] = value
    return split._replace(train=split.train.sample(seed=seed, **options)) if options else split


def read_sample(sample: Sample, data: Path) -> DataSplit:
    train = read_source(sample, data)
    if sample.hold_out:
        train, held_out = train.hold_out(sample.hold_out)
    else:
        held_out = read_source(sample.model_copy(update={"path": sample.test, "age": None}), data)
    return DataSplit(train, held_out, prepare_test_set(held_out, train, distinct=True))


def read_treebanks(design: StudyDesign, data: Path) -> dict[str, Treebank]:
    """Read the gold trees of the samples that have any, with each sample's filters."""
    treebanks = {}
    for name, sample in design.samples.items():
        if sample.gold:
            options = sample.model_dump(include=set(INHERITED_OPTIONS)) | sample.gold.model_dump(exclude={"path"})
            with prefix_errors(f"samples.{name}.gold"):
                treebanks[name] = read_gold(find_input(sample.gold.path, data), **options)
    return treebanks
