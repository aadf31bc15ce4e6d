#pragma once

#include "cli/codecs/codec.h"

namespace imgfilt {

std::unique_ptr<Decoder> decode_jpeg(const DecodeRequest& request);
std::unique_ptr<Encoder> encode_jpeg(const EncodeRequest& request);

}  // namespace imgfilt
