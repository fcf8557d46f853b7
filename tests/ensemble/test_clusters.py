"""What a task tells JAX about its job. The connection itself is in test_layouts.py."""

import os

import jax
import pytest

import nucjax as nj
from nucjax.ensemble import devices

MPI = {"OMPI_COMM_WORLD_SIZE": "8", "OMPI_COMM_WORLD_RANK": "7", "OMPI_COMM_WORLD_LOCAL_RANK": "3"}


@pytest.fixture
def join(monkeypatch):
    def join(environment, has_mpi4py=False):
        told = {}
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", environment)
            patch.setattr(devices, "find_spec", lambda name: has_mpi4py)
            patch.setattr(jax.distributed, "initialize", told.update)
            devices.join_cluster()
        return told

    return join


@pytest.mark.parametrize(
    ("environment", "gpus"),
    [
        ({"CUDA_VISIBLE_DEVICES": "0", "SLURM_GPUS_PER_TASK": "1"}, [0]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-8932f937"}, [0]),
        ({"ROCR_VISIBLE_DEVICES": "2,3", "SLURM_GPUS_PER_TASK": "mi250:2"}, [0, 1]),
        ({"CUDA_VISIBLE_DEVICES": "0,1,2,3"}, None),
        ({"CUDA_VISIBLE_DEVICES": "0", "JAX_LOCAL_DEVICE_IDS": "0"}, None),
    ],
)
def test_a_task_that_sees_only_its_own_gpus_takes_those(join, environment, gpus):
    assert join(environment | {"SLURM_LOCALID": "3"}) == {"local_device_ids": gpus}


def test_a_task_of_open_mpi_5_joins_or_is_told_how(join):
    told = join(MPI | {"JAX_COORDINATOR_ADDRESS": "first:1234"})
    assert (told["num_processes"], told["process_id"], told["local_device_ids"]) == (8, 7, [3])
    assert join(MPI, has_mpi4py=True)["cluster_detection_method"] == "mpi4py"
    with pytest.raises(nj.InputError, match="Open MPI 4 and older"):
        join(MPI)
