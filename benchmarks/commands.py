"""Time every command and its Python equivalent, each in a new process, and write the tables of the manual.

DATA is the directory that UBPCFG_DATA names for the tests. It holds childes/eve-ud-mor, childes/Manchester, gold and
word-learning.
"""

import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

PROJECT_DIRECTORY = Path(__file__).parents[1]
EVENT = "red:1 circle:1 pink:2 cross:2 above:0 right:0"
COMPILATION_NOTICE = "Compiling code"
COMPARED_JOBS = ("corpus", "fit", "evaluate", "compare", "report", "export")  # version 0.1.0 has these too
# These two keep the benchmark to about ten minutes. The second is by whether the input is small.
SMALL_ONLY_JOBS = ("compare --task order", "productivity", "study")
COMMAND_ONLY_JOBS = {True: ("compare --task order", "study"), False: ("fit", "report", "overlap", "validate")}
WRITE_TEXT_INPUTS = """import pathlib, random, ubpcfg
sentences = ubpcfg.read({path!r}, speaker="MOT").sentences
pathlib.Path("order.txt").write_text("\\n".join(map(" ".join, sentences[-30:])), encoding="utf-8")
words = [word for sentence in sentences for word in sentence]
sentences = [*sentences, *(random.Random(seed).choices(words, k=100) for seed in range(20))]
pathlib.Path("long.txt").write_text("\\n".join(map(" ".join, sentences)), encoding="utf-8")
"""


class Case(NamedTuple):
    path: str
    age: str
    warmup: int
    draws: int
    epochs: int  # of `staged`
    size: int  # likewise


class Job(NamedTuple):
    name: str
    command: str
    python: str = ""  # empty if only the command is timed
    refusal: str = ""  # a part of the expected error message


class Measurement(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    has_compiled: bool


class Checkout(NamedTuple):
    directory: Path
    cache_directory: Path


def list_ubpcfg_jobs(case: Case, data: Path, is_small: bool) -> list[Job]:
    """Return the jobs in an order in which each finds its input. `fit` writes the run that later ones open."""
    child_inputs = f"{shlex.quote(case.path)} --age '{case.age}'"
    inputs = f"{child_inputs} --speaker MOT"
    child = f"u.read({case.path!r}, age={case.age!r})"
    mother = f"u.read({case.path!r}, age={case.age!r}, speaker='MOT')"
    run = "u.load('run.nc')"
    gold = str(data / "gold/eve-adults.trees")
    rows = [
        ("corpus", f"corpus {inputs}", f"{mother}.summary()"),
        (
            "fit",
            f"fit {inputs} --hold-out 1 --chains 2 --warmup {case.warmup} --draws {case.draws} -o run.nc --overwrite",
            f"u.fit(*{mother}.hold_out(1), chains=2, warmup={case.warmup}, draws={case.draws}).save('b.nc', True)",
        ),
        ("evaluate", "evaluate run.nc", f"{run}.evaluate()"),
        ("diagnose", "diagnose run.nc", f"print({run}.diagnose())"),
        ("parse", "parse run.nc 'you want some more'", f"{run}.parse('you want some more')"),
        ("signs", "signs run.nc", f"{run}.signs()"),
        ("generate", "generate run.nc", f"{run}.generate()"),
        ("export", "export run.nc -o a --overwrite", f"{run}.export('b', overwrite=True)"),
        ("compare", "compare run.nc --baselines ngram", "u.compare('run.nc', baselines='ngram')"),
        ("report", "report run.nc -o a.html --overwrite", "u.report('run.nc')"),
        ("traceback", f"traceback {inputs} --hold-out 1", f"u.trace_back(*{mother}.hold_out(1))"),
        ("chunks", f"chunks {child_inputs} --caregiver MOT", f"u.learn_chunks({child}, {mother})"),
        (
            "overlap",
            f"overlap {inputs} --frame 'a _' --frame 'the _'",
            f"u.measure_overlap({mother}, ['a _', 'the _'])",
        ),
        (
            "compare --task order",
            "compare run.nc --task order --test order.txt --baselines ngram",
            "u.compare('run.nc', u.read('order.txt'), task='order', baselines='ngram')",
        ),
        (
            "validate",
            f"validate run.nc --gold {shlex.quote(gold)} --draws 10",
            f"u.validate({run}, {gold!r}, draws=10)",
        ),
        (
            "productivity",
            f"productivity {inputs} --words 2000 --splits 2",
            f"u.measure_productivity({mother}, words=2000, splits=2)",
        ),
        (
            "input",
            f"input {child_inputs} --caregiver MOT --no-models",
            f"u.compare_with_input({child}, {mother}, models=False)",
        ),
        ("study", "study study.toml --quick -o study-$$", "u.study('study.toml', 'study-$$', quick=True)"),
    ]
    jobs = [
        Job(name, f"ubpcfg {command}", "" if name in COMMAND_ONLY_JOBS[is_small] else f"import ubpcfg as u; {code}")
        for name, command, code in rows
        if is_small or name not in SMALL_ONLY_JOBS
    ]
    return jobs + [Job("fit, refused", "ubpcfg fit long.txt -o long.nc", refusal="too long")] * is_small


def list_staged_jobs(case: Case, data: Path, is_small: bool) -> list[Job]:
    world = f"--epochs {case.epochs} --size {case.size}"
    grammar = "staged.load('learner.json').grammar()"
    language = f"staged.read_language().resize_features({case.size})"
    pairs = f"staged.training_set({language}, {case.epochs})"
    experiment = f"E.Experiment({language}, 10, {case.epochs})"
    corpus, gold = (str(data / f"word-learning/rollins_{name}.csv") for name in ("corpus", "gold"))
    rows = [
        (f"pairs {world}", pairs),
        (f"train {world} -o learner.json", f"staged.save(staged.Learner({pairs}), 'other.json')"),
        ("inspect learner.json rules", f"{grammar}.show('rules')"),
        ("comprehend learner.json red dia mond", f"{grammar}.comprehend('red dia mond')"),
        (f"produce learner.json {EVENT}", f"{grammar}.frames.produce({EVENT!r})"),
        ("export learner.json", f"from staged import export; export.to_nltk({grammar})"),
        ("compare learner.json", f"from staged import charts as C; g = {grammar}; C.compare(g, C.probe_strings(g))"),
        (f"replicate {world} --sets 10", f"E.replicate({experiment})"),
        (f"vary event-noise 0 0.05 {world} --sets 10", f"E.vary({experiment}, 'event_noise', [0, 0.05])"),
        (f"descriptions {world} --sets 10", f"E.descriptions({experiment})"),
    ]
    if is_small:  # these have one size of input
        rows += [
            ("language", "staged.read_language()"),
            (f"draw {EVENT} -o scene.png", f"from staged import plots; plots.scene({EVENT!r}).figure.savefig('a.png')"),
            (
                f"evaluate {shlex.quote(corpus)} --gold {shlex.quote(gold)} --lexical-unit robust",
                f"staged.evaluate_lexicon(staged.read_pairs({corpus!r}), staged.read_gold({gold!r}), 'robust')",
            ),
        ]
    imports = {False: "import staged; ", True: "import staged, staged.experiments as E; "}
    return [
        Job(f"staged {command.split()[0]}", f"staged {command}", imports[code.startswith("E.")] + code)
        for command, code in rows
    ]


def write_inputs(case: Case, checkout: Checkout, directory: Path) -> None:
    """Write a study file, 30 utterances to order, and speech that ends in twenty random utterances of 100 words."""
    sample = f'path = "{Path(case.path).as_posix()}"\nage = "{case.age}"\nspeaker = "MOT"\nhold_out = 1'
    (directory / "study.toml").write_text(f'abstract = "none"\nvariants = ["paper"]\n[samples.mother]\n{sample}\n')
    measure_code(WRITE_TEXT_INPUTS.format(path=case.path), checkout, directory)


def measure_code(code: str, checkout: Checkout, directory: Path, refusal: str = "") -> Measurement:
    """Run Python code in a new process that imports from `checkout`. `$$` in it becomes a new number."""
    environment = os.environ | {"PYTHONPATH": str(checkout.directory), "NUMBA_CACHE_DIR": str(checkout.cache_directory)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    arguments = [sys.executable, "-c", code.replace("$$", str(time.time_ns()))]
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, cwd=directory, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if bool(status) != bool(refusal) or refusal not in text:
        click.echo(f"FAILED with exit status {os.waitstatus_to_exitcode(status)}: {code}\n{text[-2000:]}", err=True)
        return Measurement(math.nan, math.nan, has_compiled=False)  # an empty cell, which loses no other measurement
    click.echo(f"{seconds:6.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU: {code[:110]!r}", err=True)
    return Measurement(seconds, usage.ru_maxrss / 1024, COMPILATION_NOTICE in text)


def measure_warm_code(code: str, checkout: Checkout, directory: Path, refusal: str = "") -> Measurement:
    """Like `measure_code`, but repeat a run that compiled."""
    measurement = measure_code(code, checkout, directory, refusal)
    return measure_code(code, checkout, directory, refusal) if measurement.has_compiled else measurement


def convert_to_code(command: str) -> str:
    """Return what a command's script runs. The installed script would belong to one checkout."""
    program, *arguments = shlex.split(command)
    return f"from {program}.cli import main; main({arguments!r})"


def measure_demo(checkout: Checkout, directory: Path) -> dict[str, float]:
    """Return the seconds of a demo with an empty cache, and of a second one."""
    code = convert_to_code("ubpcfg demo -o demo-$$")
    return {name: measure_code(code, checkout, directory).seconds for name in ("demo, cold", "demo")}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option(
    "--against",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Another checkout, whose demo and main commands are timed too.",
)
@click.option("--only", multiple=True, help="Time only this row, and write no table. Most rows need `fit`.")
@click.option("--size", "sizes", multiple=True, type=click.Choice(["small", "large"]), help="Only this input.")
@click.option(
    "--cache", type=click.Path(resolve_path=True, path_type=Path), help="With --only: a Numba cache to reuse."
)
def main(data: Path, against: Path | None, only: tuple[str, ...], sizes: tuple[str, ...], cache: Path | None) -> None:
    cases = {
        "Small": Case(str(data / "childes/eve-ud-mor"), "2;0-2;1", 50, 100, 65, 10),
        "Large": Case(str(data / "childes/Manchester/Gail"), "1;0-4;0", 5, 10, 130, 20),
    }
    rows: dict[str, dict[str, str | float]] = {}
    seconds: list[dict[str, float]] = []  # by checkout and name, on the small input
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        checkouts = [Checkout(PROJECT_DIRECTORY, cache if only and cache else root / "cache")]
        checkouts += [Checkout(against, root / "other-cache")] if against else []
        for checkout in checkouts:
            seconds.append(measure_demo(checkout, root) if not only or "demo" in only else {})
        for name, value in seconds[0].items():
            rows[name] = {"Command": f"`{name}`", "Small": value}
        for size, case in cases.items():
            if sizes and size.lower() not in sizes:
                continue
            is_small = size == "Small"
            directories = [Path(tempfile.mkdtemp(dir=root)) for _ in checkouts]
            if is_small:
                write_inputs(case, checkouts[0], directories[0])
            for job in list_ubpcfg_jobs(case, data, is_small) + list_staged_jobs(case, data, is_small):
                if only and job.name not in only:
                    continue
                code = convert_to_code(job.command)
                measurement = measure_warm_code(code, checkouts[0], directories[0], job.refusal)
                row = rows.setdefault(job.name, {"Command": f"`{job.name}`"})
                row |= {size: measurement.seconds, "MB": measurement.megabytes}
                if against and is_small and job.name in COMPARED_JOBS:
                    seconds[0][job.name] = measurement.seconds
                    seconds[1][job.name] = measure_warm_code(code, checkouts[1], directories[1]).seconds
                if job.python:
                    row[f"{size}, Python"] = measure_warm_code(job.python, checkouts[0], directories[0]).seconds
    write_tables(list(rows.values()), seconds, is_complete=not only and not sizes)


def write_tables(rows: list[dict[str, str | float]], seconds: list[dict[str, float]], is_complete: bool) -> None:
    """Write the tables to the manual, or only print them if they are incomplete."""
    from benchmarks.tables import format_table, write_table  # a child's peak memory would start at that of pandas here

    columns = ["Command", "Small", "Small, Python", "Large", "Large, Python", "MB"]
    method = (
        "Wall seconds in a new process, and the peak memory of the command's largest process on its largest input. "
        "Small is 9,000 words of Eve's mother, fitted with two chains of 50 + 100 sweeps; large is 99,000 words of "
        "Gail's mother (Manchester), with 5 + 10. `staged` has 65 and 130 epochs, and 10 and 20 values a feature. "
        "The refused fit has twenty random 100-word utterances. Slow analyses are shortened: `benchmarks/commands.py` "
        "has the options."
    )
    tables = {"commands": ([{column: row.get(column) for column in columns} for row in rows], method)}
    if len(seconds) > 1:
        ratios = [
            {"Command": f"`{name}`", "Other": other, "This": seconds[0][name], "Ratio": other / seconds[0][name]}
            for name, other in seconds[1].items()
        ]
        tables["commands_against"] = ratios, "Wall seconds on the small input, of two checkouts in turn."
    for name, (table, method) in tables.items():
        if is_complete:
            write_table(name, table, method)
        else:
            click.echo(format_table(table))


if __name__ == "__main__":
    main()
