import os
import time
from contextlib import closing

import pytest

from migrate.workspace import parallel, worker
from migrate.workspace.parallel import Background, Shared, Standby, parallel_map
from migrate.workspace.worker import Worker


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    for module in (parallel, worker):
        monkeypatch.setattr(module, "cores", lambda: 3)


def wait_for(path):
    for _ in range(3000):
        if path.exists():
            return
        time.sleep(0.01)
    raise TimeoutError(path)


@pytest.mark.parametrize("count", [0, 1, 2, 255, 256, 257, 1000])
def test_a_map_keeps_its_order(count):
    assert [*parallel_map(str, range(count))] == [*map(str, range(count))]


def test_other_processes_finish_large_results_before_any_is_asked_for(tmp_path):
    def work(number):
        (tmp_path / str(number)).touch()
        return os.getpid(), bytes([number]) * 1_000_000

    shared = Shared(work, range(6))
    for number in range(6):
        wait_for(tmp_path / str(number))
    found = dict(shared.results())
    assert [found[n][1] for n in range(6)] == [bytes([n]) * 1_000_000 for n in range(6)]
    assert os.getpid() not in {process for process, _ in found.values()}


def test_the_work_of_a_process_that_dies_is_done_here(tmp_path):
    here = os.getpid()

    def work(number):
        if os.getpid() != here:
            (tmp_path / "died").touch()
            os._exit(1)
        return number * 2

    shared = Shared(work, range(20))
    wait_for(tmp_path / "died")
    assert dict(shared.results()) == {n: n * 2 for n in range(20)}


def test_an_error_is_raised_here():
    with pytest.raises(ZeroDivisionError):
        [*parallel_map(lambda number: 1 / number, range(-50, 50))]
    with pytest.raises(ZeroDivisionError):
        Background(lambda: 1 / 0).result()


def test_without_a_fork_all_is_done_here(monkeypatch):
    def fail():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", fail)
    assert [*parallel_map(abs, [-1, -2, -3])] == [1, 2, 3]
    assert Background(os.getpid).result() == os.getpid()
    with closing(Standby(dict, abs, worthwhile=True)) as standby:
        standby.send(-4)
        assert standby.result() == 4


def test_a_forked_process_takes_nothing_from_work_that_its_parent_shares():
    shared = Shared(abs, range(-9, 0))
    expected = {n: 9 - n for n in range(9)}
    assert Background(lambda: dict(shared.results())).result() == expected
    assert dict(shared.results()) == expected


def test_messages_come_in_order_and_a_closed_worker_leaves_no_process():
    def work(send):
        for message in (os.getpid(), None, b""):
            send(message)
        time.sleep(60)

    with closing(Worker(work)) as running:
        messages = running.messages(wait=True)
        process = next(messages)
        assert [next(messages), next(messages)] == [None, b""]
        assert [*running.messages(wait=False)] == []
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
