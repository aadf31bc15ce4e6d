#pragma once

#include <functional>

#include "core/formats/codec.h"

// Some of what a map means is stated nowhere, and only its samples can tell.
namespace imgfilt {

/// Opens a decoder whose memory comes from the lease, and gives it to `use`.
using WithRows = std::function<void(MemoryLease& memory, const std::function<void(Decoder&)>& use)>;

/// Each of these reads rows only until it knows the answer.
bool has_nan(const WithRows& image, MemoryLease& memory);
/// Whether the overview's samples are some of the image's own, and not their means.
bool is_picked_overview(const WithRows& image, const WithRows& overview, MemoryLease& memory);
/// The first of the candidates that no sample outside the mask has.
std::optional<double> find_unused_value(const WithRows& image, const WithRows& mask,
                                        std::vector<double> candidates, MemoryLease& memory);

/// The type of the numbers in a decoder's rows.
inline StoredType type_of_rows(const Header& header) {
  const StoredType own = StoredType::of(header.shape.format.type);
  return own.exceeds_f32() ? header.stored_type() : own;
}

}  // namespace imgfilt
