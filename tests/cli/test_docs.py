import json
import re
import shlex
import tomllib

from harness import REPOSITORY_ROOT, run_cuvet


def list_rule_ids():
    return [
        rule["id"] for rule in json.loads(run_cuvet("rule", "--format", "json").stdout)["rules"]
    ]


def test_readme_matches_output_of_its_first_command():
    readme = (REPOSITORY_ROOT / "README.md").read_text()
    arguments = shlex.split(re.search(r"^scripts/run (.*)", readme, re.M)[1], comments=True)
    result = run_cuvet(*arguments, cwd=REPOSITORY_ROOT)
    assert result.returncode == 0
    assert " ".join(result.stdout.split()) in " ".join(readme.split())


def test_rule_pages_are_up_to_date():
    pages = {
        f"{rule_id}.md": run_cuvet("rule", rule_id, "--format", "markdown").stdout
        for rule_id in list_rule_ids()
    }
    pages["README.md"] = run_cuvet("rule", "--format", "markdown").stdout
    assert {p.name: p.read_text() for p in (REPOSITORY_ROOT / "docs/rules").iterdir()} == pages


def test_each_rule_has_a_check_and_a_test():
    tests = "".join(path.read_text() for path in (REPOSITORY_ROOT / "tests/cli").glob("test_*.py"))
    checks = "".join(
        path.read_text()
        for path in [*REPOSITORY_ROOT.glob("src/rules/*"), *REPOSITORY_ROOT.glob("data/symptoms*")]
    )
    for rule_id in list_rule_ids():
        assert f'"{rule_id}"' in checks
        assert rule_id in tests


def test_computed_tags_match_the_source_code():
    declared_tags = tomllib.loads((REPOSITORY_ROOT / "data/causes.toml").read_text())[
        "computed_tags"
    ]
    source = "".join(path.read_text() for path in REPOSITORY_ROOT.glob("src/explain/*.cpp"))
    assert set(re.findall(r'add_tag_if\([^;]*"([a-z-]+)"\);', source)) == set(declared_tags)


def test_extending_guide_names_existing_tables():
    guide = (REPOSITORY_ROOT / "docs/extending.md").read_text()
    names = re.findall(r"`(?:data/)?([\w*-]+\.toml)`", guide)
    assert names
    for name in names:
        assert list(REPOSITORY_ROOT.glob(f"data/{name}")), name
