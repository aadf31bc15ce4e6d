#pragma once

#include "core/formats/header.h"

namespace imgfilt {

/// A colour space by the code points of ITU-T H.273, as AVIF, HEIC, JPEG XL and PNG state it.
struct Cicp {
  int primaries = 1;
  int transfer = 13;

  /// Readers take 2, which is "unspecified", for sRGB too.
  bool is_srgb() const { return primaries <= 2 && (transfer == 13 || transfer == 2); }
};

/// Its record has the bytes of PNG's chunk. sRGB needs none.
inline void state_cicp(Cicp cicp, Metadata& metadata) {
  if (cicp.is_srgb() || !metadata.icc.empty()) return;
  metadata.records.push_back({Container::cicp,
                              "cICP",
                              {static_cast<char>(cicp.primaries), static_cast<char>(cicp.transfer), 0, 1},
                              "colour space (CICP)",
                              Severity::appearance,
                              Depends::nothing,
                              Content::technical});
}

inline Cicp cicp_in(const Metadata& metadata) {
  const auto record = std::ranges::find(metadata.records, Container::cicp, &Record::container);
  if (record == metadata.records.end()) return {};
  return {static_cast<std::uint8_t>(record->data[0]), static_cast<std::uint8_t>(record->data[1])};
}

}  // namespace imgfilt
