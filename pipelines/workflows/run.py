"""From raw input to a model: prepare, emit, train, export and evaluate."""

from functools import partial
from tempfile import TemporaryDirectory

from pipelines.readers import plan_units
from pipelines.stages.stored.held import known_units
from pipelines.stages.stored.job import Job
from pipelines.stages.stored.prepare import prepare
from pipelines.workflows.claiming import claimed
from pipelines.workflows.evaluation import Evaluation, Result
from pipelines.workflows.prepare_and_train import prepare_and_train
from pipelines.workflows.request import Request
from pipelines.workflows.trial import prepare_from_input, run_trial, trial_settings
from w2v_core.store.files import Store
from w2v_core.store.releases import require_no_releases


def run(request: Request, evaluation: Evaluation) -> Result:
    """Does only what the folder has not done yet."""
    request = request.with_listed_inputs()
    evaluation.check(request.settings)
    with claimed(request.store):
        return (_trial if evaluation.trial else _whole)(request, evaluation)


def _whole(request: Request, evaluation: Evaluation) -> Result:
    require_no_releases(request.store)
    request = request.with_stored_data()

    def prepare_files(job: Job) -> None:
        prepare(job, plan_units(request.files, request.settings, known_units(request.store)))

    prepare_and_train(request, prepare_files)
    return evaluation.result(request.store, request.settings)


def _trial(request: Request, evaluation: Evaluation) -> Result:
    with TemporaryDirectory() as scratch:  # a trial leaves the folder's own data as it is
        request = request.with_stored_data(Store(scratch))
        settings = trial_settings(request.settings, request.chosen)
        from_input = partial(prepare_from_input, request.files)
        store = run_trial(request.store, settings, from_input, request.beam_flags)
    return evaluation.result(store, settings)
