"""Dockerfiles, requirements, locks, batch scripts and profiles as targets of check."""

import codecs

import pytest

from builders import write_file
from harness import run_check, run_cuvet

CU126 = "https://download.pytorch.org/whl/cu126"
CU128 = "https://download.pytorch.org/whl/cu128"

CUDA_10_DOCKERFILE = """\
FROM mcr.microsoft.com/azureml/base-gpu:openmpi3.1.2-cuda10.0-cudnn7-ubuntu18.04
ENV PREFIX /envs/old
ENV CUDNN 7.6.5.32
RUN apt-get install -y libcudnn7=$CUDNN-1+cuda10.0
RUN conda create -p $PREFIX python=3.7 cudatoolkit -c conda-forge
RUN pip install 'numpy<1.20' \\
    # for serving
    'onnxruntime-gpu>=1.7,<1.8' \\
    'tensorflow-gpu==1.15.5'
"""


@pytest.fixture
def write_recipe(tmp_path):
    return lambda name, text: write_file(tmp_path / name, text)


def list_cuda_roots(report):
    return [f"{root['name']} {root['cuda']}" for root in report["roots"] if root["cuda"]]


def list_evidence_locations(finding):
    return [item["where"] for item in finding["evidence"]]


def test_cuda_10_image_on_ampere_reports_library_predates_gpu(write_recipe):
    dockerfile = write_recipe("Dockerfile", CUDA_10_DOCKERFILE)
    report = run_check(dockerfile, "A100")
    assert report.verdict_and_rules == "fails library-predates-gpu library-missing"
    assert report.first_finding[
        "basis"
    ] == "documented" and "Dockerfile:9" in list_evidence_locations(report.first_finding)
    assert (
        "nvidia-tensorflow==1.15.5" in report.fix_commands
        and report.first_finding["fixes"][0]["checked"]
    )

    report = run_check(dockerfile, "V100")
    assert (
        report.verdict_and_rules == "fails library-missing"
        and "Dockerfile:8" in list_evidence_locations(report.first_finding)
    )
    assert report.first_finding["summary"] == "ONNX Runtime 1.7.0 cannot find libcudnn.so.8"
    assert "cudnn=8" in report.fix_commands


@pytest.mark.parametrize(
    "version, index, gpu, expected_index",
    [("2.7.1", CU126, "5090", CU128), ("2.8.0", CU128, "1080ti", CU126)],
)
def test_fix_selects_index_that_supports_gpu(write_recipe, version, index, gpu, expected_index):
    file = write_recipe("requirements.txt", f"--index-url {index}\ntorch=={version}\ntorchvision\n")
    report = run_check(file, gpu)
    assert report.verdict_and_rules == "fails no-kernel-image"
    assert report.fix_commands.startswith(f"pip install torch=={version} torchvision==")
    assert report.fix_commands.endswith(expected_index)
    assert run_check(write_recipe("fixed.sh", report.fix_commands), gpu).verdict_and_rules == "ok"


@pytest.mark.parametrize(
    "name, text, roots",
    [
        ("r.txt", "Torch == 2.1.0\n", ["PyTorch 2.1.0 12.1"]),
        ("requirements.txt", "torch==2.1.0 \\\n  --hash=sha256:00\n", ["PyTorch 2.1.0 12.1"]),
        ("requirements.txt", "torch==2.1.0\n--extra-index-url https://download.pytorch.org/whl/cu118", ["PyTorch 2.1.0 11.8"]),
        ("requirements.txt", "torch==1.13.1+cu116", ["PyTorch 1.13.1 11.6"]),
        ("requirements.txt", "torch>=2.0,<2.3,!=2.2.2", ["PyTorch 2.2.1 12.1"]),
        ("requirements.txt", "torch~=2.4.0", ["PyTorch 2.4.1 12.1"]),
        ("requirements.txt", "torch==1.4.0; sys_platform == 'darwin'\ntorch==2.5.1; os_name == 'posix' and python_version >= '3.9'", ["PyTorch 2.5.1 12.4"]),
        ("requirements.txt", "torch\ntorchvision==0.16.0", ["PyTorch 2.1.0 12.1", "torchvision 0.16.0 12.1"]),
        ("requirements.txt", "torch @ https://download.pytorch.org/whl/cu118/torch-2.1.0%2Bcu118-cp310-cp310-linux_x86_64.whl", ["PyTorch 2.1.0 11.8"]),
        ("requirements.txt", "jax[cuda12]==0.4.35", ["JAX 0.4.35 12.3"]),
        ("requirements.txt", "pytorch=1.12.1=py3.9_cuda11.3_cudnn8.3.2_0\ncudatoolkit=11.3.1=h2bc3f7f_2\n", ["PyTorch 1.12.1 11.3"]),
        ("environment.yml", "channels: [pytorch]\ndependencies:\n- python=3.8\n- pytorch=1.12\n- cudatoolkit=11.3\n", ["PyTorch 1.12.1 11.3"]),
        ("env.yaml", "dependencies:\n  - python=3.7\n  - pip:\n    - torch\n", ["PyTorch 1.13.1 11.7"]),
        ("pyproject.toml", f'[project]\ndependencies = ["torch==2.7.1"]\n[tool.uv.sources]\ntorch = {{index = "t"}}\n[[tool.uv.index]]\nname = "t"\nurl = "{CU128}"\n', ["PyTorch 2.7.1 12.8"]),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.10"\ntorch = "~2.2"\n', ["PyTorch 2.2.2 12.1"]),
        ("uv.lock", f'[[package]]\nname = "torch"\nversion = "2.7.1+cpu"\n\n[[package]]\nname = "six"\nversion = "1"\n\n[[package]]\nname = "torch"\nversion = "2.7.1+cu128"\nsource = {{registry = "{CU128}"}}\n', ["PyTorch 2.7.1 12.8"]),
        ("poetry.lock", '[[package]]\nname = "torch"\nversion = "2.3.1"\n[metadata]\npython-versions = "^3.9"\n', ["PyTorch 2.3.1 12.1"]),
        ("pylock.toml", 'lock-version = "1.0"\n[[packages]]\nname = "torch"\nversion = "2.6.0"\n', ["PyTorch 2.6.0 12.4"]),
        ("Dockerfile", "FROM pytorch/pytorch:2.1.0-cuda11.8-cudnn8-runtime\nRUN pip install torch torchvision accelerate\n", ["PyTorch 2.1.0 11.8"]),
        ("Dockerfile", "ARG V=12.1\nFROM python:3.10 AS base\nARG V\nFROM base\nARG V\nRUN pip install torch==2.2.2 -i https://download.pytorch.org/whl/cu${V/./}\n", ["PyTorch 2.2.2 12.1"]),
        ("Dockerfile", "FROM python:3.10 AS b\nRUN pip install torch==2.2.2\nFROM python:3.10-slim\nCOPY --from=b /opt/venv /opt/venv\n", ["PyTorch 2.2.2 12.1"]),
        ("Dockerfile", "FROM python:3.10\nRUN <<EOF\nset -e\npip install torch==2.2.2\nEOF\n", ["PyTorch 2.2.2 12.1"]),
        ("Dockerfile", "from python:3.10\ncopy <<EOF /r.txt\ntorch==2.2.2\nEOF\nrun [\"pip\", \"install\", \"-r\", \"/r.txt\"]\n", ["PyTorch 2.2.2 12.1"]),
        ("Dockerfile", 'FROM python:3.10\nARG D=gpu\nRUN if [ "$D" = cpu ]; then pip install torch==2.2.2+cpu; else pip install torch==2.2.1; fi\n', ["PyTorch 2.2.1 12.1"]),
        ("Dockerfile", "FROM python:3.10\nARG D=b\nRUN case $D in a|b) I=cu118;; *) I=cpu;; esac && pip install torch==2.2.2+$I || pip install torch==2.0.0\n", ["PyTorch 2.2.2 11.8"]),
        ("Dockerfile", 'FROM python:3.10\nENV PIP="python -m pip install -U"\nRUN $PIP torch==2.0.1 && pip uninstall -y torch && bash -c "$PIP torch==2.3.0"\n', ["PyTorch 2.3.0 12.1"]),
        ("image.def", "Bootstrap: docker\nFrom: nvidia/cuda:11.8.0-cudnn8-runtime-ubuntu22.04\n%post\n  pip install tensorflow==2.10.1\n", ["TensorFlow 2.10.1 11.2"]),
    ],
)  # fmt: skip
def test_recipe_resolves_to_expected_packages(write_recipe, name, text, roots):
    report = run_check(write_recipe(name, text), "A100")
    assert (report.verdict_and_rules, list_cuda_roots(report)) == ("ok", roots)


@pytest.mark.parametrize(
    "text, gpu, expected",
    [
        ("FROM python:3.10\nRUN pip install tensorflow==2.10.1", "A100", "fails library-missing"),
        ("FROM python:3.11\nRUN pip install 'tensorflow[and-cuda]==2.16.1'", "A100", "ok"),
        ("FROM python:3.11\nRUN pip install jax==0.4.35", "A100", "fails cpu-only-build"),
        ("FROM python:3.11\nRUN pip install 'jax[cuda12]==0.6.2'", "P100", "fails no-kernel-image"),
        ("FROM python:3.10\nRUN pip install torch==2.1.0 torchvision==0.16.0\nRUN pip install torch==2.3.0", "A100", "degraded extension-abi-mismatch"),
        ("FROM nvidia/cuda:12.4.1-cudnn-runtime-ubuntu22.04\nRUN pip install onnxruntime-gpu==1.20.1\nRUN pip install onnxruntime", "A100", "fails cpu-only-build"),
        ("FROM nvidia/cuda:10.2-cudnn7-devel-ubuntu18.04", "3090", "fails library-predates-gpu"),
        ("FROM nvidia/cuda:11.8.0-devel-ubuntu22.04\nRUN cmake -DCMAKE_CUDA_ARCHITECTURES=70-real .", "A100", "fails no-kernel-image"),
        ("FROM nvidia/cuda:11.3.1-devel-ubuntu20.04\nRUN nvcc -arch=sm_86 a.cu", "4090", "ok"),
        ('FROM pytorch/pytorch:2.1.0-cuda12.1-cudnn8-devel\nENV TORCH_CUDA_ARCH_LIST="7.5 8.0"\nRUN pip install -e .', "H100", "fails no-kernel-image"),
        ('FROM pytorch/pytorch:2.1.0-cuda12.1-cudnn8-devel\nRUN TORCH_CUDA_ARCH_LIST="3.5;9.0" python setup.py install', "H100", "fails compiler-dropped-arch"),
        ("FROM nvidia/cuda:11.8.0-devel-ubuntu22.04\nENV TORCH_CUDA_ARCH_LIST=8.0\nRUN pip install torch==2.5.1 && pip install ./ops", "A100", "fails toolkit-framework-mismatch"),
        ('FROM python:3.10\nENV CUDA_VISIBLE_DEVICES=""\nRUN pip install torch==2.5.1', "A100", "fails gpu-hidden"),
        ("FROM python:3.10 AS b\nRUN pip install torch==1.12.1\nFROM python:3.10", "A100", "unknown"),
        ("FROM example.com/ours:1\nRUN pip install tensorflow==2.10.1", "A100", "unknown"),
        ("FROM example.com/ours:1\nRUN pip install torch==2.5.1", "A100", "ok"),
        ("FROM python:3.12\nRUN pip install torch==99.0", "A100", "unknown"),
        ("FROM python:3.12\nRUN pip install torch==2.5.1", "15.0", "unknown"),
        ("FROM python:3.12\nRUN pip install torch==2.5.1 -r absent.txt", "A100", "unknown"),
        ("FROM python:3.12\nRUN pip install --pre torch -i https://download.pytorch.org/whl/nightly/cu128", "A100", "unknown"),
        ("FROM python:3.12\nRUN pip install torch==$(cat version)", "A100", "unknown"),
    ],
)  # fmt: skip
def test_dockerfile_reports_expected_rules(write_recipe, text, gpu, expected):
    assert run_check(write_recipe("Dockerfile", text), gpu).verdict_and_rules == expected


def test_base_image_driver_requirement_reports_driver_too_old(write_recipe):
    file = write_recipe(
        "Dockerfile", "FROM nvidia/cuda:12.4.1-base-ubuntu22.04\nRUN pip install torch==2.5.1+cu118"
    )
    report = run_check(file, "3090", "--driver", "470")
    assert (
        report.verdict_and_rules == "degraded driver-too-old"
        and "FROM nvidia/cuda:11." in report.fix_commands
    )
    assert run_check(file, "A100", "--driver", "470").verdict_and_rules == "ok"
    assert run_check(file, "3090", "--driver", "535").verdict_and_rules == "degraded driver-too-old"


def test_copied_requirements_files_are_resolved(write_recipe):
    write_recipe("deps/base.txt", "torch==1.12.1\n")
    write_recipe("deps/all.txt", "-r base.txt\n")
    file = write_recipe(
        "docker/Dockerfile",
        "FROM python:3.9\nWORKDIR /app\nCOPY . .\nRUN cd deps && pip install -r all.txt\n",
    )
    assert "../deps/base.txt:1" in list_evidence_locations(run_check(file, "A100").first_finding)
    assert run_check(file.parent, "A100").verdict_and_rules == "fails no-kernel-image"


def test_unpinned_requirement_is_suspected_with_catalogue_date(write_recipe):
    report = run_check(write_recipe("requirements.txt", "torch\n"), "1080ti")
    assert report.first_finding["basis"] == "suspected" and report.fix_commands.endswith(CU126)
    assert (
        "is not pinned" in report["unchecked"][0]["why"]
        and "as of 20" in report["unchecked"][0]["why"]
    )


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "  \n").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
@pytest.mark.parametrize(
    "name, text",
    [
        ("Dockerfile", CUDA_10_DOCKERFILE),
        ("requirements.txt", "# pins\ntorch==1.12.1  # for the paper\n"),
        ("environment.yml", "channels:\n- pytorch\ndependencies:\n- pytorch=1.4.0\n"),
        ("pyproject.toml", '[project]\ndependencies = [\n"torch==1.12.1"]\n'),
        ("job.sh", "#!/bin/bash\n#SBATCH --gres=gpu:1\nmodule load CUDA/10.0.130\n"),
    ],
)
def test_encoding_and_line_endings_do_not_change_report(write_recipe, encode, name, text):
    expected = run_check(write_recipe(name, text), "A100")
    assert (
        expected["verdict"] == "fails"
        and run_check(write_recipe(name, encode(text)), "A100") == expected
    )


@pytest.mark.parametrize(
    "name, text, location, reason",
    [
        ("requirements.txt", "six\ntorch=2.1\n", "requirements.txt:2", "pip requires =="),
        ("requirements.txt", "torch 2.1.0\n", "requirements.txt:1", "not a valid pip requirement"),
        ("requirements.txt", "-r requirements.txt\n", "requirements.txt", "include itself"),
        ("pyproject.toml", "[project]\ndependencies = [torch]\n", "pyproject.toml:2", "not valid TOML"),
        ("environment.yml", "dependencies:\n  - a\n - [b\n", "environment.yml:3", "not valid YAML"),
        ("Dockerfile", "FROM python:3\nRUN pip install\n  torch\n", "Dockerfile:3", "unknown instruction"),
        ("Dockerfile", "FROM python:3\n\nRUN pip install 'torch\n", "Dockerfile:3", "unterminated quote"),
        ("Dockerfile", "FROM python:3\nRUN <<EOF\nls\n", "Dockerfile:2", "here-document"),
        ("environment.yml", "dependencies:\n- python=3.12\n- pip: [torch==1.4.0]\n", "environment.yml:3", "no build for Python 3.12"),
    ],
)  # fmt: skip
def test_malformed_recipe_reports_line_number(write_recipe, name, text, location, reason):
    report = run_check(write_recipe(name, text), "V100")
    assert report["verdict"] == "unknown"
    assert any(
        entry["what"] == location and reason in entry["why"] for entry in report["unchecked"]
    )


def test_shell_profile_is_parsed_without_execution(write_recipe, tmp_path):
    profile = write_recipe(
        ".bashrc",
        f"case $- in *i*) ;; *) return;; esac\ntouch {tmp_path}/ran\n"
        "f() {\n  export CUDA_PATH=a:/b\n}\n# export CUDA_VISIBLE_DEVICES=-1\n"
        "export CUDA_HOME=$CUDA_HOME:/usr/local/cuda\nexport PATH=/usr/local/cuda/bin:$PATH\n",
    )
    report = run_check(profile, "3090")
    assert (
        report.verdict_and_rules == "degraded bad-environment-variable"
        and not (tmp_path / "ran").exists()
    )
    assert (
        list_evidence_locations(report.first_finding) == [".bashrc:7"]
        and report.fix_commands == "export CUDA_HOME=/usr/local/cuda"
    )
    assert (
        run_check(
            write_recipe(".zshrc", "#export CUDA_HOME=a:/b\nexport CUDA_HOME=/opt/cuda\n"), "3090"
        ).verdict_and_rules
        == "ok"
    )


@pytest.mark.parametrize(
    "lines, expected",
    [
        ("#SBATCH -p gpu\nmodule load CUDA/12.1.1", "fails gpu-not-requested"),
        ("##SBATCH --gres=gpu:1\n#SBATCH -n 1\nmodule load CUDA/12.1.1", "fails gpu-not-requested"),
        ("#SBATCH -n 1\nmodule load CUDA/12.1.1\n#SBATCH --gpus=1", "fails gpu-not-requested"),
        ("#SBATCH -G 1\nml CUDA/12.1.1\nsrun ./a.out", "ok"),
        ("#SBATCH --gpus-per-node=1\nmodule load cuda/10.1", "fails library-predates-gpu"),
        ("#SBATCH --gpus=1\nmodule load cuda/10.1\nconda activate mine", "unknown"),
        ("#SBATCH --gpus=1\nsrun apptainer exec -B /data my.sif python a.py", "fails container-no-gpu"),
        ("#SBATCH --gpus=1\nsingularity exec --nv docker://tensorflow/tensorflow:1.15.0-gpu python", "fails library-predates-gpu"),
    ],
)  # fmt: skip
def test_batch_script_reports_expected_rules(write_recipe, lines, expected):
    assert (
        run_check(write_recipe("job", f"#!/bin/bash\n{lines}\n"), "A100").verdict_and_rules
        == expected
    )


def test_batch_script_gres_selects_gpu(write_recipe):
    report = run_check(
        write_recipe("job", "#!/bin/sh\n#SBATCH --gres=gpu:a100:2\nmodule load CUDA/10.1\n"), None
    )
    assert (report.verdict_and_rules, report["machines"][0]["name"]) == (
        "fails library-predates-gpu",
        "a100",
    )


def test_recipe_text_is_quoted_and_redacted(write_recipe):
    job = write_recipe(
        "job", "#!/bin/sh\n#SBATCH -G 1\napptainer exec 'a b;$(x).sif' echo \"$HOME\"\n"
    )
    assert (
        run_check(job, "A100").fix_commands == "apptainer exec --nv 'a b;$(x).sif' echo \"$HOME\""
    )
    secret = write_recipe(
        "requirements.txt", "torch @ https://me:hunter2@example.com/torch.tar.gz\n"
    )
    output = run_cuvet("check", secret, "--gpu", "A100").stdout
    assert "example.com" in output and "hunter2" not in output


def test_user_catalogue_adds_releases_and_images(write_recipe):
    file = write_recipe("Dockerfile", "FROM example.com/ours:1\nRUN pip install torch==99.0\n")
    catalogue = write_recipe(
        "own.toml",
        'releases = [{package = "torch", versions = "99.0", cuda = "12.8", targets = "90", opens = "cuda"}]\n'
        'images = [{name = "example.com/ours:1", cuda = "12.8", holds = "cuda"}]\n',
    )
    assert run_check(file, "H100", "--catalogue", catalogue).verdict_and_rules == "ok"
    assert (
        run_check(file, "A100", CUVET_CATALOGUE=catalogue).verdict_and_rules
        == "fails no-kernel-image"
    )
    result = run_cuvet(
        "check", file, "--catalogue", write_recipe("bad.toml", '\nreleases = [{pakage = "a"}]')
    )
    assert (
        result.returncode == 2
        and "line 2: unknown key `pakage`; did you mean package?" in result.stderr
    )


def test_recipe_resolves_for_snapshot_cpu(write_recipe, machine):
    file = write_recipe("requirements.txt", "torch==2.4.1\n")
    assert run_check(file, None, "--machine", machine.save_snapshot()).verdict_and_rules == "ok"
    snapshot = machine.save_edited_snapshot(lambda node: node.update(cpu="aarch64"))
    assert run_check(file, None, "--machine", snapshot).verdict_and_rules == "fails cpu-only-build"
