#pragma once

#include "core/plan/plan.h"

namespace imgfilt {

// A plan for one part of an image.

/// Marks the steps whose work the peers share, and gives those their rows. Throws a RunError that names any
/// filter which needs the whole image.
void divide_among(const Peers& peers, const Recipe& recipe, Plan& plan);

/// Lets each step that streams make only the rows that later ones read.
void narrow_earlier_steps(Plan& plan);

[[noreturn]] void refuse_to_divide(const Peers& peers, std::string_view filter, std::string_view cause);

}  // namespace imgfilt
