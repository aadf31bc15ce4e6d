#pragma once

#include "core/image/band.h"

namespace imgfilt {

/// Gives the rows of an image once, from the top down.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual Shape shape() const = 0;
  /// Fills `band`, which starts where the last one ended.
  virtual void read(Band band) = 0;
};

/// Takes the rows of an image once, from the top down.
class RowSink {
 public:
  virtual ~RowSink() = default;

  /// `band` starts where the last one ended, and is valid during the call only.
  virtual void write(ConstBand band) = 0;
};

class MemorySource final : public RowSource {
 public:
  explicit MemorySource(ConstBand image) : image_(image) {}

  Shape shape() const override { return image_.shape; }
  void read(Band band) override { copy_rows(image_, band); }

 private:
  ConstBand image_;
};

}  // namespace imgfilt
