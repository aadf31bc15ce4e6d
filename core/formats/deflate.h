#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/formats/codec.h"

// A zlib stream in pieces. Each is deflated without looking at another and ends on a byte boundary, so
// threads can make them side by side. The stream is the header, the pieces and the Adler-32 of all.
namespace imgfilt {

inline constexpr std::string_view kZlibHeader = "\x78\x01";

void append_deflated(std::string_view plain, Compression compression, bool is_last, std::string& stream);

std::uint32_t adler32_of(std::string_view plain);

}  // namespace imgfilt
