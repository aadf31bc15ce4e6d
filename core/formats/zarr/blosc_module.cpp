#include <blosc.h>

#include <algorithm>

#include "core/formats/zarr/library.h"

namespace imgfilt {
namespace {

static_assert(BloscLibrary::kOverhead == BLOSC_MAX_OVERHEAD);

// The functions with a context share no state, and with one thread they start none.

std::size_t compress(const char* method, int level, std::size_t number_bytes,
                     std::span<const std::byte> plain, std::span<std::byte> packed) {
  return std::max(blosc_compress_ctx(level, BLOSC_SHUFFLE, number_bytes, plain.size(), plain.data(),
                                     packed.data(), packed.size(), method, 0, 1),
                  0);
}

std::size_t decompress(std::span<const std::byte> packed, std::span<std::byte> plain) {
  std::size_t size = 0;
  if (blosc_cbuffer_validate(packed.data(), packed.size(), &size) != 0 || size > plain.size()) return 0;
  return std::max(blosc_decompress_ctx(packed.data(), plain.data(), plain.size(), 1), 0);
}

constexpr BloscLibrary kLibrary{compress, decompress};

}  // namespace

extern "C" const BloscLibrary* const imgfilt_blosc_library = &kLibrary;

}  // namespace imgfilt
