# shellcheck shell=bash
# Sourced by the scripts that set a machine up: cli/run, tests/run and .ci/run.

# shellcheck disable=SC2034  # read by the scripts that source this one
{
  main_packages=(g++ cmake ninja-build pkg-config libtbb-dev libhwy-dev libxbyak-dev libcxxopts-dev libfmt-dev
    nlohmann-json3-dev libjpeg-dev libtiff-dev libisal-dev zlib1g-dev liblzma-dev libzstd-dev libpugixml-dev
    libwebp-dev libopenexr-dev libopenjp2-7-dev libcfitsio-dev libavif-dev libjxl-dev libheif-dev libgif-dev
    liblcms2-dev libblosc-dev)
  # These two bring several hundred megabytes, for what few commands need.
  mpi_packages=(libopenmpi-dev openmpi-bin)
  opencv_packages=(libopencv-imgcodecs-dev)
  build_packages=("${main_packages[@]}" "${mpi_packages[@]}" "${opencv_packages[@]}")
}

# ensure_packages PKG...: installs those of the Debian packages that are missing. It prints to standard error only.
ensure_packages() {
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "imgfilt: this is not Debian or Ubuntu, so nothing is installed. It needs the like of: $*" >&2
    return 0
  fi
  local installed package missing=() as_root=()
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "imgfilt: packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "imgfilt: installing ${missing[*]}" >&2
  # One unreachable source fails the update, though the others may well have the packages.
  "${as_root[@]}" apt-get update -qq </dev/null >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}
