#pragma once

#include "core/graph/builder.h"
#include "core/ops/window.h"

// Means that leave out voids (nodata samples). A window without voids gives the same bits as the plain mean.
namespace imgfilt {

/// `blur` blurs the builder's result into f32, with weights that are not negative and sum to 1. That result
/// must have voids. Returns the mask of the samples whose window holds a void.
Value add_valid_mean(GraphBuilder& builder, const std::function<Value()>& blur, SampleType output);

/// Keeps the builder's result where the mask `near` is set, and elsewhere takes `plain` applied to `input`.
void add_plain_elsewhere(GraphBuilder& builder, Value near, Value input, const std::function<void()>& plain);

/// Like `add_window_sums`, but each void of the mask counts as the mean of the window's valid samples. The
/// result is 0 at the voids themselves.
Value add_valid_sums(GraphBuilder& builder, std::optional<Value> mask, const Window3d& window, double divisor,
                     SampleType output);

/// Declares the voids of a result that was made from the valid samples in a window. It has a void where
/// `mask` has one, and where the window holds only voids.
void declare_valid_window(GraphBuilder& builder, std::optional<Value> mask, const Window3d& window);

/// Adds a grey mask of the pixels with a void in their first `channels`. The builder's result is unchanged.
Value add_void_pixels(GraphBuilder& builder, Value mask, int channels);

}  // namespace imgfilt
