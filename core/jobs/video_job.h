#pragma once

#include "core/jobs/page.h"

namespace imgfilt {

/// Filters each plane of each frame of a YUV4MPEG2 stream as a grey image. Failures are thrown.
StageTimes filter_video(const Context& context, const Recipe& recipe, const FileSettings& settings,
                        const InputFile& input, OutputFile& output);

}  // namespace imgfilt
