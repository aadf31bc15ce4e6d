#include "core/formats/side_files.h"

namespace imgfilt {

void keep_in_side_files(Header& /*header*/, const Edit& /*edit*/, const Format& /*format*/) {}

}  // namespace imgfilt
