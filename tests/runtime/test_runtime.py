import threading
import time

import numpy as np
import pytest

from bitseq_vb.formats.tsv import Column, as_text, write_tsv
from bitseq_vb.runtime.pending import Pending
from bitseq_vb.runtime.workers import Workers


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_workers_keep_order_read_little_ahead_and_use_no_more_threads(threads):
    taken, used = [], set()

    def work(item):
        used.add(threading.get_ident())
        return -item

    with Workers(threads) as workers:
        for number, result in enumerate(
            workers.map(work, (taken.append(n) or n for n in range(300)))
        ):
            assert result == -number
            assert len(taken) <= number + 2 * threads
    assert len(taken) == 300
    assert len(used) <= threads


def test_a_workers_exception_reaches_the_caller():
    with Workers(2) as workers, pytest.raises(ZeroDivisionError):
        workers.run(lambda item: 1 / item, [3, 2, 1, 0, -1])


def test_no_job_of_a_map_that_was_given_up_runs_after_waiting():
    begun, ended = [], []

    def work(item):
        begun.append(item)
        time.sleep(0.005 * item)
        ended.append(item)

    with Workers(4) as workers:
        results = workers.map(work, range(100))
        next(results)
        workers.wait()
        assert sorted(ended) == sorted(begun)
        count = len(begun)
    assert len(begun) == count


def test_pending_work_is_done_once_however_many_threads_want_it():
    calls = []
    pending = Pending(lambda: time.sleep(0.01) or calls.append(1) or len(calls))
    assert not calls
    with Workers(4) as workers:
        assert list(workers.map(lambda _: pending(), range(8))) == [1] * 8


def test_pending_work_that_failed_is_not_tried_again():
    calls = []
    pending = Pending(lambda: calls.append(1) or 1 / 0)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            pending()
    assert calls == [1]


def test_numbers_are_written_as_python_writes_them(tmp_path):
    random = np.random.default_rng(0)
    values = np.append(random.normal(size=500) * 10.0 ** random.integers(-2, 8, 500), [0, 1, 10])
    values = values[(values >= 0) | (values < -0.5)]
    names = [f"é{number}" for number in range(len(values))]
    write_tsv(tmp_path / "t", {"name": names}, {"a": Column(values), "b": Column(values, 3)})
    lines = [f"{name}\t{value:.0f}\t{value:.3f}" for name, value in zip(names, values, strict=True)]
    assert (tmp_path / "t").read_text().splitlines() == ["name\ta\tb", *lines]


def test_names_stay_text_in_a_spreadsheet():
    names = ["HLA-A", "=1+1", "@x", 'a"b', "a\tb"]
    assert as_text(names) == ["HLA-A", "'=1+1", "'@x", '"a""b"', "a b"]
