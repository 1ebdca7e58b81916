"""What can be known of a cluster without one: the size of a pool, `cluster.yaml`, and what `submit` refuses."""

from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.pipeline.pool import Nodes, check_room, gpu_share, room
from tests.corpora import DEMO
from tests.s3 import free_ports


def cluster_config():
    return prepare_config(yaml.safe_load((Path(__file__).parent.parent / "cluster.yaml").read_text()))


def test_the_cluster_file_is_valid_with_a_cpu_head_and_spot_gpu_workers():
    validate_config(config := cluster_config())
    head, gpu = (config["available_node_types"][name] for name in (config["head_node_type"], "gpu"))
    assert "GPU" not in head["resources"] and "InstanceMarketOptions" not in head["node_config"]
    assert gpu["resources"]["GPU"] and gpu["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert gpu["min_workers"] == 0 < gpu["max_workers"]


def test_the_cluster_file_with_rays_defaults_opens_nothing_to_the_world():
    config = cluster_config()
    assert config["provider"]["use_internal_ips"] and "0.0.0.0" not in str(config)
    assert all(kind["node_config"]["SecurityGroupIds"] for kind in config["available_node_types"].values())


@pytest.mark.parametrize(
    ("nodes", "workers", "tasks", "pack", "share", "actors"),
    [
        ([Nodes(16, 0)], None, 100, False, 0, 16),
        ([Nodes(16, 1)], None, 100, False, 0.12, 8),
        ([Nodes(16, 2)], 5, 100, False, 0.33, 6),
        ([Nodes(16, 1)], 16, 100, False, 0.06, 16),
        ([Nodes(64, 0), Nodes(4, 1, 2)], None, 100, False, 0.25, 8),
        ([Nodes(8, 1, 10)], None, 3, False, 1, 10),
        ([Nodes(8, 1, 10)], None, 3, True, 0.12, 80),
    ],
)
def test_actors_share_the_gpus_and_the_cores_beside_them(nodes, workers, tasks, pack, share, actors):
    assert gpu_share(nodes, workers, tasks, pack) == share and room(nodes, share) == actors


def test_the_cores_of_a_node_with_no_gpu_make_no_room_for_gpu_workers():
    with pytest.raises(dist_kbp.InputError, match="room for 2, not 3. Lower --workers or --gpus-per-worker"):
        check_room([Nodes(64, 0), Nodes(4, 1)], 3, 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["news", "--out", "s3://test/kb"], "cannot see news"),
        (["/news", "--out", "kb"], "cannot see kb"),
        (["/news", "--out", "/kb", "--address", "auto"], "Put --address before"),
        (["/news", "--out", "/kb", "--model", "/no/model"], "is not a model"),
        (["/news", "--out", "/kb"], "Cannot submit to http://127.0.0.1"),
    ],
)
def test_submit_says_why_it_cannot_send_a_job(arguments, message, capsys):
    assert main(["submit", "--address", f"127.0.0.1:{free_ports(1)[0]}", "extract", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_an_address_with_no_ray_is_an_error_and_no_hang(tmp_path):
    with pytest.raises(dist_kbp.InputError, match="Cannot connect to Ray.*leave out --address"):
        dist_kbp.build(DEMO, tmp_path, address=f"127.0.0.1:{free_ports(1)[0]}")
