import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from csisurvey import parallel
from csisurvey.errors import SurveyError
from csisurvey.parallel import in_parallel, meanwhile, one_blas_thread


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "core_count", lambda: 2)


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_items_are_worked_on_together_and_come_back_in_order():
    both = threading.Barrier(2, timeout=60)

    def work(item):
        both.wait()
        # What a shared-out item shares out in turn stays on its thread.
        assert set(in_parallel(lambda _: threading.get_ident(), range(3))) == {threading.get_ident()}
        return 10 * item

    assert list(in_parallel(work, range(4))) == [0, 10, 20, 30]


def test_a_refusal_reaches_the_caller():
    def refuse(_):
        raise SurveyError("No")

    with pytest.raises(SurveyError):
        list(in_parallel(refuse, range(4)))
    with pytest.raises(SurveyError), meanwhile(refuse, 0) as result:
        result()


def test_blas_gets_its_threads_back():
    def work(_):
        with one_blas_thread():
            return blas_threads()

    work(0)  # loads SciPy's
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert list(in_parallel(work, range(4))) == [{1}] * 4
        assert blas_threads() == before
