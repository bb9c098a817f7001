import re

import pytest

from harness import REPOSITORY_ROOT
from packages import PACKAGE_BUILD_DIRECTORY, run_command, unpack_package

# Source package -> text expected in its licence file.
EXPECTED_LICENCE_TEXTS = {
    "bzip2": "Julian R Seward",
    "cli11": "BSD",
    "glibc": "Lesser General Public",
    "libarchive": "Tim Kientzle",
    "libdeflate": "Eric Biggers",
    "libkainjow-mustache": "Kevin Wojniak",
    "libzstd": "BSD",
    "lz4": "Yann Collet",
    "nettle": "LGPL-3",
    "nlohmann-json3": "Niels Lohmann",
    "re2": "RE2 Authors",
    "squashfs-tools-ng": "LGPL-3",
    "tomlplusplus": "Mark Gillard",
    "utfcpp": "Nemanja Trifunovic",
    "xz-utils": "Lasse Collin",
    "yaml-cpp": "Jesse Beder",
    "zlib": "Mark Adler",
}


@pytest.mark.parametrize("kind", ["executable", "wheel", "deb"])
def test_each_package_has_each_licence_and_source(kind, arch, tmp_path):
    executable, share = unpack_package(kind, arch, tmp_path)
    assert executable.read_bytes() == (PACKAGE_BUILD_DIRECTORY / arch / "cuvet").read_bytes()
    directory = share / "doc/cuvet"
    notices = (directory / "NOTICES").read_text()
    sources = re.findall(r"^  (\S+) \d\S*\n +https://", notices, re.M)
    # A new library may have licence terms that NOTICES.in must cover.
    assert set(sources) == set(EXPECTED_LICENCE_TEXTS)
    for source, expected_text in EXPECTED_LICENCE_TEXTS.items():
        assert expected_text in (directory / f"third-party/{source}.txt").read_text()
    assert "no Debian package" not in notices
    for name in ["LGPL-2.1", "LGPL-3", "GPL-3"]:
        assert "GENERAL PUBLIC LICENSE" in (directory / "third-party" / name).read_text()
    assert run_command("git", "-C", REPOSITORY_ROOT, "rev-parse", "HEAD").strip() in notices
    assert (
        "Apache License" in (directory / ("copyright" if kind == "deb" else "LICENSE")).read_text()
    )
