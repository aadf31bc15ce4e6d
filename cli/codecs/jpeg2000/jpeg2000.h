#pragma once

#include "cli/codecs/codec.h"

namespace imgfilt {

std::unique_ptr<Decoder> decode_jpeg2000(const DecodeRequest& request);
std::unique_ptr<Encoder> encode_jpeg2000(const EncodeRequest& request);

}  // namespace imgfilt
