#pragma once

#include "backends/imgfilt/imgfilt.hpp"
#include "core/formats/npy/memory_array.h"

namespace imgfilt::v1 {

/// Throws unless the engine can take an array of this shape.
MemoryArray array_of(const ConstView& view);

/// Where the result of one call goes.
class Destination {
 public:
  /// `inputs` are the arrays that the call reads. The call and the arrays must outlive the destination.
  Destination(const Call& call, std::vector<const MemoryArray*> inputs, bool is_bgr)
      : call_(call), inputs_(std::move(inputs)), is_bgr_(is_bgr) {}

  /// The array to write the result to, once its shape and type are known. A second call gives the same one.
  MemoryArray& place(const NpyDescription& description);
  Result finish(Warnings warnings);

 private:
  const Call& call_;
  std::vector<const MemoryArray*> inputs_;
  bool is_bgr_;
  std::optional<MemoryArray> array_;
  Result result_;
  std::optional<View>
      out_;  // the caller's array, if it overlaps an input, and so gets the result only at the end
};

}  // namespace imgfilt::v1
