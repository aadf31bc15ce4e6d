#pragma once

// What device code sees: keywords, indices, and intrinsics as the CUDA Math API and the PTX ISA define them.

#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)

// NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared
/// A heap block of the exact size, full of junk for each block. A static array would hide both kinds of
/// fault.
#define IMGFILT_SHARED(Type, name)                                    \
  static_assert(sizeof(Type) <= 48 * 1024, "too much shared memory"); \
  auto& name = *static_cast<std::add_pointer_t<Type>>(emulation::shared_memory(sizeof(Type)))
// NOLINTEND(bugprone-macro-parentheses)

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
/// The backend's grids and blocks have one dimension.
struct dim3 {
  unsigned x = 1;
};

inline dim3 threadIdx;
inline dim3 blockIdx;
inline dim3 gridDim;

namespace emulation {

using WarpValues = std::array<std::uint64_t, 32>;

/// A kernel has one block of it.
void* shared_memory(std::size_t bytes);
/// Waits for all lanes of the warp, and gives what each passed.
const WarpValues& exchange(unsigned mask, std::uint64_t value);

inline unsigned lane() { return threadIdx.x % 32; }

template <class Value>
Value shuffle(unsigned mask, Value value, unsigned from) {
  return static_cast<Value>(exchange(mask, static_cast<std::uint64_t>(value))[from % 32]);
}

}  // namespace emulation

int __syncthreads_and(bool vote);
inline void __syncthreads() { __syncthreads_and(true); }
inline void __syncwarp() { emulation::exchange(0xFFFFFFFF, 0); }

template <std::integral Value>
Value __shfl_up_sync(unsigned mask, Value value, unsigned distance) {
  const unsigned lane = emulation::lane();
  return emulation::shuffle(mask, value, lane >= distance ? lane - distance : lane);
}
template <std::integral Value>
Value __shfl_xor_sync(unsigned mask, Value value, int bits) {
  return emulation::shuffle(mask, value, emulation::lane() ^ static_cast<unsigned>(bits));
}
inline unsigned __ballot_sync(unsigned mask, bool vote) {
  unsigned votes = 0;
  for (const std::uint64_t bit : emulation::exchange(mask, vote ? 1U << emulation::lane() : 0))
    votes |= static_cast<unsigned>(bit);
  return votes;
}

template <std::integral Value>
constexpr Value min(Value a, Value b) {
  return b < a ? b : a;
}
template <std::integral Value>
constexpr Value max(Value a, Value b) {
  return a < b ? b : a;
}

// Threads take turns only at barriers, so plain operations are atomic.
inline void atomicAdd(unsigned* at, unsigned value) { *at += value; }
inline void atomicMax(unsigned long long* at, unsigned long long value) { *at = max(*at, value); }

// UBSan checks the alignment of these, as of every other access.
template <class Value>
Value __ldg(const Value* at) {
  return *at;
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(std::uint64_t{a} * b >> 32); }

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> (shift & 31));
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) << (shift & 31) >> 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  const auto pick = [=](int i) {
    return static_cast<unsigned>(bytes >> 8 * (selectors >> 4 * i & 7) & 0xFF);
  };
  return pick(0) | pick(1) << 8 | pick(2) << 16 | pick(3) << 24;
}

inline unsigned __dp2a_lo(unsigned halves, unsigned bytes, unsigned sum) {
  return sum + (halves & 0xFFFF) * (bytes & 0xFF) + (halves >> 16) * (bytes >> 8 & 0xFF);
}
inline unsigned __dp2a_hi(unsigned halves, unsigned bytes, unsigned sum) {
  return __dp2a_lo(halves, bytes >> 16, sum);
}

inline unsigned __vminu2(unsigned a, unsigned b) {
  return min(a >> 16, b >> 16) << 16 | min(a & 0xFFFF, b & 0xFFFF);
}
inline unsigned __vmaxu2(unsigned a, unsigned b) {
  return max(a >> 16, b >> 16) << 16 | max(a & 0xFFFF, b & 0xFFFF);
}
