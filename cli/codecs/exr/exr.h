#pragma once

#include "cli/codecs/codec.h"

namespace imgfilt {

std::unique_ptr<Decoder> decode_exr(const DecodeRequest& request);
std::unique_ptr<Encoder> encode_exr(const EncodeRequest& request);

}  // namespace imgfilt
