#pragma once

#include "core/chain/chain_builder.h"
#include "core/chain/kernel.h"

// Each function appends the steps of one whole filter, with its alpha and range handling.
namespace imgfilt {

void lower_kernel(ChainBuilder& builder, const Kernel& written);
void lower_sharpen(ChainBuilder& builder);
void lower_box(ChainBuilder& builder, int size);
void lower_gaussian(ChainBuilder& builder, double sigma);
void lower_unsharp(ChainBuilder& builder, double sigma, double amount, double threshold);

/// The magnitude, or with an axis that one signed direction.
void lower_gradient(ChainBuilder& builder, Gradient gradient, std::optional<Axis> axis);

void lower_median(ChainBuilder& builder, int size);
/// One pass for each entry of `greatest`: true dilates, false erodes.
void lower_morphology(ChainBuilder& builder, int size, std::initializer_list<bool> greatest);

void lower_normalize(ChainBuilder& builder, bool across_batch);
void lower_gray(ChainBuilder& builder);
void lower_invert(ChainBuilder& builder);
void lower_threshold(ChainBuilder& builder, double fraction);
void lower_conversion(ChainBuilder& builder, SampleType type);

}  // namespace imgfilt
