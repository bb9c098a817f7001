# shellcheck shell=bash

# unpack_sysroot DIRECTORY DEBIAN-ARCHITECTURE PACKAGE...
# Uses separate package lists, so the host's apt and dpkg state is unchanged. The .deb files stay
# in DIRECTORY, where source_packages.py looks up the source package of each library.
unpack_sysroot() (
  local directory=$1 architecture=$2
  shift 2
  [[ $(cat "$directory/requested-packages" 2>/dev/null) != "$*" ]] || return 0
  rm -rf "$directory"
  mkdir -p "$directory/apt/lists/partial"
  cd "$directory" || return
  touch apt/status
  local apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "Dir::State=$directory/apt" -o "Dir::State::status=$directory/apt/status"
    -o "Dir::Cache=$directory/apt" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download "$@"
  for deb in *.deb; do dpkg-deb --extract "$deb" .; done
  # Some -dev packages symlink their licence directory to that of the shared library package.
  for link in usr/share/doc/*; do
    [[ -L $link && ! -e $link/copyright ]] || continue
    "${apt[@]}" download "$(readlink "$link")"
    dpkg-deb --extract "$(readlink "$link")"_*.deb .
  done
  rm -r apt
  echo "$*" >requested-packages
)
