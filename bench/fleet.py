"""Benchmarks `fleet` on a real Slurm against `srun true`, and `check` on node snapshots."""

import json
import shutil
import tempfile
from pathlib import Path

from cluster import Cluster
from timing import CACHE, CUVET, HEADER, run_benchmark

SRUN = "srun -w $node -N1 -n1 -t2 --gres=gpu:1 --mem=1000 --chdir=/ true"


def copy_nodes(
    template_paths: list[Path], directory: Path, node_count: int, distinct: bool
) -> None:
    """Writes `node_count` snapshots, each with eight GPUs and a unique hostname and UUIDs."""
    directory.mkdir()
    texts = [path.read_text() for path in template_paths]
    for index in range(node_count):
        snapshot = json.loads(texts[index % 50 == 0].replace("a0a0a0a0", f"{index:08}"))
        node = snapshot["machine"]
        node["host"] = node["setting"]["node_name"] = f"gpu{index:05}"
        node["gpus"] += [
            node["gpus"][1] | {"address": f"0000:{slot}0:00.0"} for slot in range(2, 8)
        ]
        if distinct:
            node["kernel"] += f".{index}"
        (directory / f"gpu{index:05}.json").write_text(json.dumps(snapshot, indent="\t"))


def main() -> None:
    print(HEADER)
    with Cluster({"gpu004": "no-uvm"}) as cluster, tempfile.TemporaryDirectory() as temp_directory:
        client = [
            *cluster.get_client_prefix(),
            *(f"{k}={v}" for k, v in cluster.environment.items()),
        ]
        peer = [
            *client,
            "sh",
            "-c",
            f"for node in {' '.join(cluster.nodes)}; do {SRUN} & done; wait",
        ]
        shared_cuvet = shutil.copy(CUVET, cluster.shared_directory)
        run_benchmark("`fleet` of 16 idle nodes", [*client, shared_cuvet, "fleet"], peer)
        run_benchmark(
            "the same, copying the executable to each", [*client, cluster.cuvet_path, "fleet"], peer
        )
        template_paths = [
            min(cluster.private_directory.glob(f"*/gpu00{index}.json")) for index in [1, 4]
        ]
        for node_count, distinct in [(500, False), (5000, False), (5000, True)]:
            directory = Path(temp_directory, f"{node_count}{distinct}")
            copy_nodes(template_paths, directory, node_count, distinct)
            label = (
                f"`check` of torch2.16 on {node_count:,} saved nodes{', all distinct' * distinct}"
            )
            run_benchmark(
                label,
                [CUVET, "check", CACHE / "torch2.16", "--machine", directory, "--format", "json"],
            )


if __name__ == "__main__":
    main()
