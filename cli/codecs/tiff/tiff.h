#pragma once

#include "cli/codecs/codec.h"

namespace imgfilt {

/// The offsets of the pages' directories. Thumbnails, pyramid levels and masks are not pages.
std::vector<PageKey> list_tiff_pages(const InputFile& file, Losses& losses);
std::unique_ptr<Decoder> decode_tiff(const DecodeRequest& request);
std::unique_ptr<Encoder> encode_tiff(const EncodeRequest& request);

}  // namespace imgfilt
