#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/formats/codec.h"

// These write a zlib stream in pieces. Each piece is deflated independently and ends on a byte boundary, so
// threads can work in parallel. The stream is the header, the pieces and the Adler-32 of all the plain data.
namespace imgfilt {

inline constexpr std::string_view kZlibHeader = "\x78\x01";

void append_deflated(std::string_view plain, Compression compression, bool is_last, std::string& stream);

std::uint32_t adler32_of(std::string_view plain);

}  // namespace imgfilt
