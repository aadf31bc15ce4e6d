#include "core/formats/metadata/meter.h"

namespace imgfilt {

void check_piece_count(std::uint64_t pieces) {
  if (pieces > limits::kMetadataPieces)
    throw RunError("its metadata is in more pieces than the limit of {}", limits::kMetadataPieces);
}

bool MetadataMeter::admit(std::uint64_t bytes, std::uint64_t pieces) {
  // The header is copied on its way to the encoder, and XML takes several times its size while it is parsed.
  constexpr std::uint64_t kCopies = 14;
  check_piece_count(pieces_ += pieces);
  if (bytes > limits::kMetadataBytes - bytes_)
    throw RunError("its metadata passes the limit of {} MiB", limits::kMetadataBytes >> 20);
  bytes_ += bytes;
  const std::uint64_t needed = kCopies * (bytes + pieces * sizeof(Record));
  memory_.take(needed, "its metadata is held whole, and");
  if (!memory_.can_hold(held_ + needed)) {
    // The encoder will not see skipped metadata, so this accounts for the copies that it would have kept.
    constexpr std::uint64_t kEncoderCopies = 4;
    memory_.take_for_run(kEncoderCopies * needed / kCopies, "");
    return false;
  }
  held_ += needed;
  return true;
}

bool MetadataMeter::admit_rest(const Metadata& metadata) {
  std::uint64_t bytes = metadata.icc.size() + metadata.exif.size() + metadata.xmp.size();
  for (const Record& record : metadata.records) bytes += record.data.size() + record.decoded.size();
  return admit(bytes - std::min(bytes, bytes_),
               metadata.records.size() - std::min(metadata.records.size(), pieces_));
}

}  // namespace imgfilt
