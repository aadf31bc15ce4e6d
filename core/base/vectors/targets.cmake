# Chooses the x86 instruction sets that kernels are built for. Each further one adds a minute to the build.
set(IMGFILT_VECTORS all CACHE STRING "The x86 instruction sets: all, runnable, avx512, avx2 or native")

set(best_vectors all)
if(EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo features REGEX "^flags" LIMIT_COUNT 1)
  if(features MATCHES " avx512bw" AND features MATCHES " aes")
    set(best_vectors avx512)
  elseif(features MATCHES " avx2" AND features MATCHES " aes")
    set(best_vectors avx2)
  endif()
endif()

# The sets that this machine cannot run, in Highway's words.
set(imgfilt_foreign_targets 0)
if(best_vectors STREQUAL avx2)
  set(imgfilt_foreign_targets HWY_AVX3+HWY_AVX3_DL)
endif()

set(vectors ${IMGFILT_VECTORS})
if(vectors STREQUAL native)
  set(vectors ${best_vectors})
endif()
set(imgfilt_unused_targets 0)
if(vectors STREQUAL runnable)
  set(imgfilt_unused_targets ${imgfilt_foreign_targets})
elseif(vectors STREQUAL avx512)
  set(imgfilt_unused_targets HWY_SSE4+HWY_AVX2)
elseif(vectors STREQUAL avx2)
  set(imgfilt_unused_targets HWY_SSE4+HWY_AVX3+HWY_AVX3_DL)
endif()

# The filters' kernels are the slowest to build, and the sanitized tests have their own copy for SSE4.
set(imgfilt_unused_filter_targets ${imgfilt_unused_targets})
if(vectors STREQUAL runnable AND NOT best_vectors STREQUAL all)
  string(APPEND imgfilt_unused_filter_targets +HWY_SSE4)
endif()

# Highway builds no fallback below what the compiler may assume, which halves the time.
set(imgfilt_vector_options -fno-strict-aliasing)
if(IMGFILT_VECTORS STREQUAL native AND NOT vectors STREQUAL all)
  list(APPEND imgfilt_vector_options -mavx2 -mbmi -mbmi2 -mfma -mf16c -maes -mpclmul)
  set(imgfilt_needed_target IMGFILT_NEEDED_TARGET=HWY_AVX2)
  if(vectors STREQUAL avx512)
    list(APPEND imgfilt_vector_options -mavx512f -mavx512vl -mavx512dq -mavx512bw)
    set(imgfilt_needed_target IMGFILT_NEEDED_TARGET=HWY_AVX3)
  endif()
endif()
