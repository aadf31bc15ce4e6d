#pragma once

#include <string_view>

#include "core/formats/color/cicp.h"

// Two facts from the headers of coded pictures, which the libraries decode rightly but do not report. libheif
// 1.15 gives no colour space for such a stream even after decoding it, and libavif never tells how a picture
// was quantised.
namespace imgfilt {

struct HevcColor {
  bool is_gray = false;
  bool is_full_range = false;
  Cicp cicp;
};

/// Takes the content of an `hvcC` box. Its range and code points count if the container states none.
HevcColor read_hevc_color(std::string_view configuration);

/// Whether the start of an AV1 still picture says that it is not quantised. A grey AVIF has no other sign of
/// being lossless. The answer is false for a picture that has the longer headers of a video.
bool is_lossless_av1(std::string_view start);

}  // namespace imgfilt
