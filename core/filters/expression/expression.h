#pragma once

#include "core/filters/expression/formula.h"
#include "core/filters/side_image.h"

namespace imgfilt {

/// Adds the image, converted as the input has been. It must have the input's size and grid, and one channel
/// or `colors`.
Value add_named_image(GraphBuilder& builder, const NamedImage& image, const Shape& input, int colors);
/// The image's calibrations after that conversion.
Calibrations calibrations_when_read(const GraphBuilder& builder, const NamedImage& image);

/// Finds a second image that the formula uses as a mask, and that would not select what it shows. Returns
/// why, or nothing.
std::optional<std::string> misread_mask(const Formula& formula, const std::vector<NamedImage>& images);

/// Throws an ExpressionError for a mistake in the text. The filter throws a RunError if it does not suit an
/// image.
Filter parse_expression(std::string_view text, std::string label, const std::vector<NamedImage>& images);

/// Adds the nodes of a formula whose `v` is the builder's result. `image` gives the value of each named
/// image, by its index from 1.
Value add_formula(GraphBuilder& builder, const Formula& formula, bool keeps_alpha,
                  std::function<Value(int)> image, SampleType output);

struct NamedValue {
  std::string name;
  Value value;
};

/// Adds arithmetic within one of the catalogue's filters. `v` is the builder's result, and alpha is a channel
/// like any other.
Value add_expression(GraphBuilder& builder, std::string_view text, SampleType output,
                     const std::vector<NamedValue>& values = {});

}  // namespace imgfilt
