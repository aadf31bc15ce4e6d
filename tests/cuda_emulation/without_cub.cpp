#include "tests/gpu/rivals.h"

imgfilt::test::Rival imgfilt::test::cub_rival(const Buffers& /*buffers*/) { return {}; }
