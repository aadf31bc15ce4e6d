#include "core/formats/png/row_filters.h"

#include <algorithm>
#include <cstring>

#include "core/base/vectors/targets.h"
#include "core/formats/bytes.h"

#define HWY_TARGET_INCLUDE "core/formats/png/kernels/filter_bytes.cpp"
#include <hwy/foreach_target.h>

#include "core/base/vectors/intrinsics-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE;

template <RowFilter kFilter, class V>
HWY_INLINE V predict(V left, V above, V corner) {
  const hn::DFromV<V> d;
  if constexpr (kFilter == RowFilter::none) return hn::Zero(d);
  if constexpr (kFilter == RowFilter::sub) return left;
  if constexpr (kFilter == RowFilter::up) return above;
  if constexpr (kFilter == RowFilter::average)
    return hn::Sub(hn::AverageRound(left, above), hn::And(hn::Xor(left, above), hn::Set(d, 1)));
  // Paeth picks a neighbour if the corner is at least twice as far from it as from the other neighbour, or
  // lies beyond that other one. Stated like this, it needs no lanes wider than bytes.
  const V low = hn::Min(left, above);
  const V high = hn::Max(left, above);
  const V to_low = hn::SaturatedSub(corner, low);
  const V to_high = hn::SaturatedSub(high, corner);
  const auto picks_low = hn::Eq(hn::SaturatedSub(to_high, hn::SaturatedSub(to_low, to_high)), hn::Zero(d));
  const auto picks_high = hn::Eq(hn::SaturatedSub(to_low, hn::SaturatedSub(to_high, to_low)), hn::Zero(d));
  return hn::IfThenElse(picks_low, low, hn::IfThenElse(picks_high, high, corner));
}

template <RowFilter kFilter, class D>
HWY_INLINE void filter_vector(D d, const uint8_t* row, const uint8_t* above, std::size_t step,
                              uint8_t* residuals) {
  const auto prediction =
      predict<kFilter>(hn::LoadU(d, row - step), hn::LoadU(d, above), hn::LoadU(d, above - step));
  hn::StoreU(hn::Sub(hn::LoadU(d, row), prediction), d, residuals);
}

template <RowFilter kFilter>
void filter_with(const uint8_t* row, const uint8_t* above, std::size_t begin, std::size_t end,
                 std::size_t step, uint8_t* residuals) {
  constexpr std::size_t kWidth = kLanes<uint8_t>;
  const hn::CappedTag<uint8_t, 1> one;
  const auto zero = hn::Zero(one);
  std::size_t i = begin;
  for (; i < std::min(step, end); ++i) {
    const auto prediction = predict<kFilter>(zero, hn::LoadU(one, above + i), zero);
    residuals[i - begin] = static_cast<uint8_t>(row[i] - hn::GetLane(prediction));
  }
  if (end - i < kWidth) {
    for (; i < end; ++i) filter_vector<kFilter>(one, row + i, above + i, step, residuals + (i - begin));
    return;
  }
  for (; i + kWidth < end; i += kWidth)
    filter_vector<kFilter>(Tag<uint8_t>{}, row + i, above + i, step, residuals + (i - begin));
  i = end - kWidth;
  filter_vector<kFilter>(Tag<uint8_t>{}, row + i, above + i, step, residuals + (i - begin));
}

/// A pixel depends on the one before it, so one row cannot fill a vector. Each lane holds a pixel of its own
/// row instead, one pixel behind the lane of the row above. The lane's other bytes are stored too, and then
/// overwritten.
template <class Lane, int kRows>
void unfilter_staggered(const uint8_t* const* residuals, uint8_t* const* rows, std::size_t size,
                        std::ptrdiff_t step) {
  const hn::FixedTag<uint8_t, 16> bytes;
  const hn::Repartition<Lane, decltype(bytes)> lanes;
  const auto pixel_at = [](const uint8_t* place) {
    Lane pixel = 0;
    std::memcpy(&pixel, place, sizeof pixel);
    return pixel;
  };
  const uint8_t* const above = rows[-1];
  const uint8_t* from[kRows];
  uint8_t* to[kRows];
  for (int y = 0; y < kRows; ++y) from[y] = residuals[y] - y * step, to[y] = rows[y] - y * step;
  auto left = hn::Zero(bytes);
  auto corner = hn::Zero(bytes);
  for (std::size_t at = 0; at < size + (kRows - 1) * step; at += step) {
    auto residual = hn::Zero(lanes);
#pragma GCC unroll 4
    for (int y = 0; y < kRows; ++y) residual = hn::InsertLane(residual, y, pixel_at(from[y] + at));
    const auto up = hn::BitCast(bytes, hn::Or(hn::ShiftLeftLanes<1>(lanes, hn::BitCast(lanes, left)),
                                              hn::InsertLane(hn::Zero(lanes), 0, pixel_at(above + at))));
    left = hn::Add(hn::BitCast(bytes, residual), predict<RowFilter::paeth>(left, up, corner));
    corner = up;
#pragma GCC unroll 4
    for (int y = 0; y < kRows; ++y) {
      const Lane pixel = hn::ExtractLane(hn::BitCast(lanes, left), y);
      std::memcpy(to[y] + at, &pixel, sizeof pixel);
    }
  }
}

}  // namespace

std::size_t unfilter_paeth(std::span<const uint8_t* const> residuals, uint8_t* const* rows, std::size_t size,
                           std::size_t step) {
  constexpr std::array kNarrow{unfilter_staggered<uint32_t, 1>, unfilter_staggered<uint32_t, 2>,
                               unfilter_staggered<uint32_t, 3>, unfilter_staggered<uint32_t, 4>};
  constexpr std::array kWide{unfilter_staggered<uint64_t, 1>, unfilter_staggered<uint64_t, 2>};
  const bool is_narrow = step <= sizeof(uint32_t);
  const std::size_t count = std::min(residuals.size(), is_narrow ? kNarrow.size() : kWide.size());
  (is_narrow ? kNarrow[count - 1] : kWide[count - 1])(residuals.data(), rows, size,
                                                      static_cast<std::ptrdiff_t>(step));
  return count;
}

void filter_bytes(RowFilter filter, const uint8_t* row, const uint8_t* above, std::size_t begin,
                  std::size_t end, std::size_t step, uint8_t* residuals) {
  using enum RowFilter;
  constexpr std::array kForms{filter_with<none>, filter_with<sub>, filter_with<up>, filter_with<average>,
                              filter_with<paeth>};
  kForms[static_cast<std::size_t>(filter)](row, above, begin, end, step, residuals);
}

std::uint64_t sum_of_magnitudes(std::string_view residuals, uint8_t most) {
  const Tag<uint8_t> d;
  const Tag<std::uint64_t> wide;
  const uint8_t* const bytes = unsigned_data(residuals);
  auto sums = hn::Zero(wide);
  std::size_t i = 0;
  for (; i + kLanes<uint8_t> <= residuals.size(); i += kLanes<uint8_t>) {
    const auto some = hn::LoadU(d, bytes + i);
    sums = hn::Add(sums, hn::SumsOf8(hn::Min(hn::Min(some, hn::Sub(hn::Zero(d), some)), hn::Set(d, most))));
  }
  std::uint64_t sum = hn::GetLane(hn::SumOfLanes(wide, sums));
  for (; i < residuals.size(); ++i) sum += std::min({bytes[i], static_cast<uint8_t>(-bytes[i]), most});
  return sum;
}

}  // namespace imgfilt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt {
HWY_EXPORT(filter_bytes);
void filter_bytes(RowFilter filter, const std::uint8_t* row, const std::uint8_t* above, std::size_t begin,
                  std::size_t end, std::size_t step, std::uint8_t* residuals) {
  HWY_DYNAMIC_DISPATCH(filter_bytes)(filter, row, above, begin, end, step, residuals);
}

HWY_EXPORT(unfilter_paeth);
std::size_t unfilter_paeth(std::span<const std::uint8_t* const> residuals, std::uint8_t* const* rows,
                           std::size_t size, std::size_t step) {
  return HWY_DYNAMIC_DISPATCH(unfilter_paeth)(residuals, rows, size, step);
}

HWY_EXPORT(sum_of_magnitudes);
std::uint64_t sum_of_magnitudes(std::string_view residuals, std::uint8_t most) {
  return HWY_DYNAMIC_DISPATCH(sum_of_magnitudes)(residuals, most);
}
}  // namespace imgfilt
#endif
