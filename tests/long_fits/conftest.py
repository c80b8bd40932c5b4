import pytest

from mgbdt.storage.archive import write_archive


@pytest.fixture
def learned(tmp_path):
    """All that a model has learned, as bytes."""

    def dump(estimator):
        write_archive(tmp_path / "learned", estimator.model_.dump())
        return (tmp_path / "learned").read_bytes()

    return dump
