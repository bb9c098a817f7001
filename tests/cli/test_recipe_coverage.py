"""A recipe is `ok` only if nothing that was skipped could change its GPU packages."""

import resource
import subprocess

import pytest

from builders import write_file
from harness import CUVET, IS_SANITIZED, run_check

# On an RTX 5090 (sm_120), only SUPPORTED_TORCH has compatible code.
SUPPORTED_TORCH, UNSUPPORTED_TORCH = "torch==2.8.0", "torch==2.1.0"
NO_KERNEL_IMAGE = "fails no-kernel-image"
INDEX_URL = "https://download.pytorch.org/whl/"
PROJECT = '[project]\nname = "app"\nversion = "1"\n'


@pytest.fixture
def check_files(tmp_path):
    """Returns a function that writes `files` and runs `check` on the first one."""

    def check_first(files, gpu="5090", *flags):
        paths = [write_file(tmp_path / name, text) for name, text in files.items()]
        return run_check(paths[0], gpu, *flags)

    return check_first


def make_dockerfile(*commands, base="python:3.11"):
    return f"FROM {base}\nWORKDIR /app\nCOPY . .\n" + "".join(f"RUN {c}\n" for c in commands)


def list_verdict_affecting_reasons(report):
    return [entry["why"] for entry in report["unchecked"] if entry["decides"]]


@pytest.mark.parametrize(
    "command",
    [
        f"python3 -mpip install {UNSUPPORTED_TORCH}",
        f"python -Im pip install {UNSUPPORTED_TORCH}",
        f'"$PYTHON" -m pip install {UNSUPPORTED_TORCH}',
        f"timeout -k 5 600 nice -n 5 pip install {UNSUPPORTED_TORCH}",
        f'su app -c "pip install {UNSUPPORTED_TORCH}"',
        f"gosu app pip install {UNSUPPORTED_TORCH}",
        f'eval "pip install {UNSUPPORTED_TORCH}"',
        f'add() {{ pip install -q "$@"; }}; add numpy {UNSUPPORTED_TORCH}',
        'function add { local name=$1; shift; pip install "$name==$1"; }; add torch 2.1.0',
        f"for name in numpy {UNSUPPORTED_TORCH}; do pip install $name; done",
        "pip install -qr old.txt",
        "pip install --requirement=old.txt",
        "sh ./install.sh 2.1.0",
        "(cd legacy && true); pushd legacy; popd; cd legacy; cd -; pip install -r old.txt",
        'pip install -r "$(pwd)/old.txt"',
        "sh legacy/install.sh",
        f'A=numpy; A+=" {UNSUPPORTED_TORCH}"; pip install $A',
        f"pip install {UNSUPPORTED_TORCH}; exit 0; pip install {SUPPORTED_TORCH}",
        "./install 2.1.0",
        "pip install ./legacy",
        "cd legacy && python setup.py develop",
        f"uv run --no-project --with {UNSUPPORTED_TORCH} python -V",
    ],
)
def test_indirect_install_commands_are_evaluated(check_files, command):
    files = {
        "Dockerfile": make_dockerfile(f"pip install {SUPPORTED_TORCH}", command),
        "old.txt": UNSUPPORTED_TORCH,
        "install.sh": "pip install torch==$1",
        "legacy/install.sh": 'HERE=$(cd "$(dirname "$0")" && pwd); pip install -r $HERE/../old.txt',
        "install": "#!/bin/sh\npip install torch==$1",
        "legacy/setup.py": f"setup(install_requires=[\n  'six',  # why\n  '{UNSUPPORTED_TORCH}',\n])",
    }
    assert check_files(files).verdict_and_rules == NO_KERNEL_IMAGE


@pytest.mark.parametrize(
    "command, reason",
    [
        ("cat old.txt | xargs -n 1 pip install", "was not evaluated"),
        ("pip-sync old.txt", "was not evaluated"),
        (f"pdm add {UNSUPPORTED_TORCH}", "was not evaluated"),
        (f"uv add {UNSUPPORTED_TORCH}", "was not evaluated"),
        (f"$INSTALLER install {UNSUPPORTED_TORCH}", "was not evaluated"),
        ("python -c \"import os; os.system('pip install torch==2.1.0')\"", "was not evaluated"),
        ("python launch.py", "was not evaluated"),
        ("make", "was not evaluated"),
        ("pip install $(cat old.txt)", "only at run time"),
        ("while read name; do pip install $name; done < old.txt", "only at run time"),
        ("pip install -r <(grep torch old.txt)", "was not found"),
        ("pip install fastai==2.7.12", "constrains the version"),
        ("pip install nvidia-nvjitlink-cu12==12.1.105", "can replace a library"),
        ("pip uninstall -y nvidia-nccl-cu12", "can replace a library"),
        ("python -m venv /a && /a/bin/pip install torch==2.9.0", "another environment"),
        ("V=2.1.0; f() { local V=2.8.0; }; f; pip install torch==$V", "only at run time"),
        ("export $(cat .env) && pip install -U torch", "option was not evaluated"),
        ("wget https://example.com/new.txt && pip install -r new.txt", "writes that file"),
        ("bash <(curl -s https://example.com/get)", "script was not read"),
        ('sh -c "$(curl -s https://example.com/get)"', "script was not read"),
        ("uv tool install vllm", "was not evaluated"),
        ("bash absent.sh", "script was not read"),
        ("curl -sL https://example.com/get | bash", "script was not read"),
        ("pip install ./absent", "dependencies of that project"),
        ("pip install ./computed", "dependencies of that project"),
        ("pip install dist/*.whl", "package was not read"),
        ("pip install --group train", "option was not evaluated"),
        ("uv pip install --override old.txt torchvision", "option was not evaluated"),
        ("uv pip install --torch-backend auto -U torch", "option was not evaluated"),
        ("UV_EXCLUDE_NEWER=2023-12-01 uv pip install -U torch", "option was not evaluated"),
        ("pip install -U torch --index-url $MIRROR", "the index is known only"),
        ("pip install -U torch --no-index -f /wheels", "wheels in that directory"),
        (f"echo {UNSUPPORTED_TORCH} >> new.txt && pip install -r new.txt", "writes that file"),
        ("sed -i s/torch==2.8/torch==2.1/ new.txt && pip install -r new.txt", "writes that file"),
        (f"echo 'index-url = {INDEX_URL}cpu' > /etc/pip.conf", "installer's settings"),
        (
            f"if [ -e /x ]; then true; else pip install {UNSUPPORTED_TORCH}; fi",
            "a condition decides",
        ),
        (f"python -c 'import ops' || pip install {UNSUPPORTED_TORCH}", "a condition decides"),
        ("V=2.8.0; if [ -e /x ]; then V=2.9.0; fi; pip install torch==$V", "only at run time"),
    ],
)
def test_unmodelled_installs_are_unknown(check_files, command, reason):
    files = {
        "Dockerfile": make_dockerfile(f"pip install {SUPPORTED_TORCH}", command),
        "old.txt": UNSUPPORTED_TORCH,
        "new.txt": SUPPORTED_TORCH + "\n",
        "launch.py": f"subprocess.run('pip install {UNSUPPORTED_TORCH}', shell=True)",
        "Makefile": f"all:\n\tpip install {UNSUPPORTED_TORCH}\n",
        "computed/setup.py": "setup(install_requires=read_requirements())",
    }
    report = check_files(files)
    assert report.verdict_and_rules == "unknown" and any(
        reason in actual_reason for actual_reason in list_verdict_affecting_reasons(report)
    )


@pytest.mark.parametrize(
    "command",
    [
        "apt-get update && apt-get install -y python3-pip git && rm -rf /var/lib/apt/lists/*",
        "pip install --no-cache-dir -U pip setuptools wheel numpy==1.26.4 tqdm==4.66.1",
        "pip install some-private-package==1.0 git+https://example.com/ann/tool.git",
        f"pip install --dry-run {UNSUPPORTED_TORCH}",
        f"echo 'run pip install {UNSUPPORTED_TORCH} for old cards'",
        f"unused() {{ pip install {UNSUPPORTED_TORCH}; }}",
        f"if false; then pip install {UNSUPPORTED_TORCH}; fi",
        "command -v uv || pip install uv",
        "curl -LsSf https://astral.sh/uv/install.sh | sh",
        "pipx install poetry && npm install && python download.py",
        "sed -i s/opencv-python/opencv-python-headless/ new.txt && pip install -r new.txt",
        "pip install numpy --index-url $MIRROR",
        "pip install --no-deps ./absent",
        f"pip install nvidia-nccl-cu12==2.27.3 {SUPPORTED_TORCH}",
        "pip install nvidia-nccl-cu12",
        "TORCH_CUDA_ARCH_LIST=7.0 pip install ./plain",
    ],
)
def test_unrelated_commands_do_not_change_verdict(check_files, command):
    files = {
        "Dockerfile": make_dockerfile(f"pip install {SUPPORTED_TORCH}", command),
        "new.txt": SUPPORTED_TORCH,
        "plain/setup.py": "setup(name='plain')",
    }
    assert check_files(files).verdict_and_rules == "ok"


@pytest.mark.parametrize(
    "text, verdict",
    [
        ("torch\nnumpy==1.26.4\npillow==10.2.0\naccelerate==0.27.0\nsome-package", "ok"),
        (f"{SUPPORTED_TORCH}\nsome-package==1.0", "ok"),
        ("torch\nsome-package==1.0", "unknown"),
        ("torch\nsome-package<2", "unknown"),
        ("torch\ngit+https://example.com/ann/tool.git", "unknown"),
        ("torch\naudiocraft", "unknown"),
        ("fastai==2.7.12", "unknown"),
        (f"{SUPPORTED_TORCH}\nbitsandbytes==0.44.1", "unknown"),
    ],
)
def test_unresolved_dependencies_that_can_change_versions_are_unknown(check_files, text, verdict):
    assert check_files({"requirements.txt": text})["verdict"] == verdict


def test_guessed_version_is_unknown_instead_of_failing(check_files):
    assert check_files({"requirements.txt": "torch"}, "1080ti")["verdict"] == "fails"
    assert check_files({"requirements.txt": "fastai==2.7.12"}, "1080ti")["verdict"] == "unknown"


@pytest.mark.parametrize(
    "text, verdict",
    [
        ("FROM example.com/base:1\nRUN pip install 'torch>=2.4'", "unknown"),
        ("FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04\nRUN pip install flask", "ok"),
        ("FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04\nRUN pip install some-package", "unknown"),
        ("FROM nvidia/cuda:12.8.1-devel-ubuntu24.04\nRUN cmake -S /src -B /build", "unknown"),
        ("FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04\nCMD ./webui.sh", "unknown"),
        (f"FROM python:3.11-alpine\nRUN pip install {SUPPORTED_TORCH}", "unknown"),
        (f"FROM python:3.11\nRUN pip install {SUPPORTED_TORCH}\nCOPY venv /opt/venv", "unknown"),
        (f"FROM python:3.11\nRUN if ! which x; then pip install {UNSUPPORTED_TORCH}; else pip install {SUPPORTED_TORCH}; fi", "unknown"),
        (f"FROM --platform=linux/s390x python:3.11\nRUN pip install {SUPPORTED_TORCH}", "unknown"),
        (f"FROM python:3.11\nRUN pip install {SUPPORTED_TORCH}\nCMD pip install {UNSUPPORTED_TORCH}", "fails"),
        (f"FROM python:3.11\nRUN python -c 'print(1<<n)'\nRUN pip install {UNSUPPORTED_TORCH}", "fails"),
        (f"FROM python:3.11\nRUN bash << EOF\npip install {UNSUPPORTED_TORCH}\nEOF", "fails"),
        (f"# escape=`\nFROM python:3.11\nRUN pip install `\n  {UNSUPPORTED_TORCH}", "fails"),
        ("FROM python:3.11 AS a\nARG V=2.1.0\nFROM a\nARG V\nRUN pip install torch==${V:-2.8.0}", "fails"),
        (
            "FROM nvidia/cuda:12.8.1-devel-ubuntu24.04 AS a\nRUN cmake -DCMAKE_CUDA_ARCHITECTURES=80-real .\n"
            "FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04\nCOPY --from=a /build/tool /bin/",
            "fails",
        ),
    ],
)  # fmt: skip
def test_dockerfile_constructs_give_expected_verdict(check_files, text, verdict):
    assert check_files({"Dockerfile": text})["verdict"] == verdict


@pytest.mark.parametrize(
    "command, expected",
    [
        ("pip install -c limits.txt torchvision", NO_KERNEL_IMAGE),
        ("PIP_CONSTRAINT=limits.txt pip install torchvision", NO_KERNEL_IMAGE),
        (f"pip install {SUPPORTED_TORCH} && pip install -c limits.txt numpy", "ok"),
        (f"pip install {SUPPORTED_TORCH} --extra-index {INDEX_URL}cu126", NO_KERNEL_IMAGE),
        (f"pip install {SUPPORTED_TORCH} --extra-index-url {INDEX_URL}cpu --extra-index-url {INDEX_URL}cu128", "ok"),
        (f"pip config set global.index-url {INDEX_URL}cpu\nRUN pip install {SUPPORTED_TORCH}", "fails cpu-only-build"),
        (f"PIP_INDEX_URL={INDEX_URL}cpu uv pip install {SUPPORTED_TORCH}", "ok"),
        (f"UV_INDEX_URL={INDEX_URL}cpu pip install {SUPPORTED_TORCH}", "ok"),
        (f"UV_DEFAULT_INDEX={INDEX_URL}cpu uv pip install {SUPPORTED_TORCH}", "fails cpu-only-build"),
        (f"UV_INDEX={INDEX_URL}cu118 uv pip install {SUPPORTED_TORCH}", "unknown"),
        ("pip install 'torch<=v2.1.0'", NO_KERNEL_IMAGE),
        (f"pip install {SUPPORTED_TORCH} \"{UNSUPPORTED_TORCH}; python_full_version < '3.11.1'\"", "ok"),
    ],
)  # fmt: skip
def test_indexes_and_constraints_select_build(check_files, command, expected):
    files = {"Dockerfile": make_dockerfile(command), "limits.txt": UNSUPPORTED_TORCH}
    assert check_files(files).verdict_and_rules == expected


def test_upper_bound_excludes_post_releases(check_files):
    report = check_files({"requirements.txt": "xformers<=0.0.33"}, "A100")
    assert "xFormers 0.0.33" in [root["name"] for root in report["roots"]]


@pytest.mark.parametrize(
    "tables, verdict",
    [
        ("", "ok"),
        (f'[tool.uv]\nconstraint-dependencies = ["{UNSUPPORTED_TORCH}"]', "fails"),
        (f'[tool.uv]\nindex-url = "{INDEX_URL}cpu"', "fails"),
        (f'[dependency-groups]\ndev = [{{include-group = "old"}}]\nold = ["{UNSUPPORTED_TORCH}"]', "fails"),
        (f'[dependency-groups]\nold = ["{UNSUPPORTED_TORCH}"]', "ok"),
        ('[tool.poetry.group.train.dependencies]\ntorch = "2.1.0"', "fails"),
        (f'[[tool.poetry.source]]\nname = "cpu"\nurl = "{INDEX_URL}cpu"', "fails"),
        (f'[tool.uv]\noverride-dependencies = ["{UNSUPPORTED_TORCH}"]', "unknown"),
        ('[tool.uv]\nexclude-newer = "2023-12-01"', "unknown"),
        ('[tool.uv]\nresolution = "lowest"', "unknown"),
        ('[tool.poetry.dependencies]\ntorch = "2.0.1 || 2.1.0"', "unknown"),
        ('[tool.pixi.dependencies]\npytorch = "2.1.*"', "unknown"),
    ],
)  # fmt: skip
def test_pyproject_tool_tables_affect_resolution(check_files, tables, verdict):
    text = f'{PROJECT}dependencies = ["torch>=2"]\n{tables}\n'
    assert check_files({"pyproject.toml": text})["verdict"] == verdict


def test_project_dependencies_use_pip_index_option(check_files):
    files = {
        "Dockerfile": make_dockerfile(f"pip install '.[all]' -i {INDEX_URL}cpu"),
        "pyproject.toml": f'{PROJECT}[project.optional-dependencies]\nall = ["app[nn]"]\nnn = ["{SUPPORTED_TORCH}"]',
    }
    assert check_files(files).verdict_and_rules == "fails cpu-only-build"


@pytest.mark.parametrize(
    "spec, verdict",
    [
        ("pytorch>=1.10,<1.13 *cpu*", "fails"),
        ("pytorch=1.4|1.5", "unknown"),
        ("pytorch[version=1.4]", "unknown"),
    ],
)
def test_conda_match_specs_give_expected_verdict(check_files, spec, verdict):
    text = f"channels: [pytorch]\ndependencies:\n- python=3.9\n- '{spec}'\n"
    assert check_files({"environment.yml": text}, "A100")["verdict"] == verdict


@pytest.mark.parametrize(
    "text, verdict",
    [
        ("FOO=1", "unknown"),
        ("export CUDA_VISIBLE_DEVICES=0", "ok"),
        ("export CUDA_VISIBLE_DEVICES=0\npython train.py", "unknown"),
        ("export CUDA_VISIBLE_DEVICES=0\n./train", "unknown"),
    ],
)
def test_script_without_installs_is_unknown_unless_it_only_sets_cuda_variables(
    check_files, text, verdict
):
    assert check_files({"start.sh": f"#!/bin/sh\n{text}\n"})["verdict"] == verdict


@pytest.mark.parametrize(
    "directives, expected",
    [
        (["--gres=gpu:1", "--gres=tmp:10G"], "fails gpu-not-requested"),
        (["--gres=tmp:10G", "--gres=tmp:1G,gpu"], "ok"),
        (["--gres=gpu:a100:0"], "fails gpu-not-requested"),
        (["--gpus 1", "--gres=none"], "ok"),
        (["--exclusive"], "ok"),
        (["--exclusive=user"], "fails gpu-not-requested"),
    ],
)
def test_slurm_directives_determine_gpu_request(check_files, directives, expected):
    header = "".join(f"#SBATCH {directive}\n" for directive in directives)
    assert (
        check_files(
            {"job": f"#!/bin/sh\n{header}pip install {SUPPORTED_TORCH}\n"}
        ).verdict_and_rules
        == expected
    )


def test_conflicting_install_script_makes_project_unknown(tmp_path):
    write_file(tmp_path / "requirements.txt", SUPPORTED_TORCH)
    write_file(tmp_path / "README.md", f"Run `pip install {SUPPORTED_TORCH}`.")
    assert run_check(tmp_path, "5090").verdict_and_rules == "ok"
    write_file(tmp_path / "scripts/install.sh", f"\npip install {UNSUPPORTED_TORCH}")
    report = run_check(tmp_path, "5090")
    assert (
        report.verdict_and_rules == "unknown"
        and report["unchecked"][0]["what"] == "scripts/install.sh:2"
    )
    assert run_check(tmp_path / "requirements.txt", "5090").verdict_and_rules == "ok"


def test_container_fix_preserves_arguments(check_files, tmp_path):
    command = (
        "sudo docker run --cap-add SYS_PTRACE -v $(pwd):/w -e A=\"$HOME\" img cat *.sh '$(id) *'"
    )
    fixed_command = check_files({"job.sh": f"#!/bin/sh\n#SBATCH -G 1\n{command}\n"}).fix_commands

    def list_arguments(line):
        script = f'sudo() {{ printf "%s\\n" "$@"; }}; {line}'
        return subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True).splitlines()

    original = list_arguments(command)
    assert "job.sh" in original and f"{tmp_path}:/w" in original
    assert list_arguments(fixed_command) == [*original[:2], "--gpus", "all", *original[2:]]


def test_container_fix_preserves_redirections(check_files):
    script = (
        '#SBATCH -G 1\nARGS="-n *.py"\ndocker run -d redis\ndocker run img $ARGS <(ls) >out 2>&1\n'
    )
    report = check_files({"job.sh": script})
    assert report.fix_commands == "docker run --gpus all img -n *.py <(ls) >out 2>&1"


def repeat_template(template, count):
    return "".join(template.format(index=index, next=index + 1) for index in range(count))


EXPANDING_RECIPES = {
    "aliases": {"environment.yml": f"a: &a {{pip: [{'p,' * 5000}]}}\ndependencies: [{'*a,' * 5000}]"},
    "stages": {"Dockerfile": f"FROM python:3 AS s0\nARG A={'x' * 16000}\n" + repeat_template("ENV B{index}=$A\n", 1000) + repeat_template("FROM s{index} AS s{next}\n", 255)},
    "loops": {"a.sh": "for a in 1 2 3 4 5 6 7 8 9; do\n" * 12 + "true\n" + "done\n" * 12},
    "functions": {"a.sh": repeat_template("f{index}() {{ f{next}; f{next}; f{next}; f{next}; }}\n", 15) + "f0\n"},
    "includes": {f"req{depth}.txt": f"-r req{depth + 1}.txt\n" * 50 for depth in range(6)} | {"req6.txt": repeat_template("p{index}==1\n", 10000)},
    "arguments": {"a.def": f"Bootstrap: docker\n%arguments\nA={'x' * 4000}\n%post\n" + "{{A}}" * 400000},
}  # fmt: skip


@pytest.mark.parametrize("name", EXPANDING_RECIPES)
def test_excessive_expansion_is_rejected_within_resource_limits(tmp_path, name):
    paths = [write_file(tmp_path / path, text) for path, text in EXPANDING_RECIPES[name].items()]

    def set_limits():
        if not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
            resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    command = [CUVET, "check", paths[0], "--gpu", "A100"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=set_limits)
    assert result.returncode == 3 and "recipe expands to more than" in result.stdout
