# shellcheck shell=bash
# Shared by the scripts in this directory and by .ci/run. Prints only to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# The Debian packages required to build cuvet.
libraries=(liblz4-dev libzstd-dev zlib1g-dev libre2-dev libyaml-cpp-dev libarchive-dev
  libsquashfs-dev libdeflate-dev libbz2-dev liblzma-dev nettle-dev
  libcli11-dev nlohmann-json3-dev libtomlplusplus-dev libutfcpp-dev libkainjow-mustache-dev)
# GCC 16 and CMake 4.4 must be on PATH already: Debian 12 has neither.
build_tools=(libc6-dev ninja-build pkgconf python3)

# shellcheck disable=SC2034 # read by scripts/test
test_packages=(gcc binutils python3-pytest python3-pytest-xdist util-linux mount strace
  skopeo umoci squashfs-tools zstd chromium slurmctld slurmd slurm-client munge iproute2)
# shellcheck disable=SC2034 # read by scripts/lint
lint_packages=(clang-22 clang-format-22 clang-tidy-22 shellcheck python3-venv)

# install_packages PACKAGE...: installs the Debian packages that are not installed yet.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null </dev/null
}

# build_targets PRESET TARGET...
build_targets() {
  local preset=$1 build_directory=$root/build/$1
  shift
  install_packages "${build_tools[@]}" "${libraries[@]}" libgtest-dev
  # Ninja reruns CMake when a CMakeLists.txt changes, but not when a preset does.
  [[ $build_directory/build.ninja -nt $root/CMakePresets.json ]] ||
    cmake -S "$root" --preset "$preset" --fresh >/dev/null
  # Drops the three lines that Ninja prints even when all targets are up to date.
  ninja -C "$build_directory" -j "$(nproc)" "$@" |
    { grep --line-buffered -vE '^ninja: (Entering|no work)|Re-checking globbed' || true; } >&2
}
