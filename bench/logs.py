"""Benchmarks `explain` against ripgrep, and `run` against the unwrapped command."""

import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import CUVET, HEADER, MIB, run_benchmark

PEER_COMMAND = "rg -ci 'cuda|cudnn|cublas|nvidia|nccl|ptx'"
ERROR = "RuntimeError: CUDA error: device-side assert triggered\n"
SHORT_LOG = """GPU: RTX 3090, driver 535.104.05, tensorflow-gpu 1.15.5, Python 3.7
2021-03-01 10:00:00.1: I dso_loader.cc:44] Successfully opened dynamic library libcublas.so.10.0
2021-03-01 10:25:00.2: E cuda_blas.cc:428] failed to run cuBLAS routine: CUBLAS_STATUS_EXECUTION_FAILED
"""


def make_training_line(step: int) -> str:
    loss, rank = random.random() * 3, step % 64
    if step % 200 == 0:
        return f"[rank{rank}] Saving model checkpoint to /scratch/runs/llama/checkpoint-{step} from cuda:{rank % 8}\n"
    return random.choice([
        f"2026-03-01 10:{step % 60:02}:07,123 - INFO - trainer - epoch {step // 9999} | step {step} | loss {loss:.4f} | learning rate 3.0e-04 | grad norm {loss / 2:.3f} | {step % 50000} tokens/s\n",
        f"{{'loss': {loss:.4f}, 'grad_norm': {loss / 3}, 'learning_rate': 1.99e-05, 'epoch': 0.{step % 99}}}\n",
        f"Epoch 3: {step % 100}%|████▌     | {step}/90000 [12:01<14:22, 3.11it/s, v_num=7, train_loss={loss:.3f}]\r",
        f" iteration {step}/ 500000 | consumed samples: {step * 512} | elapsed time per iteration (ms): 812.4 | lm loss: {loss:E} | number of skipped iterations: 0 | number of nan iterations: 0 |\n",
    ])  # fmt: skip


def make_warning_line(step: int) -> str:
    return f"[rank{step % 64}]: W conv.py:456: UserWarning: Plan failed with a cudnnException: CUDNN_STATUS_NOT_SUPPORTED ({step})\n"


def write_log(path: Path, make_line: Callable[[int], str], size: int) -> Path:
    block = "".join(map(make_line, range(100_000))).encode()
    with path.open("wb") as log:
        while log.tell() < size:
            log.write(block[: size - log.tell()])
        log.write(f"\n{ERROR}".encode())
    return path


def main() -> None:
    random.seed(1)
    print(HEADER)
    with tempfile.TemporaryDirectory() as directory:
        log = Path(directory, "log")
        log.write_text(SHORT_LOG)
        run_benchmark("`explain` of a three-line paste", [CUVET, "explain", log], None, 10)
        jobs: list[tuple[str, Callable[[int], str], int, str]] = [
            ("a 1 GiB training log", make_training_line, 1024, "{} {}"),
            ("the same from a pipe", make_training_line, 1024, "cat {1} | {0}"),
            ("1 GiB in one line", lambda step: make_training_line(step)[:-1], 1024, "{} {}"),
            ("16 MiB of CUDA warnings", make_warning_line, 16, "{} {}"),
            ("160 MiB of them", make_warning_line, 160, "{} {}"),
        ]
        for label, make_line, size, template in jobs:
            write_log(log, make_line, size * MIB)
            cuvet_command, peer_command = (
                template.format(tool, log) for tool in [f"{CUVET} explain", PEER_COMMAND]
            )
            run_benchmark(
                f"`explain` of {label}", ["sh", "-c", cuvet_command], ["sh", "-c", peer_command]
            )
    busy_script = (
        "import sys\nfor i in range(3000): print(sum(range(60000)), 'loss', file=sys.stderr)"
    )
    for label, command in [
        ("`true`", ["true"]),
        ("a busy job that logs 3,000 lines", ["python3", "-c", busy_script]),
    ]:
        run_benchmark(f"`run` of {label}", [CUVET, "run", "--", *command], command)


if __name__ == "__main__":
    main()
