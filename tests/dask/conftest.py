import pytest

from mgbdt.storage.archive import write_archive


@pytest.fixture(scope="package")
def cluster():
    distributed = pytest.importorskip("distributed")
    # On a busy machine, a killed worker takes longer to come back than the cluster would wait.
    patient = pytest.importorskip("dask").config.set(
        {"distributed.deploy.lost-worker-timeout": 300}
    )
    with (
        patient,
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as started,
    ):
        yield started


@pytest.fixture
def client(cluster):
    with cluster.get_client() as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


@pytest.fixture
def learned(tmp_path):
    """All that a model's layers and inverses have learned, as bytes."""

    def dump(estimator):
        write_archive(tmp_path / "learned", estimator.model_.chain.state())
        return (tmp_path / "learned").read_bytes()

    return dump
