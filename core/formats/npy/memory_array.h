#pragma once

#include "core/formats/codec.h"
#include "core/formats/npy/description.h"
#include "core/io/store.h"

namespace imgfilt {

/// An array in memory that a caller of the library owns. It is read and written as an NPY file of it would
/// be.
struct MemoryArray {
  /// The page with this number, whose samples have the type that carries the array's bits.
  std::unique_ptr<Store> page(std::uint64_t number) const {
    return array_store(page_shape(), page_start(number), page_strides());
  }
  /// Its rows, if a backend can use them where they are.
  Band rows_of(std::uint64_t number) const {
    return description.is_big_endian ? Band() : borrow_rows(page_shape(), page_start(number), page_strides());
  }

  Shape page_shape() const {
    const auto channels = static_cast<int>(description.channels());
    return {static_cast<int>(description.width()),
            static_cast<int>(description.height()),
            {description.type.carrier(),
             has_alpha ? color_with_channels(channels) : color_without_alpha(channels)}};
  }

  NpyDescription description;
  std::byte* data = nullptr;            // the sample whose indices are all 0
  std::vector<std::ptrdiff_t> strides;  // in bytes, for each axis
  bool has_alpha = false;               // as the last of two or four channels
  bool is_bgr = false;

 private:
  std::byte* page_start(std::uint64_t number) const {
    std::byte* start = data;
    for (std::size_t axis = description.page_axes(); axis-- > 0; number /= description.shape[axis])
      start += static_cast<std::ptrdiff_t>(number % description.shape[axis]) * strides[axis];
    return start;
  }

  Strides page_strides() const {
    const std::size_t rows = description.page_axes();
    return {strides[rows], strides[rows + 1], strides.back(), is_bgr && description.channels() >= 3};
  }
};

std::unique_ptr<Decoder> decode_array(const DecodeRequest& request, const MemoryArray& array);

}  // namespace imgfilt
