#pragma once

#include "core/filters/kernel.h"
#include "core/graph/builder.h"

// Each function adds the nodes of one whole filter, with its alpha and range handling.
namespace imgfilt {

void lower_kernel(GraphBuilder& builder, const Kernel& written);
void lower_sharpen(GraphBuilder& builder);
void lower_box(GraphBuilder& builder, int size);
void lower_gaussian(GraphBuilder& builder, double sigma);
void lower_unsharp(GraphBuilder& builder, double sigma, double amount, double threshold);

/// The magnitude, or with an axis that one signed direction.
void lower_gradient(GraphBuilder& builder, Gradient gradient, std::optional<Axis> axis);

void lower_median(GraphBuilder& builder, int size);
/// Dilation or erosion. Calls may follow one another, as for `open`.
void lower_extremum(GraphBuilder& builder, int size, bool greatest);

void lower_gray(GraphBuilder& builder);
void lower_threshold(GraphBuilder& builder, double fraction);
void lower_conversion(GraphBuilder& builder, SampleType type);

}  // namespace imgfilt
