#pragma once

#include <string_view>

namespace imgfilt {

/// Whether the start of an AV1 still picture says that it is not quantised. A grey AVIF has no other sign of
/// being lossless. The answer is false for a picture that has the longer headers of a video.
bool is_lossless_av1(std::string_view start);

}  // namespace imgfilt
