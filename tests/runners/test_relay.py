import errno
import pickle

import pytest

from pipelines.runners.relay import Relay
from w2v_core.errors import DamagedError, UserError
from w2v_core.store.files import Store


def relayed(error, folder):
    relay = Relay(Store(folder))
    on_worker = pickle.loads(pickle.dumps(relay))
    with pytest.raises(type(error)), on_worker.reporting():
        raise error
    return relay.take()


@pytest.mark.parametrize(
    "error",
    [
        UserError('语料.txt: "<a>" is\n100% wrong.'),
        DamagedError("ids/0.arrow is missing."),
        PermissionError(errno.EACCES, "Permission denied", "/run/ids"),
        OSError("the store is down"),
    ],
)
def test_an_error_keeps_its_class_and_message(error, tmp_path):
    taken = relayed(error, tmp_path)
    assert (type(taken), str(taken)) == (type(error), str(error))
    assert not Store(tmp_path).sizes()


def test_a_bug_is_not_taken_for_a_mistake(tmp_path):
    assert relayed(KeyError("bug"), tmp_path) is None


def test_a_stop_reaches_the_workers_of_its_own_job_alone(tmp_path):
    stopped, other = (Relay(Store(tmp_path), stoppable=True) for _ in range(2))
    on_worker = pickle.loads(pickle.dumps(stopped))
    stopped.stop_workers()
    assert (on_worker.is_stopped(), other.is_stopped()) == (True, False)
