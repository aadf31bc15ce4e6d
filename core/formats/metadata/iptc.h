#pragma once

#include <functional>
#include <string_view>

#include "core/formats/inventory.h"

// IPTC's older format for captions (IIM) is stored in a Photoshop resource or in a TIFF field of its own.
namespace imgfilt {

/// Keeps only the datasets that `keeps` accepts in a `Content::iptc` record. Stray bytes are dropped too.
void filter_iptc(Record& record, const std::function<bool(Content, std::string_view value)>& keeps);

}  // namespace imgfilt
