import pytest

from tests.support.shell import Executor


@pytest.fixture
def new_executor(shared_computer):
    made = []

    def make(**context):
        made.append(Executor(shared_computer, **context))
        return made[-1]

    yield make
    for executor in made:
        executor.toolbox.close(finished=False)


@pytest.fixture
def cli(new_executor):
    return new_executor()
