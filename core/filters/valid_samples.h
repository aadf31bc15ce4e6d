#pragma once

#include "core/graph/builder.h"
#include "core/ops/window.h"

// Means of the valid samples alone. Where a window holds no void, each gives the bits of the plain mean.
namespace imgfilt {

/// `blur` makes f32 of the result, with weights that are not negative and sum to 1. Returns the mask of the
/// samples whose window holds a void. The result must have voids.
Value add_valid_mean(GraphBuilder& builder, const std::function<Value()>& blur, SampleType output);

/// Keeps the result where the mask `near` is set. Elsewhere it takes what `plain` makes of the value `input`.
void add_plain_elsewhere(GraphBuilder& builder, Value near, Value input, const std::function<void()>& plain);

/// As `add_window_sums`, but each void of the mask counts as the mean of the rest. The result is 0 at those
/// voids.
Value add_valid_sums(GraphBuilder& builder, std::optional<Value> mask, const Window3d& window, double divisor,
                     SampleType output);

/// For a result that was made of the valid samples in a window: it has a void where the mask has, and where
/// the window holds nothing else.
void declare_valid_window(GraphBuilder& builder, std::optional<Value> mask, const Window3d& window);

/// A grey mask of the pixels that have a void in one of their first channels. The result stays.
Value add_void_pixels(GraphBuilder& builder, Value mask, int channels);

}  // namespace imgfilt
