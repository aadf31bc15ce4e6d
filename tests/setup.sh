# shellcheck shell=bash
# Sourced by the scripts that build the tests.

tests_root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=cli/setup.sh
source "$tests_root/cli/setup.sh"

python_tools=$tests_root/build/python-tools

# Makes a virtual environment with what the Python package's build, its tests and the linters need.
ensure_python_tools() {
  local wanted=$tests_root/tests/python/requirements.txt
  cmp -s "$wanted" "$python_tools/requirements.txt" && return
  ensure_packages python3-dev python3-venv
  python3 -m venv "$python_tools"
  "$python_tools/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$wanted"
  cp "$wanted" "$python_tools"
}

# configure_tests BUILD_FOLDER [CMAKE_ARGUMENT...]
configure_tests() {
  local build=$1 generator=()
  shift
  ensure_packages python3-dev python3-venv
  ensure_python_tools & # pip and apt each keep one core busy
  ensure_packages "${build_packages[@]}" catch2 libboost-context-dev libopencv-photo-dev groff-base zsh fish fonts-dejavu-core \
    python3-{scipy,tifffile,astropy,pil,gdal} gdal-bin libavif-bin libjxl-tools libheif-examples ffmpeg \
    libimage-exiftool-perl strace tesseract-ocr
  wait $!
  if [[ ! -e $build/CMakeCache.txt ]] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
  cmake -S "$tests_root" -B "$build" "${generator[@]}" -DIMGFILT_TESTS=ON -DIMGFILT_CUDA=ON \
    -DIMGFILT_PYTHON_PACKAGE=ON "-DPython_EXECUTABLE=$python_tools/bin/python" "$@"
}
