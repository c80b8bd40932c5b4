"""Fit a whole model: its members, stage by stage and in parallel, and then its head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from mgbdt.data.features import Features
from mgbdt.data.folds import Fold, fullest, leaves_rows_out
from mgbdt.ensemble import warm_start
from mgbdt.ensemble.member_trainer import MemberTrainer
from mgbdt.ensemble.model import Model
from mgbdt.ensemble.provenance import Provenance, digest
from mgbdt.ensemble.refit import refit_epochs, refit_share
from mgbdt.ensemble.schedule import Schedule
from mgbdt.runtime import Key, available_threads, parallel_map
from mgbdt.specs import BranchSpec, ModelSpec
from mgbdt.training import Callback
from mgbdt.training.checkpoint import Checkpoint
from mgbdt.training.dataset import Dataset
from mgbdt.training.fitting import fit_chain
from mgbdt.training.monitor import Metric
from mgbdt.training.network import Network
from mgbdt.training.snapshot import Recorder, Snapshot
from mgbdt.types import HostArray

ENOUGH_ROWS = 600


@dataclass(frozen=True)
class Job:
    spec: ModelSpec
    data: Dataset
    valid: Dataset | None
    """The user's own validation rows. With them, no training row is held out."""
    features: Features
    key: Key
    find_folds: Callable[[], list[Fold]] = list
    callbacks: Sequence[Callback] = ()
    seconds: float | None = None
    earlier: Model | None = None
    """A fitted model to train further."""
    checkpoint: Checkpoint | None = None
    metric: Metric | None = None
    found_groups: bool = False
    """`data.groups` were found from the rows, and not given."""
    name: str = ""
    """Starts the names of its chains, in checkpoints and for callbacks."""
    is_light: bool = False
    """It trains one refit at most, and only as many folds as validate on `ENOUGH_ROWS`."""
    is_by_time: bool = False
    """Its folds hold out whole periods, and the first trains on the newest rows."""

    def progress(self, part: str) -> tuple[Snapshot | None, Recorder | None]:
        """Where a chain stood when an earlier run ended, and where to note how far it comes."""
        if self.checkpoint is None:
            return None, None
        return self.checkpoint.snapshots.get(part), partial(self.checkpoint.record, part)


class Trained(NamedTuple):
    model: Model
    held_out: HostArray | None
    """If the model is composite or a refit, each row's branch scores from members that didn't
    train on it, with NaN where there are none."""
    is_cross_validated: bool


class _Layout(NamedTuple):
    """The members that a job trains."""

    folds: list[Fold]
    refit: float | Literal["auto"]
    n_members: int
    n_refits: int

    @classmethod
    def of(cls, spec: ModelSpec, folds: list[Fold], refit: float | Literal["auto"]) -> "_Layout":
        # Given an eval_set, a model that is to be just its refit needs only one member.
        n_members = len(folds) or (spec.n_members if refit != 1 else 1)
        n_refits = (spec.refits if spec.is_composite else 1) if folds and refit else 0
        return cls(folds, refit, n_members, n_refits)


def fit_models(*jobs: Job) -> list[Trained]:
    """Fit each job's model. They share the first's time limit, callbacks and checkpoint."""
    layouts = list(map(_lay_out, jobs))
    origin, schedule = _check_origin(jobs[0], layouts[0].folds), _schedule(jobs[0], layouts)
    trained = []
    for job, layout in zip(jobs, layouts, strict=True):
        model, scores = _fit_members(job, layout, schedule)
        if job.checkpoint is not None:
            job.checkpoint.write()
        # Members that train on the past alone say too little of the final model's skill.
        is_fair = job.spec.bagged and not leaves_rows_out(layout.folds)
        trained.append(Trained(replace(model, origin=origin), scores, is_fair))
    return trained


def _lay_out(job: Job) -> _Layout:
    spec = job.spec
    folds = job.find_folds() if spec.holds_out and job.valid is None else []
    # Members that never saw the latest rows only find when to stop, and how to weigh branches.
    refit = 1.0 if spec.is_composite and leaves_rows_out(folds) else spec.refit
    if job.is_by_time and folds and not (spec.bagged or refit):
        refit = 1.0  # A lone member would never learn from the periods that it holds out.
    folds = folds[: spec.members] if spec.bagged else fullest(folds, job.is_by_time)
    if not (job.is_light and spec.bagged):
        return _Layout.of(spec, folds, refit)
    count = 1 + np.searchsorted(np.cumsum([len(valid) for _, valid in folds]), ENOUGH_ROWS)
    layout = _Layout.of(spec, folds[:count], refit)
    return layout._replace(n_refits=min(layout.n_refits, 1))


def _schedule(job: Job, layouts: Sequence[_Layout]) -> Schedule:
    n_chains = len(job.spec.chains) * sum(each.n_members + each.n_refits for each in layouts)
    return Schedule(job.callbacks, job.seconds, n_chains, available_threads())


def cross_fit(job: Job) -> HostArray | None:
    """Every row's out-of-fold branch scores, from members that are trained for just that."""
    spec = job.spec.model_copy(update={"bagged": True})
    job = replace(job, spec=spec, valid=None, callbacks=(), earlier=None, checkpoint=None)
    layout = _Layout.of(spec, job.find_folds(), refit=0)
    return _fit_members(job, layout, _schedule(job, [layout]))[1]


def _check_origin(job: Job, folds: list[Fold]) -> Provenance:
    """What the model is trained from, once it is known to suit any earlier model or checkpoint."""
    given = replace(job.data, groups=None) if job.found_groups else job.data
    # Model files hold this digest, so a change to what it covers would refuse their warm starts.
    sets = filter(None, (given, job.valid))
    tables = [(x.inputs, x.targets, x.weights, x.groups, x.offset) for x in sets]
    found = digest(array for arrays in (*tables, *folds) for array in arrays)
    weights, before = job.data.weights, job.earlier and job.earlier.origin
    n_rows = len(job.data.inputs) if weights is None else int(np.count_nonzero(weights))
    origin = Provenance(job.key, before.n_rows if before else n_rows, found)
    holds_out = bool(folds or job.spec.chains[0].stem)
    settings = [job.seconds, job.metric and job.metric.name]
    warm_start.check_start(job.spec, origin, job.earlier, job.checkpoint, holds_out, settings)
    return origin


def _fit_members(job: Job, layout: _Layout, schedule: Schedule) -> tuple[Model, HostArray | None]:
    spec, data, (folds, refit, n_members, refits) = job.spec, job.data, layout
    # A model keeps no member whose share is 0, and then all of them start afresh.
    is_warm = job.earlier is not None and len(job.earlier.members) == n_members + refits

    def enrol(number: int) -> MemberTrainer:
        key = job.key.child("member", number) if spec.is_composite else job.key
        earlier = job.earlier.members[number] if job.earlier and is_warm else None
        valid: Dataset | None
        if number < len(folds):
            train, valid = map(data.take, folds[number])
        else:
            train, valid = data.counted(), job.valid and job.valid.counted()
        return MemberTrainer(spec, job.features, train, valid, key, earlier, refits > 0)

    trainers = parallel_map(enrol, range(n_members))
    _train_stages(job, trainers, 0, schedule, {})
    sizes = [len(train) for train, _ in folds] or [1] * n_members
    members, shares = [each.member for each in trainers], [size / sum(sizes) for size in sizes]
    if not (spec.is_composite or refits):
        return Model(spec, members, np.ones(1, np.float32)), None

    held = data if job.valid is None else job.valid.counted()
    places = [valid for _, valid in folds] or [np.arange(len(held.inputs))] * n_members
    scores = _gather_scores(spec, trainers, places, len(held.inputs))
    del trainers
    if refits:
        share = refit_share(spec, data, scores, n_members) if refit == "auto" else refit
        trainers = parallel_map(enrol, range(n_members, n_members + refits))
        _train_stages(job, trainers, n_members, schedule, refit_epochs(members, shares))
        members += [each.member for each in trainers]
        if not spec.is_composite:  # The curve that chose the epochs is still worth seeing.
            (checked,), (whole,) = (each.networks.values() for each in members)
            whole.history = checked.history | whole.history
        shares = [(1 - share) * each for each in shares] + [share / refits] * refits

    kept = [number for number, share in enumerate(shares) if share > 0]
    model = Model(spec, [members[at] for at in kept], np.array(shares, np.float32)[kept])
    if spec.branches:
        model.head = _fit_head(
            job, replace(held, inputs=model.head_inputs(scores, held.inputs)), folds
        )
    return model, scores if job.valid is None else None


def _train_stages(
    job: Job,
    trainers: list[MemberTrainer],
    first_number: int,
    schedule: Schedule,
    epochs: dict[str, int],
) -> None:
    def train(task: tuple[BranchSpec, int]) -> None:
        branch, number = task
        part = f"{job.name}{branch.name} {first_number + number}"
        if epochs:
            limit = min(max(epochs[branch.name], 1), branch.epochs)
            branch = branch.model_copy(update={"epochs": limit})
        trainers[number].train(branch, schedule.begin(part), *job.progress(part), job.metric)

    for stage in job.spec.stages():
        parallel_map(train, [(branch, at) for branch in stage for at in range(len(trainers))])


def _gather_scores(
    spec: ModelSpec, trainers: list[MemberTrainer], places: list[HostArray], n_rows: int
) -> HostArray:
    totals = np.zeros((n_rows, len(spec.chains) * spec.n_scores), np.float32)
    counts = np.zeros((n_rows, 1), np.float32)
    for trainer, rows in zip(trainers, places, strict=True):
        if (scores := trainer.held_out_scores()) is not None:
            totals[rows] += scores
            counts[rows] += 1
    return totals / np.where(counts > 0, counts, np.nan)


def _fit_head(job: Job, held: Dataset, folds: list[Fold]) -> Network:
    spec, key = job.spec, job.key.child("head")
    has_scores = ~np.isnan(held.inputs[:, 0])
    head = Network.head(spec, job.data.inputs.shape[1])
    if not has_scores.any():  # Too few rows to hold any out, so the head stays as it starts.
        blank = replace(held, inputs=np.nan_to_num(held.inputs)).counted()
        untrained = spec.model_copy(update={"epochs": 0})
        return fit_chain(untrained, blank, None, [], key, n_raw=head.n_raw)
    is_valid = np.zeros(len(has_scores), np.bool_)
    if spec.patience is not None and len(folds) > 1:
        is_valid[folds[0][1]] = True
    train, valid = (held.take(np.flatnonzero(has_scores & side)) for side in (~is_valid, is_valid))
    resumed, record = job.progress(f"{job.name}head")
    return fit_chain(spec, train, valid, [], key, n_raw=head.n_raw, resumed=resumed, record=record)
