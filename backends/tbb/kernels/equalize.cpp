// Equalize. The tables are read sample by sample, and their entries are blended in vectors.

#include <utility>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/equalize.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <class Sample>
class EqualizeKernel final : public RowKernel {
 public:
  EqualizeKernel(const Node& node, int max_width)
      : op_(std::get<Equalize>(node.operation)),
        columns_(static_cast<std::size_t>(max_width) * sizeof(float), 5),
        corners_(kIsBytes ? static_cast<std::size_t>(op_.grid.tiles) * 2 * kLevels : 0) {}

  void run(const RowCall& call) override {
    auto* shares = columns_.row<float>(0);
    auto* firsts = columns_.row<int32_t>(1);
    auto* seconds = columns_.row<int32_t>(2);
    for (int x = 0; call.restart && x < call.width; ++x) {
      const Equalize::Between across = op_.grid.between(call.x + x, op_.grid.tile.width);
      shares[x] = across.share;
      firsts[x] = (across.first + (kIsBytes ? across.second : 0)) * kLevels;
      seconds[x] = across.second * kLevels;
    }
    const Equalize::Between down = op_.grid.between(call.y, op_.grid.tile.height);
    const uint16_t* upper = op_.tables->data() + down.first * op_.grid.tiles * kLevels;
    const uint16_t* lower = op_.tables->data() + down.second * op_.grid.tiles * kLevels;
    if (kIsBytes && std::exchange(packed_rows_, down.first + down.second) != down.first + down.second)
      pack_corners(upper, lower);

    look_up(call.row<Sample>(0), call.width, upper, lower);

    const RowWriter<Sample> writer(call, 1);
    const int32_t* const found[] = {columns_.row<int32_t>(3), columns_.row<int32_t>(4)};
    const auto mask = splat<int32_t>(kLevels - 1);
    const auto blend = [](Vector<float> first, Vector<float> second, Vector<float> share) IMGFILT_LOOP_BODY {
      return hn::Add(hn::Mul(first, hn::Sub(splat<float>(1), share)), hn::Mul(second, share));
    };
    for_each_step<Sample, kUnroll * kLanes<float>>(call, call.width, [&](int index) IMGFILT_LOOP_BODY {
      Block<int32_t> results;
#pragma GCC unroll 4
      for (int k = 0; k < kUnroll; ++k) {
        const int x = index + k * kLanes<float>;
        const auto entry = [&](int corner) IMGFILT_LOOP_BODY {
          const auto word = load_as<int32_t>(found[corner / kPerWord] + x);
          return hn::ConvertTo(Tag<float>{},
                               hn::And(hn::ShiftRightSame(word, corner % kPerWord * 32 / kPerWord), mask));
        };
        const auto share = load_as<float>(shares + x);
        const auto value = blend(blend(entry(0), entry(1), share), blend(entry(2), entry(3), share),
                                 splat<float>(down.share));
        results[k] = truncate_in_range(hn::Add(value, splat<float>(0.5)));
      }
      put_clamped(writer, results, index);
    });
  }

 private:
  static constexpr bool kIsBytes = sizeof(Sample) == 1;
  static constexpr int kLevels = 1 << 8 * sizeof(Sample);
  static constexpr int kPerWord = sizeof(int32_t) / sizeof(Sample);

  /// Puts the four entries of each sample into its words. On many processors, a vector's gather is several
  /// times slower than this.
  void look_up(const Sample* row, int width, const uint16_t* upper, const uint16_t* lower) {
    const auto* firsts = columns_.row<int32_t>(1);
    const auto* seconds = columns_.row<int32_t>(2);
    auto* above = columns_.row<std::uint32_t>(3);
    auto* below = columns_.row<std::uint32_t>(4);
    for (int x = 0; x < width;) {
      const auto end = static_cast<int>(std::upper_bound(firsts + x, firsts + width, firsts[x]) - firsts);
      if constexpr (kIsBytes) {
        const int32_t* table = corners_.data() + firsts[x];
#pragma GCC unroll 8
        for (; x < end; ++x) above[x] = static_cast<std::uint32_t>(table[row[x]]);
      } else {
        for (const int first = firsts[x]; x < end; ++x) {
          above[x] = upper[first + row[x]] | std::uint32_t{upper[seconds[x] + row[x]]} << 16;
          below[x] = lower[first + row[x]] | std::uint32_t{lower[seconds[x] + row[x]]} << 16;
        }
      }
    }
  }

  /// For each pair of tile columns, known by the sum of their numbers, the four entries of a level in one
  /// word.
  void pack_corners(const uint16_t* upper, const uint16_t* lower) {
    for (int pair = 0; pair < 2 * op_.grid.tiles - 1; ++pair) {
      for (int level = 0; level < kLevels; ++level) {
        const int first = pair / 2 * kLevels + level;
        const int second = (pair + 1) / 2 * kLevels + level;
        corners_.begin()[pair * kLevels + level] =
            upper[first] | upper[second] << 8 | lower[first] << 16 | lower[second] << 24;
      }
    }
  }

  const Equalize& op_;
  RowBuffer columns_;  // for each, its share, where its two tables start, and two words of entries
  std::vector<int32_t> corners_;
  int packed_rows_ = -1;  // the sum of the numbers of the tile rows that `corners_` is for
};

}  // namespace

std::unique_ptr<RowKernel> make_equalize(const Node& node, int max_width) {
  if (node.input.type == SampleType::u8) return std::make_unique<EqualizeKernel<uint8_t>>(node, max_width);
  return std::make_unique<EqualizeKernel<uint16_t>>(node, max_width);
}

Stage stage_for_equalize(const Node& node, const Equalize& op) {
  constexpr std::size_t kPerColumn = 5 * sizeof(float);
  return Stage{make_equalize, "looks up the tables", node.input.type == SampleType::u8 ? 0.6 : 2}.with_state(
      kPerColumn, static_cast<std::size_t>(op.grid.tiles) * 2048);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Equalize, stage_for_equalize)
