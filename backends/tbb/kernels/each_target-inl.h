// Every kernel file includes this, having defined HWY_TARGET_INCLUDE as its own path. Highway then compiles
// the file once for each instruction set, so this header has no include guard.

#include "core/base/vectors/targets.h"

#include <hwy/foreach_target.h>

#include "backends/tbb/kernels/rows-inl.h"

// These macros define a MakeKernel, or the `stage_for` of an operation, that calls the function `name` in the
// best target's namespace. They do so only in Highway's last pass, when every target has been compiled.
#undef IMGFILT_EXPORT_KERNEL
#undef IMGFILT_EXPORT_STAGE
#if HWY_ONCE
#define IMGFILT_EXPORT_KERNEL(name)                                  \
  namespace imgfilt::cpu {                                           \
  HWY_EXPORT(name);                                                  \
  std::unique_ptr<RowKernel> name(const Node& node, int max_width) { \
    return HWY_DYNAMIC_DISPATCH(name)(node, max_width);              \
  }                                                                  \
  }
#define IMGFILT_EXPORT_STAGE(Op, name)              \
  namespace imgfilt::cpu {                          \
  HWY_EXPORT(name);                                 \
  template <>                                       \
  Stage stage_for(const Node& node, const Op& op) { \
    return HWY_DYNAMIC_DISPATCH(name)(node, op);    \
  }                                                 \
  }
#else
#define IMGFILT_EXPORT_KERNEL(name)
#define IMGFILT_EXPORT_STAGE(Op, name)
#endif
