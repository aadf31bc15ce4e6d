#!/usr/bin/env bash
# installed_test.sh BUILD OPENCV_INCLUDE_DIR OPENCV_CORE: builds and runs the C++ of docs/library.md, against a tree
# that has been installed and then moved.
set -euo pipefail
root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cmake -DCMAKE_INSTALL_PREFIX="$work/first" -P "$1/cli/cmake_install.cmake" >/dev/null
mv first 'moved tree'

# block LANGUAGE NUMBER: prints that block of the page.
block() { awk -v start="\`\`\`$1" -v number="$2" '/^```/ { inside = $0 == start && ++seen == number; next } inside' "$root/docs/library.md"; }
block cpp 1 >main.cpp
{
  block cpp 2 | grep '^#'
  echo 'int main() { cv::Mat frame(40, 60, CV_8UC3, cv::Scalar(255, 0, 0));'
  block cpp 2 | grep -v '^#'
  echo 'return edges.type() == CV_8UC1 && frame.at<cv::Vec3b>(9, 9) == cv::Vec3b(255, 0, 0) ? 0 : 1; }'
} >mat.cpp
{
  echo 'cmake_minimum_required(VERSION 3.22)'
  echo 'project(user CXX)'
  echo 'add_compile_options(-Wall -Wextra -Werror)'
  block cmake 1
  echo 'add_executable(mat mat.cpp)'
  echo "target_include_directories(mat SYSTEM PRIVATE $2)"
  echo "target_link_libraries(mat PRIVATE imgfilt::imgfilt $3)"
} >CMakeLists.txt
cmake -B build -DCMAKE_PREFIX_PATH="$work/moved tree" >/dev/null
cmake --build build

cp "$root/data/scene.jpg" photo.jpg
build/denoise
build/mat
# WebP needs a module, which the library must find in the moved tree.
'moved tree/bin/imgfilt' -q -f median:3 -f unsharp:2 --border reflect --strip --quality 80 photo.jpg -o expected.webp
cmp clean.webp expected.webp
