// Every kernel file includes this, having defined HWY_TARGET_INCLUDE as its own path. Highway then compiles
// the file once for each instruction set, so this header has no include guard.

#include "core/base/vectors/targets.h"

#include <hwy/foreach_target.h>

#include "backends/tbb/kernels/rows-inl.h"

/// Defines a MakeKernel that calls the function of the same name in the best target's namespace. It does so
/// only in Highway's last pass over the file, when every target has been compiled.
#undef IMGFILT_EXPORT_KERNEL
#if HWY_ONCE
#define IMGFILT_EXPORT_KERNEL(name)                                  \
  namespace imgfilt::cpu {                                           \
  HWY_EXPORT(name);                                                  \
  std::unique_ptr<RowKernel> name(const Node& node, int max_width) { \
    return HWY_DYNAMIC_DISPATCH(name)(node, max_width);              \
  }                                                                  \
  }
#else
#define IMGFILT_EXPORT_KERNEL(name)
#endif
