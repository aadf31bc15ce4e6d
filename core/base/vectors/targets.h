#pragma once

// Every kernel file includes this before Highway, so that all are built for the same instruction sets.

// The portable fallback is EMU128, which has 16-byte vectors like SSE4 and NEON; HWY_SCALAR has a single
// lane. Highway disables EMU128 on older GCC because of an aliasing bug, which -fno-strict-aliasing avoids.
#define HWY_BROKEN_EMU128 0

// A file that gains from VNNI defines HWY_WANT_AVX3_DL. In other files that target would only slow the build.
#ifdef HWY_WANT_AVX3_DL
#define IMGFILT_EXTRA_TARGETS HWY_AVX3_DL
#else
#define IMGFILT_EXTRA_TARGETS 0
#endif
#define IMGFILT_AVX512 (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL)
// A build for one machine omits the instruction sets that it would never pick, but keeps the fallback.
#ifndef IMGFILT_UNUSED_TARGETS
#define IMGFILT_UNUSED_TARGETS 0
#endif
#define HWY_DISABLED_TARGETS  \
  ((IMGFILT_UNUSED_TARGETS) | \
   ~(IMGFILT_EXTRA_TARGETS | HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128))

// A class that holds vectors declares its constructor: an implicit one would lack NEON's target attribute.

/// Marks a lambda that is the body of a vector loop.
#define IMGFILT_LOOP_BODY HWY_ATTR __attribute__((always_inline))
