"""suggest, and the search for the smallest change."""

import json

import pytest

from builders import write_file
from harness import EXIT_CODES, run_check, run_cuvet, run_explain


def run_suggest(line):
    result = run_cuvet("suggest", *line.split(), "--format", "json")
    report = json.loads(result.stdout)
    assert result.returncode == EXIT_CODES[report["verdict"]]
    return report


def join_fix_commands(finding):
    return "\n".join(command for fix in finding["fixes"] for command in fix["commands"])


def test_old_gpu_gets_newest_supported_build():
    (command,) = run_suggest("torch torchvision --gpu 1080ti --driver 535 --python 3.11")[
        "commands"
    ]
    assert command.startswith("pip install torch==2.14.1 torchvision==0.29.1 --index-url")
    assert command.endswith("/cu126")


@pytest.mark.parametrize(
    "packages, machine",
    [
        ("torch torchvision torchaudio", "--gpu K80 --driver 470"),
        ("pytorch=2.4", "--gpu V100 --gpu H100 --driver 535"),
        ("torch --installer conda", "--gpu 5090"),
        ("vllm --installer uv", "--gpu 4090 --driver 550"),
        ("jax", "--gpu P100 --gpu A100"),
        ("tensorflow", "--gpu T4 --driver 470"),
        ("tensorflow<2", "--gpu 3090"),
        ("cupy onnxruntime torch", "--gpu L4 --driver 535"),
    ],
)
def test_suggested_commands_pass_check(tmp_path, packages, machine):
    report = run_suggest(f"{packages} {machine}")
    script = write_file(tmp_path / "install.sh", "\n".join(report["commands"]))
    assert report["verdict"] == "ok"
    assert (
        run_check(script, None, *machine.split(), "--python", report["python"]).verdict_and_rules
        == "ok"
    )


def test_suggested_image_passes_check(tmp_path):
    image = run_suggest("torch --gpu 1080ti --installer image")["image"]
    assert (
        run_check(write_file(tmp_path / "Dockerfile", f"FROM {image}"), "1080ti").verdict_and_rules
        == "ok"
    )


def test_suggest_defaults_to_local_machine(machine):
    report = json.loads(machine.run_cuvet("suggest", "torch", "--format", "json").stdout)
    assert report["verdict"] == "ok" and report["packages"][0]["cuda"].startswith("12.")
    assert run_suggest("torch")["verdict"] == "unknown"


def test_conflicting_constraints_are_reported():
    report = run_suggest("tensorflow=1 --gpu 3090 --python 2.7")
    assert (report["verdict"], report["commands"]) == ("fails", [])
    assert report["notes"][1:] == [
        "Python 3.6 or 3.8 allows NVIDIA's TensorFlow 1.15",
        "or use a GPU up to Turing, such as T4, RTX 2080",
    ]
    assert "K80 alone" in run_suggest("torch --gpu K80 --gpu 5090")["notes"][1]
    assert run_suggest("torch --gpu 5090 --driver 535")["notes"][1].startswith("driver 5")


@pytest.mark.parametrize("line", ["torch=99 --gpu A100", "torch --gpu 15.0", "tensorrt --gpu A100"])
def test_request_outside_catalogue_is_unknown(line):
    report = run_suggest(line)
    assert report["verdict"] == "unknown" and "cuvet check" in report["unchecked"][0]["why"]


@pytest.mark.parametrize(
    "line, expected_text",
    [("troch", "did you mean torch"), ("torch;ls", "is not a package"), ("torch --python three", "Python version"), ("torch --keep numpy", "cannot keep")],
)  # fmt: skip
def test_invalid_request_exits_2(line, expected_text):
    result = run_cuvet("suggest", *line.split(), "--gpu", "A100")
    assert result.returncode == 2 and expected_text in result.stderr


def test_tensorflow_1_on_ampere_with_python_2_has_no_install_fix(tmp_path):
    file = write_file(tmp_path / "requirements.txt", "tensorflow-gpu==1.15.0\n")
    finding = run_check(file, "3090", "--keep", "python=2.7").first_finding
    assert join_fix_commands(finding) == "" and "up to Turing" in finding["fixes"][-1]["summary"]
    notes = " ".join(finding["notes"])
    assert "no known build" in notes and "NVIDIA's TensorFlow 1.15" in notes
    assert "Python 3.8 (or 3.6" in notes


def test_fixes_respect_keep_constraints(venv):
    venv.install_torch("2.5.1")
    assert "torch==2.7.1" in run_check(venv, "5090").fix_commands
    assert "torch==2.9.1" in run_check(venv, "5090", "--keep", "torch=2.9").fix_commands
    constrained = run_check(venv, "5090", "--keep", "torch").first_finding
    assert (
        join_fix_commands(constrained) == ""
        and "without the constraint torch: PyTorch 2.7.1" in constrained["notes"][1]
    )

    unconstrained = run_check(venv, "3090", "--driver", "470").first_finding
    assert "ubuntu-drivers" in join_fix_commands(
        unconstrained
    ) and "torch==2.5.1 " in join_fix_commands(unconstrained)
    assert unconstrained["fixes"][0]["checked"] and unconstrained["fixes"][0]["commands"][
        0
    ].endswith("cu118")
    assert "ubuntu-drivers" not in join_fix_commands(
        run_check(venv, "3090", "--keep", "driver=470").first_finding
    )


def test_explain_suggests_verified_fix():
    report = run_explain(
        "torch 1.4.0, Python 3.8, RTX 3090\ncuDNN error: CUDNN_STATUS_EXECUTION_FAILED\n"
    )
    assert (
        report.problem_rules[0] == "library-predates-gpu"
        and report.first_finding["fixes"][0]["checked"]
    )
    assert "torch==1.7.1 --index-url https://download.pytorch.org/whl/cu110" in report.fix_commands
