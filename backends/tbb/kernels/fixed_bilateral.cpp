// The bilateral filter in 16-bit lanes. Rows are kept a channel to a plane. Two pixels have one weight, so a
// row is weighed only against itself and the rows below, and each weight is kept until the lower row needs
// it.

#define HWY_WANT_AVX3_DL
#define HWY_TARGET_INCLUDE "backends/tbb/kernels/fixed_bilateral.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

using Op = FixedBilateral;
using Shorts = Vector<uint16_t>;

constexpr int kBilateralLanes = kLanes<uint16_t>;
constexpr int kBlock = kUnroll * kBilateralLanes;
/// The columns to each side of a plane.
constexpr int kMargin = 192;

template <class Lane, class V>
HWY_INLINE Vector<Lane> as(V vector) {
  return hn::BitCast(Tag<Lane>{}, vector);
}

/// `FixedBilateral::weight` on every lane. Each step is taken for the whole block, so that their waits
/// overlap.
IMGFILT_BLOCK_INLINE void differences_to_weights(Block<uint16_t>& values, Shorts tonal, Shorts tonal_fraction,
                                                 Vector<int16_t> largest_difference, Shorts spatial) {
  Block<uint16_t> f;
  for (Shorts& y : values) {
    const auto overflows = hn::VecFromMask(Tag<int16_t>{}, hn::Gt(as<int16_t>(y), largest_difference));
    y = keep_in_register(
        hn::Or(hn::Add(hn::Mul(y, tonal), hn::MulHigh(y, tonal_fraction)), as<uint16_t>(overflows)));
  }
  for (Shorts& y : values) y = keep_in_register(hn::SaturatedAdd(hn::MulHigh(y, y), spatial));
  for (int k = 0; k < kUnroll; ++k) f[k] = hn::ShiftLeft<16 - Op::kFractionBits>(values[k]);
  for (Shorts& one : f)
    one = keep_in_register(hn::MulHigh(
        one, hn::Sub(splat<uint16_t>(Op::kLinear), hn::MulHigh(one, splat<uint16_t>(Op::kQuadratic)))));
  for (int k = 0; k < kUnroll; ++k) {
    // Few processors can shift each 16-bit lane by a count of its own. So a table gives the two bytes of
    // 2^(15 - n), and the product with that is rounded back.
    alignas(16) static constexpr uint8_t kBytes[16] = {0, 0, 0, 0, 0, 0, 0, 0, 128, 64, 32, 16, 8, 4, 2, 1};
    const Shorts whole = hn::ShiftRight<Op::kFractionBits>(values[k]);
    const Shorts places = hn::Xor(hn::Mul(whole, splat<uint16_t>(0x0101)), splat<uint16_t>(0x0800));
    const auto factor =
        as<int16_t>(hn::TableLookupBytes(hn::LoadDup128(Tag<uint8_t>{}, kBytes), as<uint8_t>(places)));
    // As a signed number 2^15 is negative, so the magnitude is taken.
    const auto power = as<int16_t>(hn::Sub(splat<uint16_t>(Op::kOwnWeight - 1), f[k]));
    values[k] = as<uint16_t>(hn::Abs(hn::MulFixedPoint15(power, factor)));
  }
}

class FixedBilateralKernel final : public RowKernel {
 public:
  FixedBilateralKernel(const Node& node, int max_width)
      : op_(std::get<Op>(node.operation)),
        all_(node.input.channels()),
        row_planes_(all_ + (op_.skips_pixels() ? 1 : 0)),
        pitch_(round_up(max_width + 2 * kMargin, 64) + 32),
        samples_(planes((2 * op_.radius + 1) * row_planes_)),
        narrow_samples_(planes(divide_up((2 * op_.radius + 1) * row_planes_, 2))),
        bytes_(planes(kMaxChannels)) {
    int rows = 0;
    for (int dy = 0; dy <= op_.radius; ++dy) {
      for (int dx = first_step(op_.reach(dy), dy); dx <= op_.reach(dy); ++dx, rows += dy + 1)
        offsets_.push_back({dx, dy, rows, op_.spatial_exponent(dx, dy)});
    }
    weights_ = planes(rows);
    pairs_.resize(offsets_.size());
    // Differences are summed in bytes, so a table can serve only if the largest of those has no weight.
    // A hidden pixel gets that difference too.
    if (HWY_TARGET != HWY_AVX3_DL || ((op_.channels > 1 || op_.skips_pixels()) && op_.weight(255, 1, 0) > 0))
      return;
    for (const Step& step : offsets_) {
      Table& table = tables_.emplace_back();
      for (std::uint32_t difference = 0; difference < 256; ++difference) {
        const std::uint32_t weight = op_.weight(difference, step.dx, step.dy);
        table.low[difference] = static_cast<uint8_t>(weight);
        table.high[difference] = static_cast<uint8_t>(weight >> 8);
      }
    }
  }

  void run(const RowCall& call) override {
    for (int dy = call.restart ? -op_.radius : op_.radius; dy <= op_.radius; ++dy) take_row(call, dy);
    // The rows above a band are weighed only against those in it.
    for (int above = call.restart ? op_.radius : 0; above >= 0; --above) {
      point_at(call.y - above);
      if (above > 0) weigh(above, {-kBilateralLanes, call.width + kBilateralLanes});
    }
    // A piece's weights are used while they are in the first-level cache. Its sums lag behind them.
    constexpr int kPiece = 256;
    for (int x = -kBilateralLanes; x < call.width + kBilateralLanes; x += kPiece) {
      const Span columns{x, std::min(x + kPiece, call.width + kBilateralLanes)};
      if (call.upcoming != nullptr && x >= 0) prefetch_bytes(call.upcoming[0] + x * all_, kPiece * all_);
      weigh(0, columns);
      const Span summed = columns.moved(-kBilateralLanes).within({0, call.width});
      if (op_.channels == 1) put_means<1>(summed);
      if (op_.channels == 2) put_means<2>(summed);
      if (op_.channels == 3) put_means<3>(summed);
      if (op_.channels == 4) put_means<4>(summed);
    }
    for (int x = 0; all_ > op_.channels && x < call.width; x += kBilateralLanes) {
      const hn::Rebind<uint8_t, Tag<int16_t>> d;
      hn::StoreU(hn::DemoteTo(d, as<int16_t>(load_as<uint16_t>(own_ + op_.channels * pitch_ + x))), d,
                 bytes_.row<uint8_t>(0) + op_.channels * pitch_ + x);
    }
    join_channels(bytes_.row<uint8_t>(0), pitch_, all_, call.width,
                  reinterpret_cast<uint8_t*>(call.output[0]));
  }

 private:
  struct Step {
    int dx;
    int dy;
    int first_row;  // of its dy + 1 rows of weights
    std::uint32_t spatial;
  };

  /// The neighbours at an offset and at its opposite, with their weights.
  struct Pair {
    const uint16_t* lower;
    const uint16_t* upper;
    uint16_t* lower_weights;
    const uint16_t* upper_weights;
  };

  /// The two bytes of one offset's weight for each difference.
  struct alignas(64) Table {
    uint8_t low[256];
    uint8_t high[256];
  };

  /// The same sample as a byte.
  uint8_t* narrow(const uint16_t* sample) {
    return narrow_samples_.row<uint8_t>(0) + (sample - samples_.row<uint16_t>(0));
  }

  RowBuffer planes(int count) const {
    return {sizeof(uint16_t) * static_cast<std::size_t>(count * pitch_), 1};
  }
  uint16_t* row(int y) {
    return samples_.row<uint16_t>(0) +
           map_border(Border::wrap, y, 2 * op_.radius + 1) * row_planes_ * pitch_ + kMargin;
  }

  void take_row(const RowCall& call, int dy) {
    const int count = call.width + 2 * op_.radius;
    uint16_t* to = row(call.y + dy) - op_.radius;
    uint8_t* from = narrow(to);
    split_channels(call.row<uint8_t>(dy) - op_.radius * all_, all_, count, from, pitch_);
    if (op_.skips_pixels()) find_hidden(from, count);
    for (int c = 0; c < row_planes_; ++c, from += pitch_, to += pitch_) {
      for (int x = 0; x < count; x += kBilateralLanes)
        hn::StoreU(load_as<uint16_t>(from + x), Tag<uint16_t>{}, to + x);
    }
  }

  /// Fills the plane after the channels with 255 where a pixel is skipped, and else 0.
  void find_hidden(uint8_t* planes, int count) const {
    const Tag<uint8_t> d;
    const Span tested = op_.skips_voids ? Span{0, op_.channels} : Span{op_.channels, all_};
    const auto mark = splat<uint8_t>(op_.skips_voids ? op_.nodata : 0);
    for (int x = 0; x < count; x += kLanes<uint8_t>) {
      auto hidden = hn::Zero(d);
      for (int c = tested.begin; c < tested.end; ++c)
        hidden = hn::Or(hidden, hn::VecFromMask(d, hn::Eq(load_as<uint8_t>(planes + c * pitch_ + x), mark)));
      hn::StoreU(hidden, d, planes + all_ * pitch_ + x);
    }
  }

  void point_at(int y) {
    own_ = row(y);
    for (auto pair = pairs_.begin(); const Step& step : offsets_) {
      const auto weights = [&](int of_row) {
        return weights_.row<uint16_t>(0) +
               (step.first_row + map_border(Border::wrap, of_row, step.dy + 1)) * pitch_ + kMargin;
      };
      *pair++ = {row(y + step.dy) + step.dx, row(y - step.dy) - step.dx, weights(y),
                 weights(y - step.dy) - step.dx};
    }
  }

#if HWY_TARGET == HWY_AVX3_DL
  template <bool kHasUpperHalf>
  HWY_NOINLINE void look_up_weights(std::size_t index, Span columns) {
    const Tag<uint8_t> d;
    const Pair pair = pairs_[index];
    const Table& table = tables_[index];
    const uint8_t* own = narrow(own_);
    const uint8_t* lower = narrow(pair.lower);
    const std::ptrdiff_t pitch = pitch_;
    const std::ptrdiff_t end = op_.channels * pitch;
    const std::ptrdiff_t hidden = all_ * pitch;
    const bool skips_pixels = op_.skips_pixels();
    for (std::ptrdiff_t x = columns.begin; x < columns.end; x += kLanes<uint8_t>) {
      for (int line = 0; line < kLanes<uint8_t>; line += 32)
        __builtin_prefetch(pair.upper_weights + x + line);
      auto sum = skips_pixels
                     ? hn::Or(load_as<uint8_t>(own + hidden + x), load_as<uint8_t>(lower + hidden + x))
                     : hn::Zero(d);
      for (std::ptrdiff_t at = x; at < x + end; at += pitch) {
        const auto a = keep_in_register(load_as<uint8_t>(own + at));
        const auto b = keep_in_register(load_as<uint8_t>(lower + at));
        sum = hn::SaturatedAdd(sum, hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a)));
      }
      sum = unshuffle_blocks<2, true>(kHasUpperHalf ? sum : hn::Min(sum, splat<uint8_t>(127)));
      const auto entries = [&](const uint8_t* bytes) IMGFILT_LOOP_BODY {
        if constexpr (!kHasUpperHalf) return look_up_128(bytes, sum);
        return hn::IfThenElse(hn::Lt(sum, splat<uint8_t>(128)), look_up_128(bytes, sum),
                              look_up_128(bytes + 128, sum));
      };
      const auto low = entries(table.low);
      const auto high = entries(table.high);
      hn::Store(as<uint16_t>(hn::InterleaveLower(d, low, high)), Tag<uint16_t>{}, pair.lower_weights + x);
      hn::Store(as<uint16_t>(hn::InterleaveUpper(d, low, high)), Tag<uint16_t>{},
                pair.lower_weights + x + kBilateralLanes);
    }
  }
#endif

  HWY_NOINLINE void weigh(int least_dy, Span columns) {
    const uint16_t* own = own_;
    const std::ptrdiff_t pitch = pitch_;
    const std::ptrdiff_t end = op_.channels * pitch;
    const std::ptrdiff_t hidden = all_ * pitch;
    const bool skips_pixels = op_.skips_pixels();
    const Shorts tonal = splat<uint16_t>(op_.tonal >> 16);
    const Shorts tonal_fraction = splat<uint16_t>(op_.tonal & Op::kLargest);
    const auto largest = splat<int16_t>(UINT32_MAX / op_.tonal);
    for (std::size_t index = 0; index < pairs_.size(); ++index) {
      if (offsets_[index].dy < least_dy) continue;
#if HWY_TARGET == HWY_AVX3_DL
      if (!tables_.empty()) {
        const bool has_upper_half = (tables_[index].low[127] | tables_[index].high[127]) != 0;
        has_upper_half ? look_up_weights<true>(index, columns) : look_up_weights<false>(index, columns);
        continue;
      }
#endif
      const Pair pair = pairs_[index];
      const Shorts spatial = splat<uint16_t>(offsets_[index].spatial);
      for (std::ptrdiff_t x = columns.begin; x < columns.end; x += kBlock) {
        // This loop is bound by arithmetic, so it has time to fetch the earlier weights for the sums.
        for (int line = 0; line < kBlock; line += 32) __builtin_prefetch(pair.upper_weights + x + line);
        const auto distance = [&](std::ptrdiff_t at) IMGFILT_LOOP_BODY {
          return as<uint16_t>(
              hn::Abs(as<int16_t>(hn::Sub(load_as<uint16_t>(pair.lower + at), load_as<uint16_t>(own + at)))));
        };
        Block<uint16_t> values;
        for (int k = 0; k < kUnroll; ++k) values[k] = distance(x + k * kBilateralLanes);
        for (std::ptrdiff_t plane = pitch; plane < end; plane += pitch) {
          for (int k = 0; k < kUnroll; ++k)
            values[k] = hn::Add(values[k], distance(plane + x + k * kBilateralLanes));
        }
        differences_to_weights(values, tonal, tonal_fraction, largest, spatial);
        for (int k = 0; k < kUnroll; ++k) {
          const std::ptrdiff_t at = x + k * kBilateralLanes;
          if (HWY_UNLIKELY(skips_pixels)) {
            const Shorts either =
                hn::Or(load_as<uint16_t>(pair.lower + hidden + at), load_as<uint16_t>(own + hidden + at));
            values[k] = hn::IfThenElseZero(hn::Eq(either, splat<uint16_t>(0)), values[k]);
          }
          hn::Store(values[k], Tag<uint16_t>{}, pair.lower_weights + at);
        }
      }
    }
  }

  /// Opposite neighbours are interleaved, so that one instruction weights both and adds them.
  template <int kChannels>
  HWY_NOINLINE void put_means(Span columns) {
    const Tag<int16_t> d;
    const std::ptrdiff_t pitch = pitch_;
    const auto at = [](const uint16_t* place)
                        IMGFILT_LOOP_BODY { return keep_in_register(as<int16_t>(load_as<uint16_t>(place))); };
    for (std::ptrdiff_t x = columns.begin; x < columns.end; x += kBilateralLanes) {
      Vector<int32_t> low[kChannels + 1], high[kChannels + 1];
      for (int c = 0; c < kChannels; ++c) {
        low[c] =
            hn::ShiftLeft<15>(as<int32_t>(hn::InterleaveLower(d, at(own_ + c * pitch + x), hn::Zero(d))));
        high[c] =
            hn::ShiftLeft<15>(as<int32_t>(hn::InterleaveUpper(d, at(own_ + c * pitch + x), hn::Zero(d))));
      }
      low[kChannels] = high[kChannels] = splat<int32_t>(Op::kOwnWeight);
      for (const Pair& pair : pairs_) {
        const auto lower_weights = at(pair.lower_weights + x);
        const auto upper_weights = at(pair.upper_weights + x);
        const auto low_weights = hn::InterleaveLower(d, lower_weights, upper_weights);
        const auto high_weights = hn::InterleaveUpper(d, lower_weights, upper_weights);
#pragma GCC unroll 4
        for (int c = 0; c < kChannels; ++c) {
          const auto lower = at(pair.lower + c * pitch + x);
          const auto upper = at(pair.upper + c * pitch + x);
          low[c] = add_multiplied_pairs(low[c], hn::InterleaveLower(d, lower, upper), low_weights);
          high[c] = add_multiplied_pairs(high[c], hn::InterleaveUpper(d, lower, upper), high_weights);
        }
        low[kChannels] = add_multiplied_pairs(low[kChannels], low_weights, splat<int16_t>(1));
        high[kChannels] = add_multiplied_pairs(high[kChannels], high_weights, splat<int16_t>(1));
      }
      const auto scale_for = [](Vector<int32_t> total) IMGFILT_LOOP_BODY {
        return hn::Div(splat<float>(1), widen(Tag<float>{}, total));
      };
      const auto rounded = [](Vector<int32_t> sum, Vector<float> scale) IMGFILT_LOOP_BODY {
        return truncate_in_range(hn::Add(hn::Mul(widen(Tag<float>{}, sum), scale), splat<float>(0.5)));
      };
      const auto low_scale = scale_for(low[kChannels]);
      const auto high_scale = scale_for(high[kChannels]);
#pragma GCC unroll 4
      for (int c = 0; c < kChannels; ++c) {
        const hn::Rebind<uint8_t, Tag<int16_t>> narrow;
        const auto means = pack_blocks<int16_t>(rounded(low[c], low_scale), rounded(high[c], high_scale));
        hn::StoreU(hn::DemoteTo(narrow, means), narrow, bytes_.row<uint8_t>(0) + c * pitch + x);
      }
    }
  }

  const Op& op_;
  int all_;  // channels, with alpha
  int row_planes_;
  int pitch_;
  RowBuffer samples_;  // a ring of rows
  RowBuffer narrow_samples_;
  RowBuffer bytes_;  // the planes of a row on its way out
  RowBuffer weights_;
  std::vector<Step> offsets_;  // to the right in the row itself, and all below it
  std::vector<Pair> pairs_;    // for each, at the current row
  std::vector<Table> tables_;  // for each too, if the processor can look bytes up
  const uint16_t* own_ = nullptr;
};

}  // namespace

std::unique_ptr<RowKernel> make_fixed_bilateral(const Node& node, int max_width) {
  return std::make_unique<FixedBilateralKernel>(node, max_width);
}

Stage stage_for_fixed_bilateral(const Node& node, const FixedBilateral& op) {
  int planes = (3 * op.radius + 2) * (node.input.channels() + (op.skips_pixels() ? 1 : 0)) + kMaxChannels;
  for (int dy = 0; dy <= op.radius; ++dy) planes += (2 * op.reach(dy) + 1) * (dy + 1);
  // Rows are revisited so often that tiles of half the usual width are faster, so the state counts twice.
  const std::size_t state = sizeof(std::uint16_t) * static_cast<std::size_t>(planes);
  return {.make_kernel = make_fixed_bilateral,
          .algorithm = "each pair's weight once, in 16-bit lanes",
          .nanoseconds = 0.35 * op.radius * op.radius / op.channels,
          .state_bytes_per_pixel = 2 * state,
          .scratch_bytes_per_pixel = state,
          .scratch_bytes = state * (2 * kMargin + 96) + (32 << 10)};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(FixedBilateral, stage_for_fixed_bilateral)
