#pragma once

#include "cli/codecs/codec.h"

namespace imgfilt {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";

/// An animation's frames by number from 1; 0 is the still image.
std::vector<PageKey> list_png_frames(const InputFile& file, Losses& losses);
std::unique_ptr<Decoder> decode_png(const DecodeRequest& request);
std::unique_ptr<Encoder> encode_png(const EncodeRequest& request);

}  // namespace imgfilt
