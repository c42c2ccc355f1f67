"""From a study's groups to the tasks of their cells."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from ubpcfg.corpus import Corpus
from ubpcfg.corpus.records import compute_fingerprint
from ubpcfg.studies.design import Group, StudyDesign
from ubpcfg.studies.fits import QUICK_MAIN, FitSpec, build_fit_options
from ubpcfg.studies.groups import measures
from ubpcfg.studies.groups.cells import Cell, read_cells
from ubpcfg.studies.groups.matching import MatchedCell, match_cells
from ubpcfg.studies.groups.tasks import Task
from ubpcfg.studies.reading import prefix_errors

ANALYSIS = "groups"
_QUICK_SPLITS = 2  # the fewest that give an interval
_log = logging.getLogger(__name__)


class GroupPlan(NamedTuple):
    """The cells of all of a study's groups."""

    fits: dict[Cell, FitSpec]
    tasks: dict[Cell, list[Task]]
    left_out: dict[Cell, str]  # the reason
    remarks: list[str]


def plan_groups(design: StudyDesign, data: Path, quick: bool) -> GroupPlan:
    """Read and match the cells of every group. Whatever cannot be done is refused here, before any task starts."""
    plan = GroupPlan({}, {}, {}, [])
    variant = design.variants[0]
    for name, group in design.groups.items():
        sampling = group.sampling or variant.sampling or design.sampling
        options = build_fit_options(QUICK_MAIN if quick else sampling, design.seed)
        with prefix_errors(f"groups.{name}"):
            cells = read_cells(name, group, data, plan.remarks)
            matched = match_cells(
                cells, group.model_copy(update={"splits": _QUICK_SPLITS} if quick else {}), design.seed
            )
        for cell, reason in matched.left_out.items():
            _log.warning(f"{name}: left out {cell.label}: {reason}.")
        plan.left_out.update(matched.left_out)
        for each in matched.cells:
            stem = re.sub(r"[^\w ;.,+-]", "_", each.cell.name)  # a child's name in a table may hold any character
            read_options = each.cell.read_options
            fit = FitSpec(
                stem,
                variant.name,
                each.train,
                each.test,
                variant.settings,
                options,
                read_options,
                ANALYSIS,
                sign_prior=variant.sign_prior,
            )
            plan.fits[each.cell] = fit
            plan.tasks[each.cell] = _plan_tasks(each, fit, group)
    return plan


def _plan_tasks(matched: MatchedCell, fit: FitSpec, group: Group) -> list[Task]:
    cell = matched.cell
    caregiver = cell.input_corpus if cell.is_child and cell.input_corpus else None
    recorded_input = cell.sample.recorded_input
    gain_arguments = (matched.splits, matched.words, matched.seed)
    gain_inputs = (compute_fingerprint([repr(gain_arguments)]), recorded_input and recorded_input.digest)
    tasks = [
        Task(fit.name, measures.measure_fit, (fit,), (fit.fingerprint,), fit),
        Task(f"{fit.sample}.gains", measures.measure_gains, (cell.sample, *gain_arguments), gain_inputs),
    ]
    speech = (_hash_tagged_speech(cell.corpus), caregiver and _hash_tagged_speech(caregiver), matched.seed)
    if group.frames:
        arguments = (cell.corpus, group.frames, caregiver, matched.seed)
        tasks.append(Task(f"{fit.sample}.overlap", measures.measure_frame_overlap, arguments, (speech, group.frames)))
    if group.compare_input and caregiver:
        turns = compute_fingerprint(str(each.turn) for each in cell.corpus.utterances + caregiver.utterances)
        input_arguments = (cell.corpus, caregiver, matched.words, matched.seed)
        tasks.append(
            Task(f"{fit.sample}.input", measures.measure_input, input_arguments, (speech, turns, matched.words))
        )
    return tasks


def _hash_tagged_speech(corpus: Corpus) -> str:
    return compute_fingerprint(repr((utterance.words, utterance.tags)) for utterance in corpus.utterances)
