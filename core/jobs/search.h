#pragma once

#include <functional>

#include "core/base/rows.h"

namespace imgfilt {

/// Tells whether a test holds for any band of a frame.
struct Search final : FrameSink {
  explicit Search(std::function<bool(ConstBand, std::optional<float> nodata)> test) : test(std::move(test)) {}

  Delivery begin_frame(const Shape& /*shape*/, std::optional<float> mark) override {
    nodata = mark;
    return {};
  }
  void write(ConstBand rows, const Block& /*block*/) override { has_found = has_found || test(rows, nodata); }

  std::function<bool(ConstBand, std::optional<float>)> test;
  std::optional<float> nodata;
  bool has_found = false;
};

}  // namespace imgfilt
