#pragma once

#include "cli/codecs/codec.h"

namespace imgfilt {

/// PAM's names for the colours, in the order of `Color`. It has none for extra bands.
inline constexpr std::string_view kTupleTypes[] = {
    "GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA", "CMYK", "", ""};

std::unique_ptr<Decoder> decode_netpbm(const DecodeRequest& request);
std::unique_ptr<Encoder> encode_netpbm(const EncodeRequest& request);

}  // namespace imgfilt
