#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "core/base/pixel_format.h"

namespace imgfilt {

/// A message from core, with the flag that its hint stands for.
std::string with_hint(std::string_view text, Hint hint);
std::string describe_exception(const std::exception& error);
/// A message with the name of the input that it concerns.
std::string about(const std::string& input, std::string_view message);

std::string describe_seconds(double seconds);
std::string describe_shape(const Shape& shape);
/// As in "1 file" and "2 files".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace imgfilt
