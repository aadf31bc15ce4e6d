#pragma once

#include <variant>

#include "core/ops/across.h"
#include "core/ops/alpha.h"
#include "core/ops/band_mean.h"
#include "core/ops/block_sum.h"
#include "core/ops/convolve.h"
#include "core/ops/crop.h"
#include "core/ops/edge_candidates.h"
#include "core/ops/equalize.h"
#include "core/ops/expression.h"
#include "core/ops/extremum.h"
#include "core/ops/fixed_bilateral.h"
#include "core/ops/fixed_smooth.h"
#include "core/ops/fixed_unsharp.h"
#include "core/ops/fold.h"
#include "core/ops/gamma.h"
#include "core/ops/gradient.h"
#include "core/ops/gray.h"
#include "core/ops/moments.h"
#include "core/ops/rank.h"
#include "core/ops/resample.h"
#include "core/ops/sharpen_visible.h"
#include "core/ops/similarity.h"
#include "core/ops/smooth.h"
#include "core/ops/voids.h"
#include "core/ops/warp.h"
#include "core/ops/wide_smooth.h"

namespace imgfilt {

/// The few operations that every filter is made of. A backend computes each of them.
template <class... Directives>
using OperationOr =
    std::variant<Convolve, Smooth, WideSmooth, FixedSmooth, Gradient, SharpenVisible, Rank, Extremum, Fold,
                 BlockSum, Bilateral, FixedBilateral, NlMeans, BandMean, EdgeCandidates, Gray, Crop, Resample,
                 Equalize, Expression, Premultiply, Unpremultiply, KeepAlpha, FixedUnsharp, Gamma, Square,
                 HideColor, Deviation, GuidedFit, Across, RankAcross, Majority, FindVoids, ReplaceVoids,
                 MarkVoids, ValidMean, Warp, Directives...>;

}  // namespace imgfilt
