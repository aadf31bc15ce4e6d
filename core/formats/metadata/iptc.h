#pragma once

#include <functional>
#include <string_view>

#include "core/formats/inventory.h"

// IPTC's older captions (IIM), which lie in a Photoshop resource or in a TIFF field of their own.
namespace imgfilt {

/// Keeps the datasets of a record of `Content::iptc` that `keeps` accepts. Bytes that are no dataset go too.
void filter_iptc(Record& record, const std::function<bool(Content, std::string_view value)>& keeps);

}  // namespace imgfilt
