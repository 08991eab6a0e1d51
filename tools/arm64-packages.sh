#!/usr/bin/env bash
# Unpacks the arm64 libraries that the cross-build links into a folder. They are not installed,
# which leaves the system's own packages alone.
#
#   tools/arm64-packages.sh FOLDER
set -euo pipefail

folder=$(realpath -m "$1")
packages=(libfmt{9,-dev} libjpeg62-turbo{,-dev} libpng{16-16,-dev} zlib1g{,-dev} libexif{12,-dev}
  libfreetype{6,-dev} libbrotli1 libstb-dev libgtest-dev libgmock-dev libhwy-dev libprotozero-dev
  libflatbuffers-dev libeigen3-dev nlohmann-json3-dev libcli11-dev)
[[ -e $folder/complete && $(<"$folder/complete") == "${packages[*]}" ]] && exit 0
mkdir -p "$folder"/{lists/partial,debs}
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State::Lists="$folder/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$folder")
"${apt[@]}" update || true
cd "$folder/debs"
"${apt[@]}" download "${packages[@]}"
for package in *.deb; do dpkg --extract "$package" "$folder"; done
# zlib's link is absolute.
ln -sf "$folder"/lib/aarch64-linux-gnu/libz.so.1 "$folder"/usr/lib/aarch64-linux-gnu/libz.so
echo "${packages[*]}" >"$folder/complete"
