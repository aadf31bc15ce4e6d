# shellcheck shell=bash
# Sourced by the scripts that build the tests.

tests_root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=cli/setup.sh
source "$tests_root/cli/setup.sh"

# configure_tests BUILD_FOLDER [CMAKE_ARGUMENT...]
configure_tests() {
  local build=$1 generator=()
  shift
  ensure_packages "${build_packages[@]}" catch2 libboost-context-dev libopencv-photo-dev groff-base zsh fish fonts-dejavu-core \
    python3-{scipy,tifffile,astropy,pil,gdal} gdal-bin libavif-bin libjxl-tools libheif-examples ffmpeg \
    libimage-exiftool-perl strace
  if [[ ! -e $build/CMakeCache.txt ]] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
  cmake -S "$tests_root" -B "$build" "${generator[@]}" -DIMGFILT_TESTS=ON -DIMGFILT_VECTORS=all "$@"
}
