"""Where subjects recur, fit one model for new subjects and another for known ones.

Each kind of row needs its own validation. Folds that keep a subject whole stop training before it
memorises, which suits a stranger. Folds that share a subject's rows reward recalling them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mgbdt.data.examples import Examples
from mgbdt.data.folds import Fold
from mgbdt.data.tables import OneHot
from mgbdt.ensemble.bagging import Job
from mgbdt.subjects.arranging import Arrangement
from mgbdt.types import HostArray

Splitter = Callable[[Examples], list[Fold]]


def one_job(
    job: Job, rows: Arrangement, split: Splitter, subject: int | None, held: Examples | None
) -> Job:
    """The job of a model for every kind of row.

    If the user's own validation rows are mostly of known subjects, so will later rows be. Then
    the crosses may learn from a `subject`'s other rows.
    """
    job = _on(job, examples := rows.for_one_model(), split)
    if subject is None or examples.groups is not None:
        return job
    seen = checked = examples.matrix[:, subject]
    if held is not None:
        checked = held.matrix[:, subject]
    elif job.spec.holds_out:
        seen, checked = (seen[part] for part in job.find_folds()[0])
    expects_known = np.isin(checked, seen).sum() > len(checked) / 2
    return replace(job, data=replace(job.data, groups=None)) if expects_known else job


def two_jobs(job: Job, rows: Arrangement, split: Splitter, one_hot: OneHot) -> tuple[Job, Job]:
    """The jobs of the model for new subjects, and of the one for known subjects."""
    subjects = rows.subjects
    assert subjects is not None
    new = _on(job, strangers := rows.for_new_subjects(), split)
    if rows.id_column is not None:
        # A new subject's name says nothing, so this model must explain subjects by their traits.
        matrix = strangers.matrix.copy()
        matrix[:, rows.id_column] = np.nan
        new = replace(new, data=replace(new.data, inputs=one_hot.encode(matrix)))
    known = _on(job, rows.for_known_subjects(), split)
    earlier = job.earlier and job.earlier.known
    known = replace(known, key=job.key.child("known"), earlier=earlier, name="known ")
    # The rarer kind of row gets fewer members.
    sizes = rows.sizes
    expects_known = subjects.is_named and bool(np.sum(sizes == 1) < sizes.sum() / 2)
    return replace(new, is_light=expects_known), replace(known, is_light=not expects_known)


def mixed_scores(rows: Arrangement, new: HostArray, known: HostArray) -> HostArray:
    """Each row's out-of-fold scores, from the model that a later row like it would get.

    Later rows often belong to a subject that a column names, but are seldom near-copies.
    """
    if rows.subjects is None or not rows.is_named:
        return new
    recurs = np.bincount(rows.subjects.numbers)[rows.subjects.numbers] > 1
    return np.where(recurs[:, None] & ~np.isnan(known), known, new)


def _on(job: Job, examples: Examples, split: Splitter) -> Job:
    data = replace(job.data, groups=examples.any_groups)
    find_folds = cache(partial(split, examples))
    return replace(job, data=data, find_folds=find_folds, is_by_time=examples.periods is not None)
