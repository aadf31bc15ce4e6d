#pragma once

#include "cli/codecs/codec.h"

namespace imgfilt {

inline constexpr std::uint32_t kBmpFileHeaderBytes = 14;

// The sizes of the header that follows the file's own, which tell its version.
inline constexpr std::uint32_t kBmpOs2Bytes = 12;
inline constexpr std::uint32_t kBmpVersion3Bytes = 40;
inline constexpr std::uint32_t kBmpVersion4Bytes = 108;
inline constexpr std::uint32_t kBmpVersion5Bytes = 124;

enum class BmpCompression : std::uint32_t { none, runs8, runs4, bit_fields, alpha_bit_fields = 6 };

/// Also a bare DIB, which lacks the file's own header.
bool is_bmp(std::string_view start);
std::unique_ptr<Decoder> decode_bmp(const DecodeRequest& request);
std::unique_ptr<Encoder> encode_bmp(const EncodeRequest& request);

}  // namespace imgfilt
