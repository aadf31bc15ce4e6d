#pragma once

#include <cstddef>
#include <cstdint>

namespace imgfilt::limits {

inline constexpr int kImageSide = 1'000'000;
inline constexpr std::int64_t kDefaultPixels = 16'000'000'000;
inline constexpr std::int64_t kPlanes = 10'000'000;  // of one array
inline constexpr std::size_t kTiffDirectories = 1'000'000;
inline constexpr std::uint64_t kMetadataBytes = 64 << 20;  // of one page
inline constexpr std::uint64_t kMetadataPieces = 100'000;  // segments, chunks, boxes, cards and comments
inline constexpr std::size_t kFrames = 100'000;            // of an animation
inline constexpr int kThreads = 1024;
inline constexpr int kChannels = 1024;
inline constexpr int kRowSamples = 1 << 27;  // so that an int counts the bytes of a row of doubles
inline constexpr int kKernelSide = 255;
inline constexpr std::size_t kKernelFileBytes = std::size_t{4} << 20;
inline constexpr int kMedianSide = 255;
inline constexpr int kMajoritySide = 63;
inline constexpr int kVoidDistance = 2000;
inline constexpr int kWindowSide = 2001;  // box and morphology
inline constexpr int kSigma = 250;
inline constexpr int kBilateralSigma = 50;
inline constexpr int kPatchSide = 21;
inline constexpr int kSearchSide = 101;
inline constexpr int kIterations = 200;
inline constexpr int kIterationsTimesRadius = 2000;
inline constexpr int kTilesPerSide = 64;
inline constexpr std::size_t kRectangles = 500;  // of one region
inline constexpr std::size_t kChainFilters = 64;
inline constexpr std::size_t kExpressionBytes = std::size_t{64} << 10;
inline constexpr int kExpressionDepth = 200;
inline constexpr int kExpressionOperations = 4096;
inline constexpr int kExpressionOffset = 127;

}  // namespace imgfilt::limits
