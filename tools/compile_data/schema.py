"""The keys, types and cross-references of each table in data/.

The header of each table, or docs/extending.md, explains what its keys mean.
"""

from .schema_types import Array, Document, Format, Namespace, Record, Scalar, StringListMap

RULE = Namespace("rule id", enum_name="RuleId")
LOG_FACT = Namespace("log fact id", enum_name="LogFactId", allows_duplicates=True)
NODE_FIX = Namespace("node fix name", enum_name="NodeFixId", allows_duplicates=True)
SYMPTOM = Namespace("symptom id")
TAG = Namespace("tag", includes=(("", LOG_FACT), ("", SYMPTOM), ("fires:", RULE)))
MODULE = Namespace("framework module")
LIBRARY_STEM = Namespace("library stem", defines_globs=True)
GENERATION = Namespace("compute capability")
RELEASED_PACKAGE = Namespace("catalogue package", allows_duplicates=True)
CLASSIFIED_PACKAGE = Namespace("package")
VENDOR_INDEX = Namespace("vendor index")
CONDA_CHANNEL = Namespace("conda channel")

ENUM_NAMESPACES = (RULE, LOG_FACT, NODE_FIX)

IDENTIFIER = Format("a lower-case, hyphenated identifier", r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
LOWERCASE = Format("lower-case text", r"[^A-Z]+")
VERSION_FORMAT = Format("a version", r"\d+(\.\d+)*")
ARCH_FORMAT = Format('a compute capability such as "8.6"', r"\d+\.\d")

BOOLEAN = Scalar(bool)
INTEGER = Scalar(int)
STRING = Scalar(str)
STRINGS = Array(STRING)
NULLABLE_STRING = Scalar(str, is_nullable=True)
VERSION = Scalar(str, VERSION_FORMAT)
VERSION_RANGE_FORMAT = Format('a version range such as ">=2,<3"', r"([<>=!~]+[\d.*]+,?)*")
VERSION_RANGE = Scalar(str, VERSION_RANGE_FORMAT)
ARCH = Scalar(str, ARCH_FORMAT)
COMPILER_TARGETS = Scalar(str, Format('a target such as "90a"', r"\d+[af]?"), is_token_list=True)
BUILD_TARGETS = Scalar(
    str,
    Format('a target such as "80", "ptx90" or "90+PTX"', r"ptx\d+[af]?|\d+[af]?(\+PTX)?"),
    is_token_list=True,
)
COMPONENTS = Scalar(
    str, choices=("cuda", "cudnn", "nvrtc", "nvcc", "ptxas", "libdevice"), is_token_list=True
)
RULE_IDS = Array(Scalar(str, references=RULE))
SYMPTOM_IDS = Array(Scalar(str, references=SYMPTOM))
TAGS = Array(Scalar(str, references=TAG))
LIBRARY_STEMS = Array(Scalar(str, references=LIBRARY_STEM))
RELEASED_PACKAGES = Array(Scalar(str, references=RELEASED_PACKAGE))
MODULE_NAME = Scalar(str, references=MODULE)

# Rules and fixes

RULE_GROUPS = (
    "GPU code",
    "Libraries and packages",
    "Compilers",
    "Driver and node",
    "Visibility",
    "Not the stack",
)
RULE_ROW = Record(
    "RuleRow",
    required={
        "id": Scalar(str, IDENTIFIER, defines=RULE),
        "group": Scalar(str, choices=RULE_GROUPS),
        "summary": STRING,
        "description": STRING,
        "fix": STRING,
        "sources": STRINGS,
    },
    optional={
        "symptoms": STRINGS,
        "limits": STRING,
        "subsumes": RULE_IDS,
        "subsumes_across_families": BOOLEAN,
        "merges_fixes": BOOLEAN,
        "depends_on_gpu": BOOLEAN,
        "excludes_generation": BOOLEAN,
        "is_node_fault": BOOLEAN,
        "reports_each_instance": BOOLEAN,
        "may_stall": BOOLEAN,
    },
)
RULES = Record("RulesDocument", {"rule": Array(RULE_ROW)})

CONTEXT_NAMES = "host container docker podman kubernetes apptainer other slurm wsl jetson"
CONTEXTS = Array(Scalar(str, choices=tuple(CONTEXT_NAMES.split())))
NODE_FIX_ROW = Record(
    "NodeFixRow",
    required={"name": Scalar(str, IDENTIFIER, defines=NODE_FIX), "summary": STRING},
    optional={
        "contexts": CONTEXTS,
        "excluded_contexts": CONTEXTS,
        "caveats": STRINGS,
        "commands": STRINGS,
        "excludes_node": BOOLEAN,
        "needs_root": BOOLEAN,
    },
    cites_source=True,
)
NODE_FIXES = Record("NodeFixesDocument", {"node_fixes": Array(NODE_FIX_ROW)})

# Logs

SIGNATURE_ROW = Record(
    "SignatureRow",
    # The minimum length is PhraseSearch::k_min_phrase_size.
    required={"text": Scalar(str, Format("9 or more lower-case characters", r"[^A-Z]{9,}"))},
    optional={"pattern": STRING},
    cites_source=True,
)
SYMPTOM_ROW = Record(
    "SymptomRow",
    required={
        "id": Scalar(str, IDENTIFIER, defines=SYMPTOM),
        "summary": STRING,
        "causes": RULE_IDS,
    },
    optional={
        "signatures": Array(SIGNATURE_ROW),
        "codes": Array(INTEGER),
        "statuses": Array(Scalar(str, Format('a status such as "cublas 13"', r"[a-z]+ \d+"))),
        "kind": Scalar(str, choices=("secondary", "warning")),
        "conclusive": BOOLEAN,
        "fatal": BOOLEAN,
        "supersedes": SYMPTOM_IDS,
        "remark": STRING,
        "fix": STRING,
        "command": STRING,
        "needs_root": BOOLEAN,
    },
)
SYMPTOMS = Record("SymptomsDocument", {"symptom": Array(SYMPTOM_ROW)})

LOG_FACT_NAME = Scalar(str, IDENTIFIER, defines=LOG_FACT)
LOG_FACT_ROW = Record(
    "LogFactRow",
    required={"keywords": Array(Scalar(str, LOWERCASE))},
    optional={
        "name": LOG_FACT_NAME,
        "symptom": Scalar(str, references=SYMPTOM),
        "pattern": STRING,
        "scan_whole_log": BOOLEAN,
    },
    exactly_one_of=("name", "symptom"),
)
LOG_FACTS = Record(
    "LogFactsDocument", {"log_facts": Array(LOG_FACT_ROW), "computed_facts": Array(LOG_FACT_NAME)}
)

WEIGHT_ROW = Record(
    "WeightRow",
    required={"multiplier": Scalar(float)},
    optional={"required_tags": TAGS, "excluded_tags": TAGS, "symptoms": SYMPTOM_IDS},
)
CAUSE_ROW = Record(
    "CauseRow",
    required={"rule": Scalar(str, references=RULE), "summary": STRING},
    optional={
        "confirm_command": STRING,
        "confirm_needs_root": BOOLEAN,
        "suspected_score": Scalar(float),
        "node_fix": Scalar(str, references=NODE_FIX),
        "evidence_facts": Array(Scalar(str, references=LOG_FACT)),
        "weights": Array(WEIGHT_ROW),
    },
)
CAUSES = Record(
    "CausesDocument",
    {"cause": Array(CAUSE_ROW), "computed_tags": Array(Scalar(str, IDENTIFIER, defines=TAG))},
)

FAILURES = Record(
    "FailuresDocument",
    {
        "keywords": Array(Scalar(str, LOWERCASE)),
        "problem_indicator": STRINGS,
        "handled_exception": STRINGS,
        "traceback_frame": STRINGS,
        "gpu_frame": STRINGS,
        "crash": STRINGS,
        "exception": STRINGS,
        "error_level": STRINGS,
        "failed_exit": STRINGS,
        "non_gpu_cause": STRINGS,
        "gpu_terms": STRINGS,
        "failure_terms": STRINGS,
        "weak_gpu_terms": STRINGS,
        "inability": STRINGS,
        "hang": STRINGS,
        "hypothetical": STRINGS,
        "gpu_fallback": STRINGS,
        "not_failure": STRINGS,
        "measurement": STRINGS,
        "gpu_extension": STRINGS,
    },
)

# CUDA, GPUs and nodes

CUDA_RELEASE_ROW = Record(
    "CudaReleaseRow",
    required={
        "version": Scalar(str, VERSION_FORMAT, defines=Namespace("CUDA release")),
        "driver": VERSION,
        "isa": VERSION,
        "max_gcc": INTEGER,
    },
    optional={
        "cubin_driver": VERSION,
        "added_targets": COMPILER_TARGETS,
        "removed_targets": COMPILER_TARGETS,
    },
    cites_source=True,
)
GENERATION_ROW = Record(
    "GenerationRow",
    required={
        "cc": Scalar(str, ARCH_FORMAT, defines=GENERATION),
        "name": STRING,
        "examples": STRING,
    },
    optional={
        "first_branch": INTEGER,
        "last_branch": INTEGER,
        "tegra": BOOLEAN,
        "listed": BOOLEAN,
        "former_cc": ARCH,
    },
    cites_source=True,
)
GLIBC_CONFLICT_ROW = Record(
    "GlibcConflictRow",
    {"glibc": VERSION, "cuda": VERSION_RANGE, "function": STRING},
    cites_source=True,
)
CUDA = Record(
    "CudaDocument",
    {
        "releases": Array(CUDA_RELEASE_ROW),
        "generations": Array(GENERATION_ROW),
        "glibc_conflicts": Array(GLIBC_CONFLICT_ROW),
        "lts_branches": Record("LtsBranchesRow", {"branches": Array(INTEGER)}, cites_source=True),
        "zstd": Record("ZstdRow", {"driver": VERSION}, cites_source=True),
        "jit": Record("JitRow", {"bytes_per_second": INTEGER}, cites_source=True),
    },
)

GPU_ROW = Record(
    "GpuRow",
    required={"name": STRING, "cc": Scalar(str, references=GENERATION)},
    optional={"pci": Array(Scalar(int, defines=Namespace("PCI id"))), "aliases": STRINGS},
    cites_source=True,
)
CHIP_ROW = Record(
    "ChipRow",
    {
        "name": STRING,
        "cc": Scalar(str, references=GENERATION),
        "first_id": INTEGER,
        "last_id": INTEGER,
    },
    cites_source=True,
)
GPUS = Record("GpusDocument", {"gpus": Array(GPU_ROW), "chips": Array(CHIP_ROW)})

DRIVER_DIRECTORY_ROW = Record("DriverDirectoryRow", {"path": STRING}, cites_source=True)
XID_ROW = Record(
    "XidRow",
    {"number": Scalar(int, defines=Namespace("Xid")), "summary": STRING},
    cites_source=True,
)
DRIVER_ERROR_ROW = Record(
    "DriverErrorRow",
    {"code": Scalar(int, defines=Namespace("error code")), "name": STRING},
    cites_source=True,
)
NODE = Record(
    "NodeDocument",
    {
        "variables": STRINGS,
        "driver_directories": Array(DRIVER_DIRECTORY_ROW),
        "xids": Array(XID_ROW),
        "errors": Array(DRIVER_ERROR_ROW),
    },
)

# Libraries and frameworks

GPU_RANGE_ROW = Record(
    "GpuRangeRow", optional={"versions": VERSION_RANGE, "oldest": ARCH, "newest": ARCH}
)
SONAME_ROW = Record("SonameRow", required={"suffix": STRING}, optional={"cuda": VERSION_RANGE})
SUBLIBRARIES_ROW = Record(
    "SublibrariesRow", {"major": INTEGER, "required": LIBRARY_STEMS, "optional": LIBRARY_STEMS}
)
LIBRARY_ROW = Record(
    "LibraryRow",
    required={
        "name": Scalar(str, defines=Namespace("library name")),
        "files": Array(Scalar(str, defines=LIBRARY_STEM)),
    },
    optional={
        "packages": STRINGS,
        "wheel": STRING,
        "wheel_directory": STRING,
        "standalone": BOOLEAN,
        "conda": STRING,
        "symbols": STRINGS,
        "feature": STRING,
        "symptom": STRING,
        "jit_versions": Scalar(str, VERSION_RANGE_FORMAT, is_nullable=True),
        "jit_cuda": VERSION_RANGE,
        "embedded_code": BOOLEAN,
        "third_party": BOOLEAN,
        "ignore_gpu_code": BOOLEAN,
        "compiler": BOOLEAN,
        "requires_same_cuda": BOOLEAN,
        "sonames": Array(SONAME_ROW),
        "gpus": Array(GPU_RANGE_ROW),
        "sublibraries": Array(SUBLIBRARIES_ROW),
    },
    cites_source=True,
)
LIBRARIES = Record(
    "LibrariesDocument",
    {
        "library": Array(LIBRARY_ROW),
        "driver": Record(
            "DriverFilesRow", {"files": STRINGS, "symbols": STRINGS}, cites_source=True
        ),
        "system": Record("SystemFilesRow", {"files": STRINGS}, cites_source=True),
    },
)

VERSION_SOURCE_ROW = Record(
    "VersionSourceRow",
    optional={"file": STRING, "key": STRING, "versions": VERSION_RANGE, "value": VERSION},
    exactly_one_of=("file", "value"),
)
STEP_ROW = Record(
    "StepRow",
    optional={
        "load": STRINGS,
        "open": LIBRARY_STEMS,
        "preload": LIBRARY_STEMS,
        "variant": STRING,
        "versions": VERSION_RANGE,
        "feature": STRING,
        "retry_preload": LIBRARY_STEMS,
        "opened_by": STRING,
        "search_before": STRINGS,
        "search_after": STRINGS,
        "search_after_call": STRING,
        "variable": STRING,
        "fallback_suffix": STRING,
        "allows_nearest_minor": BOOLEAN,
    },
    exactly_one_of=("load", "open", "preload", "variant"),
)
TOOL_ROW = Record(
    "ToolRow",
    required={
        "tool": Scalar(str, choices=("nvcc", "ptxas", "libdevice", "NVRTC", "NVVM", "nvJitLink"))
    },
    optional={
        "versions": VERSION_RANGE,
        "gpus": VERSION_RANGE,
        "search": STRINGS,
        "library": Scalar(str, references=LIBRARY_STEM),
        "feature": STRING,
        "variable": STRING,
        "symptom": STRING,
        "min_version": VERSION,
        "specific_targets": BOOLEAN,
        "ptx_fallback": BOOLEAN,
        "emits_ptx": BOOLEAN,
        "optional": BOOLEAN,
    },
    exactly_one_of=("search", "library"),
)
FRAMEWORK_ROW = Record(
    "FrameworkRow",
    required={"name": STRING, "module": Scalar(str, defines=MODULE), "packages": STRINGS},
    optional={
        "aliases": STRINGS,
        "plugins": STRINGS,
        "retained_plugins": STRINGS,
        "cpu_packages": STRINGS,
        "conda": STRING,
        "extends": MODULE_NAME,
        "imports": MODULE_NAME,
        "requires": Array(MODULE_NAME),
        "replaced_by": MODULE_NAME,
        "secondary_feature": STRING,
        "secondary_to": MODULE_NAME,
        "finds_nvidia_wheels": BOOLEAN,
        "uses_libraries_of": MODULE_NAME,
        "library_directories": STRINGS,
        "index": Scalar(str, references=VENDOR_INDEX),
        "arch_list_variable": STRING,
        "file_name_tags": Array(Scalar(str, IDENTIFIER)),
        "recipe_keyword": Scalar(str, LOWERCASE),
        "distribution_packages": STRINGS,
        "environment_module": Scalar(str, LOWERCASE),
        "cpu_log_fact": Scalar(str, references=LOG_FACT),
        "opens_driver_link": BOOLEAN,
        "cpu_mode_variables": STRINGS,
        "gpu_only": BOOLEAN,
        "allows_cpu_only": BOOLEAN,
        "requires_same_cuda": BOOLEAN,
        "version_file": VERSION_SOURCE_ROW,
        "cuda": Array(VERSION_SOURCE_ROW),
        "cudnn": Array(VERSION_SOURCE_ROW),
        "symbols": STRINGS,
        "libraries": STRINGS,
        "gpus": Array(GPU_RANGE_ROW),
        "symptom": STRING,
        "missing_symptom": STRING,
        "predates_symptom": STRING,
        "cpu_symptom": STRING,
        "steps": Array(STEP_ROW),
        "tools": Array(TOOL_ROW),
    },
    cites_source=True,
)
FRAMEWORKS = Record(
    "FrameworksDocument",
    {
        "framework": Array(FRAMEWORK_ROW),
        "cpu_only": STRINGS,
        "native_code_optional": STRINGS,
        "nccl_libraries": STRINGS,
        "script_launchers": STRINGS,
        "path_variables": STRINGS,
        "search_paths": StringListMap(),
        "first_existing_paths": StringListMap(),
    },
)

# The release catalogue

INDEX_FORMAT = Format("an index name or conda:CHANNEL", r"(conda:)?[\w-]+")
RELEASE_ROW = Record(
    "ReleaseRow",
    required={
        "package": Scalar(str, IDENTIFIER, defines=RELEASED_PACKAGE),
        "versions": Scalar(str, Format("a version", r"\d[\w.]*"), is_token_list=True),
    },
    optional={
        "variant": STRING,
        "from": Scalar(str, INDEX_FORMAT, is_token_list=True, default="pypi"),
        "python": Scalar(str, Format('"3.9" or "3.9+"', r"\d\.\d+\+?"), is_token_list=True),
        "cuda": VERSION,
        "cudnn": VERSION,
        "targets": BUILD_TARGETS,
        "holds": COMPONENTS,
        "opens": COMPONENTS,
        "requires": STRINGS,
        "extras": StringListMap(),
        "like": NULLABLE_STRING,
        "cpu_only": BOOLEAN,
        "cpu": Scalar(str, choices=("x86_64", "aarch64"), default="x86_64"),
    },
    cites_source=True,
    is_user_extensible=True,
)
RELEASES = Record("ReleasesDocument", {"releases": Array(RELEASE_ROW)})

IMAGE_ROW = Record(
    "ImageRow",
    required={"name": Scalar(str, defines=Namespace("image or system package name"))},
    optional={
        "cuda": STRING,
        "cudnn": STRING,
        "python": STRING,
        "os": STRING,
        "holds": COMPONENTS,
        "packages": STRINGS,
        "framework": Scalar(str, references=RELEASED_PACKAGE, is_nullable=True),
        "version": STRING,
        "targets": BUILD_TARGETS,
        "compat": BOOLEAN,
        "conda": NULLABLE_STRING,
        "example": STRING,
    },
    cites_source=True,
    is_user_extensible=True,
)
DISTRIBUTION_NAME = Scalar(str, defines=Namespace("distribution"))
DISTRIBUTION_ROW = Record(
    "DistributionRow",
    required={
        "os": DISTRIBUTION_NAME,
        "alias": DISTRIBUTION_NAME,
        "python3": VERSION,
        "gcc": INTEGER,
    },
    optional={"python2": VERSION, "cuda": VERSION},
    cites_source=True,
)
IMAGES = Record(
    "ImagesDocument", {"images": Array(IMAGE_ROW), "distributions": Array(DISTRIBUTION_ROW)}
)

FAMILY_ROW = Record(
    "FamilyRow",
    required={"module": MODULE_NAME, "pip": RELEASED_PACKAGES},
    optional={
        "conda": RELEASED_PACKAGES,
        "extras": STRINGS,
        "listed_names": STRINGS,
        "breaking_version": VERSION,
    },
    cites_source=True,
)
VENDOR_INDEX_ROW = Record(
    "VendorIndexRow",
    required={"name": Scalar(str, IDENTIFIER, defines=VENDOR_INDEX), "url": STRING},
    optional={"combined_page_end": VERSION, "find_links": BOOLEAN, "third_party": STRING},
    cites_source=True,
)
INDEX_ROW = Record(
    "IndexRow", {"url_substring": Scalar(str, LOWERCASE), "index": STRING}, cites_source=True
)
CATALOGUE = Record(
    "CatalogueDocument",
    {
        "date": Scalar(str, Format("a date as YYYY-MM-DD", r"\d{4}-\d\d-\d\d")),
        "python_versions": Scalar(str, VERSION_FORMAT, is_token_list=True),
        "catalogued_patterns": STRINGS,
        "uncatalogued": STRINGS,
        "families": Array(FAMILY_ROW),
        "vendor_indexes": Array(VENDOR_INDEX_ROW),
        "unknown_index": STRING,
        "indexes": Array(INDEX_ROW),
        "system_packages": Array(IMAGE_ROW),
    },
)

CHANNEL_NAME = Scalar(str, references=CONDA_CHANNEL)
CONDA_CHANNEL_ROW = Record(
    "CondaChannelRow",
    required={"name": Scalar(str, IDENTIFIER, defines=CONDA_CHANNEL)},
    optional={"requires": Array(CHANNEL_NAME)},
    cites_source=True,
)
CPU_SWITCH_ROW = Record(
    "CpuSwitchRow",
    {
        "package": STRING,
        "selects": Scalar(str, references=RELEASED_PACKAGE),
        "channel": CHANNEL_NAME,
    },
    cites_source=True,
)
CONDA_REWRITE_ROW = Record(
    "CondaRewriteRow",
    required={"package": STRING},
    optional={
        "build_prefix": STRING,
        "min_version": VERSION,
        "rename": Scalar(str, references=RELEASED_PACKAGE),
        "channel": CHANNEL_NAME,
    },
    cites_source=True,
)
CONDA = Record(
    "CondaDocument",
    {
        "companions": STRINGS,
        "library_metapackages": RELEASED_PACKAGES,
        "variant_in_build_string": RELEASED_PACKAGES,
        "channels": Array(CONDA_CHANNEL_ROW),
        "cpu_switches": Array(CPU_SWITCH_ROW),
        "rewrites": Array(CONDA_REWRITE_ROW),
    },
)

PACKAGE_LIST_ROW = Record(
    "PackageListRow",
    {"packages": Scalar(str, defines=CLASSIFIED_PACKAGE, is_token_list=True)},
    cites_source=True,
)
PACKAGES = Record(
    "PackagesDocument",
    {
        "independent": Array(PACKAGE_LIST_ROW),
        "independent_conda": Array(PACKAGE_LIST_ROW),
        "unbounded": Array(PACKAGE_LIST_ROW),
        "constraining": Array(PACKAGE_LIST_ROW),
    },
)

RECOMMENDATION_ROW = Record("RecommendationRow", {"tags": STRINGS}, cites_source=True)
DEPENDENT_ROW = Record(
    "DependentRow", {"packages": STRINGS, "dependencies": RELEASED_PACKAGES}, cites_source=True
)
RECOMMENDATIONS = Record(
    "RecommendationsDocument",
    {"recommendations": Array(RECOMMENDATION_ROW), "dependents": Array(DEPENDENT_ROW)},
)

DOCUMENTS = (
    Document("rules", "rules.toml", RULES),
    Document("node_fixes", "node_fixes.toml", NODE_FIXES),
    Document("symptoms", "symptoms-*.toml", SYMPTOMS),
    Document("log_facts", "log_facts.toml", LOG_FACTS),
    Document("causes", "causes.toml", CAUSES),
    Document("failures", "failures.toml", FAILURES),
    Document("cuda", "cuda.toml", CUDA),
    Document("gpus", "gpus.toml", GPUS),
    Document("node", "node.toml", NODE),
    Document("libraries", "libraries.toml", LIBRARIES),
    Document("frameworks", "frameworks.toml", FRAMEWORKS),
    Document("releases", "releases-*.toml", RELEASES),
    Document("images", "images.toml", IMAGES),
    Document("catalogue", "catalogue.toml", CATALOGUE),
    Document("conda", "conda.toml", CONDA),
    Document("packages", "packages.toml", PACKAGES),
    Document("recommendations", "recommendations.toml", RECOMMENDATIONS),
)
