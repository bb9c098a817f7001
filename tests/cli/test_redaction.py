"""Credentials are redacted in every report, and user and host names in Markdown."""

import subprocess

import pytest

from builders import write_file
from harness import run_check, run_cuvet

SECRETS = [
    "HF_TOKEN=hunter2",
    "--export=ALL,WANDB_API_KEY=hunter2,A=1",
    "PGPASSWORD='a hunter2'",
    "--api-key hunter2",
    "--hf_token=hunter2",
    "-H 'Authorization: Bearer hunter2'",
    "-H 'X-Api-Key: hunter2'",
    "-u ann:hunter2",
    "-uann:hunter2",
    "HF_TOKEN=${HF_TOKEN:-hunter2}",
    "https_proxy=ann:hunter2@proxy:3128",
    "wandb login --relogin hunter2",
    "aws configure set aws_secret_access_key hunter2",
    "https://ann:hunter2@example.com/simple",
    "https://ann:hunter2/x@example.com/simple",
    "https://hunter2@example.com/a.git",
    "'https://example.com/a?se=1&sig=hunter2'",
    "https://conda.anaconda.org/t/hunter2/ann",
    "hf_hunter2AbCdEfGhIjKlMnOpQrStUvWxYz",
]


@pytest.mark.parametrize("secret", SECRETS)
def test_secret_is_redacted_in_every_format(tmp_path, secret):
    job = write_file(
        tmp_path / "job", f"#!/bin/sh\n#SBATCH -G 1\napptainer exec a.sif fetch {secret}\n"
    )
    for output_format in ["text", "json", "markdown", "html"]:
        report = run_cuvet("check", job, "--gpu", "A100", "--format", output_format).stdout
        assert "a.sif fetch" in report and "hunter2" not in report
    # For some of these lengths, the log excerpt starts inside the secret.
    for padding in range(40, 75, 5):
        line = f"{'x ' * 100}{secret} {'y' * padding} CUDA out of memory {'z ' * 100}"
        report = run_cuvet("explain", write_file(tmp_path / "job.log", line)).stdout
        assert "out-of-memory" in report and "unter2" not in report


def test_secret_variable_is_not_expanded(tmp_path):
    job = write_file(
        tmp_path / "job", "#SBATCH -G 1\nHF_TOKEN=hunter2\ndocker run img app -t $HF_TOKEN\n"
    )
    report = run_cuvet("check", job, "--gpu", "A100").stdout
    assert "app -t $HF_TOKEN" in report and "hunter2" not in report


def test_secret_is_redacted_in_error_message():
    result = run_cuvet("check", "https://ann:hunter2@example.com/a.whl")
    assert result.returncode == 2 and "https://***@example.com" in result.stderr


def test_fix_command_reads_secrets_from_variables(tmp_path):
    command = (
        "docker run -e HF_TOKEN=a -e 'DB_PASSWORD=b c' img serve --api-key \"d\" --max-tokens 9"
    )
    job = write_file(tmp_path / "job", f"#!/bin/sh\n#SBATCH -G 1\n{command}\n")
    script = 'docker() { printf "%s|" "$@"; }; ' + run_check(job, "A100").fix_commands
    variables = {"HF_TOKEN": "1", "DB_PASSWORD": "2 3", "API_KEY": "4"}
    assert subprocess.check_output(["/bin/sh", "-c", script], env=variables, text=True) == (
        "run|--gpus|all|-e|HF_TOKEN=1|-e|DB_PASSWORD=2 3|img|serve|--api-key|4|--max-tokens|9|"
    )


def test_run_relays_output_unchanged_and_redacts_its_own_report():
    line = "HF_TOKEN=hunter2 CUDA out of memory"
    result = run_cuvet("run", "--", "/bin/sh", "-c", f"echo {line} >&2; exit 1")
    relayed, report = result.stderr.split("cuvet:", 1)
    assert line in relayed and "HF_TOKEN=***" in report and "hunter2" not in report


@pytest.mark.parametrize(
    "flags", [["--machine"], ["--driver", "570", "--machine"], ["--gpu", "T4", "--machine"]]
)
def test_markdown_redacts_snapshot_user_and_host(machine, venv, flags):
    snapshot = machine.save_snapshot(HOME="/data/margaret")
    target = venv.install_torch().prefix.rename(venv.prefix.with_name("margaret-gpu034"))
    report = run_cuvet("check", target, *flags, snapshot, "--format", "markdown").stdout
    assert "USER-HOST" in report and "gpu034" not in report and "margaret" not in report


def test_markdown_redacts_local_host_with_gpu_flag(machine, tmp_path):
    recipe = write_file(tmp_path / "margaret-gpu034-requirements.txt", "torch==2.8.0")
    arguments = ["check", recipe, "--gpu", "T4", "--format", "markdown"]
    assert "USER-HOST-requirements.txt" in machine.run_cuvet(*arguments, USER="margaret").stdout
