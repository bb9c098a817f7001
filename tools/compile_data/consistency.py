"""Constraints between rows that the schema cannot express. Each function yields error messages."""

import re
from collections.abc import Iterator
from typing import Any

from .database import Database, Row


def check_subsumption_order(documents: dict[str, Row]) -> Iterator[str]:
    preceding_ids = set()
    for rule in documents["rules"]["rule"]:
        preceding_ids.add(rule["id"])
        for rule_id in rule.get("subsumes", []):
            if rule_id in preceding_ids:
                yield rule.location.format_error(
                    "subsumes", f'rule "{rule_id}" must follow the rule that subsumes it'
                )


def check_cause_per_rule(documents: dict[str, Row]) -> Iterator[str]:
    cause_rule_ids = [cause["rule"] for cause in documents["causes"]["cause"]]
    symptom_causes = {rule for row in documents["symptoms"]["symptom"] for rule in row["causes"]}
    for rule in documents["rules"]["rule"]:
        count = cause_rule_ids.count(rule["id"])
        if count > 1 or (count == 0 and rule["id"] in symptom_causes):
            yield rule.location.format_error("id", f"expected 1 row in causes.toml, found {count}")


def check_weighted_symptoms(documents: dict[str, Row]) -> Iterator[str]:
    symptoms = {symptom["id"]: symptom for symptom in documents["symptoms"]["symptom"]}
    for cause in documents["causes"]["cause"]:
        for weight in cause.get("weights", []):
            for symptom_id in weight.get("symptoms", []):
                if cause["rule"] not in symptoms[symptom_id]["causes"]:
                    yield weight.location.format_error(
                        "symptoms", f'the `causes` of "{symptom_id}" omit "{cause["rule"]}"'
                    )


def check_framework_order(documents: dict[str, Row]) -> Iterator[str]:
    preceding_modules = set()
    for framework in documents["frameworks"]["framework"]:
        for key in ("extends", "imports", "secondary_to"):
            if key in framework and framework[key] not in preceding_modules:
                yield framework.location.format_error(
                    key, f'the row of "{framework[key]}" must precede this row'
                )
        preceding_modules.add(framework["module"])


def find_variable_names(key: str, value: Any) -> list[str]:
    """Returns the environment variables that `value` names, directly or in ${A|B} templates."""
    if key in ("variable", "cpu_mode_variables"):
        return value if isinstance(value, list) else [value]
    return re.findall(r"(?:\$\{|\|)([A-Z_]+)", str(value))


def check_snapshot_variables(documents: dict[str, Row]) -> Iterator[str]:
    """A snapshot must record each variable that a framework reads."""
    rows = [documents["frameworks"]]
    for row in rows:
        for key, value in row.items():
            if isinstance(value, list) and value and isinstance(value[0], Row):
                rows.extend(value)
                continue
            for name in find_variable_names(key, value):
                if name not in documents["node"]["variables"]:
                    yield row.location.format_error(
                        key, f'"{name}" is not among the `variables` of node.toml'
                    )


def check_release_cuda_versions(documents: dict[str, Row]) -> Iterator[str]:
    def parse_major_minor(version: str) -> list[int]:
        return [int(field) for field in version.split(".")[:2]]

    newest_cuda = documents["cuda"]["releases"][-1]["version"]
    for release in documents["releases"]["releases"]:
        if "opens" in release and "cuda" not in release:
            yield release.location.format_error("cuda", "required in a row with `opens`")
        if parse_major_minor(release.get("cuda", "0")) > parse_major_minor(newest_cuda):
            yield release.location.format_error(
                "cuda", f"{release['cuda']} is newer than {newest_cuda}, the last in cuda.toml"
            )


def check_index_names(documents: dict[str, Row]) -> Iterator[str]:
    catalogue = documents["catalogue"]
    known_names = {"pypi", "withdrawn", *(index["name"] for index in catalogue["vendor_indexes"])}
    for rows, key in ((documents["releases"]["releases"], "from"), (catalogue["indexes"], "index")):
        for row in rows:
            for name in row.get(key, "").split():
                if name not in known_names and not name.startswith(("conda:", "other:")):
                    yield row.location.format_error(
                        key, f'"{name}" is not among the `vendor_indexes` of catalogue.toml'
                    )


def check_consistency(database: Database) -> Iterator[str]:
    for check in (
        check_subsumption_order,
        check_cause_per_rule,
        check_weighted_symptoms,
        check_framework_order,
        check_snapshot_variables,
        check_release_cuda_versions,
        check_index_names,
    ):
        yield from check(database.documents)
