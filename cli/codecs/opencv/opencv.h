#pragma once

#include "cli/codecs/codec.h"

// The formats that are read and written whole. Each header is read here first, so that the limits are
// checked before OpenCV allocates.
namespace imgfilt {

std::vector<PageKey> list_webp_frames(const InputFile& file, Losses& losses);
std::unique_ptr<Decoder> decode_webp(const DecodeRequest& request);
std::unique_ptr<Encoder> encode_webp(const EncodeRequest& request);

std::unique_ptr<Decoder> decode_radiance(const DecodeRequest& request);
std::unique_ptr<Decoder> decode_pfm(const DecodeRequest& request);
/// Either of the two.
std::unique_ptr<Encoder> encode_floats(const EncodeRequest& request);

}  // namespace imgfilt
