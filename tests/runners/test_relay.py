import errno
import traceback

import pytest

from pipelines.runners.relay import call_relaying, relayed_error
from w2v_core.errors import DamagedError, UserError


def report_of(error):
    def fail(_):
        raise error

    with pytest.raises(Exception) as caught:
        call_relaying(fail, None)
    return ascii("".join(traceback.format_exception(caught.value)))  # runners escape and wrap it


@pytest.mark.parametrize(
    "error",
    [
        UserError('语料.txt: "<a>" is\n100% wrong.'),
        DamagedError("ids/0.arrow is missing."),
        PermissionError(errno.EACCES, "Permission denied", "/run/ids"),
        OSError("the store is down"),
    ],
)
def test_an_error_keeps_its_class_and_message(error):
    relayed = relayed_error(report_of(error))
    assert (type(relayed), str(relayed)) == (type(error), str(error))


def test_a_bug_is_not_taken_for_a_mistake():
    assert relayed_error(report_of(KeyError("bug"))) is None
