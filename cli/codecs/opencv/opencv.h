#pragma once

#include "cli/codecs/codec.h"

// The formats that are read and written whole. Each header is read here first, so that the limits are
// checked before OpenCV allocates.
namespace imgfilt {

std::unique_ptr<Decoder> decode_bmp(const DecodeRequest& request);
std::unique_ptr<Decoder> decode_webp(const DecodeRequest& request);
std::unique_ptr<Decoder> decode_jpeg2000(const DecodeRequest& request);
std::unique_ptr<Decoder> decode_exr(const DecodeRequest& request);
std::unique_ptr<Decoder> decode_radiance(const DecodeRequest& request);
std::unique_ptr<Decoder> decode_pfm(const DecodeRequest& request);
std::vector<PageKey> list_webp_frames(const InputFile& file);

std::unique_ptr<Encoder> encode_with_opencv(const EncodeRequest& request);

}  // namespace imgfilt
