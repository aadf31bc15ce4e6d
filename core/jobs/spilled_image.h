#pragma once

#include "core/global/frames.h"
#include "core/io/input_file.h"

namespace imgfilt {

/// Keeps an intermediate image in a temporary file.
class SpilledImage final : public FrameStore {
 public:
  explicit SpilledImage(const Shape& shape) : shape_(shape) {}

  Delivery begin_frame(const Graph& /*graph*/) override { return {}; }

  void write(ConstBand rows, const Block& /*block*/) override {
    std::vector<iovec> pieces = pieces_of(rows);
    if (!write_fully(scratch_.get(), pieces))
      throw_system_error("cannot keep an intermediate image in a temporary file (TMPDIR)");
    if (rows.rows.end == shape_.height) written_.emplace(std::move(scratch_));
  }

  Shape shape() const override { return shape_; }
  int skip_to(Region wanted) override { return wanted.rows.begin; }
  void read(Band band) override { written_.value().read(shape_.row_bytes() * band.rows.begin, band); }

 private:
  Shape shape_;
  Descriptor scratch_ = open_scratch_file();
  std::optional<InputFile> written_;
};

}  // namespace imgfilt
