// WideSmooth. Both axes use one routine, which blurs a line of floats. A row is such a line already. Columns
// are copied into one, a vector of them side by side.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/wide_smooth.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// The samples of a line that are summed at a time, and that its buffers are rounded up to.
constexpr int kLineStep = 8 * kLanes<float>;

class LineBlur {
 public:
  /// Neighbours along the line are `spacing` floats apart.
  LineBlur(const WideSmooth& op, int spacing, int most_samples)
      : op_(op), spacing_(spacing), coarse_(bytes_for(op, spacing, most_samples), 1) {}

  static std::size_t bytes_for(const WideSmooth& op, int spacing, int samples) {
    return sizeof(float) * static_cast<std::size_t>(samples + 2 * op.layout.fine * spacing + 3 * kLineStep);
  }

  void run(const float* line, int count, float* result) {
    op_.layout.centred ? run<true>(line, count, result) : run<false>(line, count, result);
  }

 private:
  template <bool kCentred>
  struct Sums {
    /// A centred sum takes a second register.
    static constexpr int kVectors = kCentred && !IMGFILT_AVX512 ? 4 : 8;
    static constexpr int kSamples = kVectors * kLanes<float>;

    HWY_INLINE explicit Sums(const float* middle) : centre(middle) {
#pragma GCC unroll 8
      for (int k = 0; k < kVectors; ++k) {
        const auto twice = hn::Add(at(centre, k), at(centre, k));
        bases[k] = hn::IfThenElseZero(hn::Le(hn::Abs(twice), splat<float>(std::numeric_limits<float>::max())),
                                      twice);
        sums[k] = splat<float>(0);
      }
    }

    static HWY_INLINE Vector<float> at(const float* first, int k) {
      return load_as<float>(first + k * kLanes<float>);
    }

    HWY_INLINE void add(WideSmooth::Pairs pairs, const float* middle, std::ptrdiff_t spacing) {
      const std::ptrdiff_t farthest = (pairs.nearest + (pairs.count - 1) * pairs.step) * spacing;
      const float* before = middle - farthest;
      const float* after = middle + farthest;
      for (int pair = pairs.count; pair-- > 0;
           before += pairs.step * spacing, after -= pairs.step * spacing) {
        const auto weight = splat<float>(pairs.weights[pair]);
#pragma GCC unroll 8
        for (int k = 0; k < kVectors; ++k) {
          const auto both = hn::Add(at(before, k), at(after, k));
          sums[k] = hn::Add(sums[k], hn::Mul(weight, kCentred ? hn::Sub(both, bases[k]) : both));
        }
      }
    }

    HWY_INLINE void finish(float weight, float* result) const {
#pragma GCC unroll 8
      for (int k = 0; k < kVectors; ++k) {
        const auto own = kCentred ? at(centre, k) : hn::Mul(splat<float>(weight), at(centre, k));
        hn::Store(hn::Add(sums[k], own), Tag<float>{}, result + k * kLanes<float>);
      }
    }

    const float* centre;
    Vector<float> sums[kVectors];
    Vector<float> bases[kVectors];
  };

  template <bool kCentred>
  HWY_NOINLINE void run(const float* line, int count, float* result) {
    const WideSmooth::Layout layout = op_.layout;
    const float* weights = op_.weights.data();
    const std::ptrdiff_t spacing = spacing_;
    const int margin = layout.fine * spacing_;
    auto* const coarse = coarse_.row<float>(0);
    // The fine sums follow close behind the coarse ones, while their samples are in the first-level cache.
    for (int at = 0, ready = 0; at < count; at += Sums<kCentred>::kSamples) {
      for (; ready < std::min(at + Sums<kCentred>::kSamples, count) + 2 * margin;
           ready += Sums<kCentred>::kSamples) {
        Sums<kCentred> sums(line - margin + ready);
        sums.add(layout.coarse_pairs(weights), sums.centre, spacing);
        sums.finish(weights[0], coarse + ready);
      }
      Sums<kCentred> sums(coarse + margin + at);
      sums.add(layout.rim_pairs(weights), line + at, spacing);
      sums.add(layout.fine_pairs(weights), sums.centre, spacing);
      sums.finish(weights[layout.coarse + 1], result + at);
    }
  }

  const WideSmooth& op_;
  int spacing_;
  RowBuffer coarse_;
};

template <class Out>
class WideRow final : public RowKernel {
 public:
  WideRow(const Node& node, int max_width)
      : channels_(node.input.channels()),
        blur_(std::get<WideSmooth>(node.operation), channels_, max_width * channels_),
        sums_(sizeof(float) * static_cast<std::size_t>(max_width * channels_), 1) {}

  void run(const RowCall& call) override {
    auto* const sums = sums_.row<float>(0);
    blur_.run(call.row<float>(0), call.width * channels_, sums);
    map_values<float, Out, float>(call, channels_,
                                  [&](int index) IMGFILT_LOOP_BODY { return load_as<float>(sums + index); });
  }

 private:
  int channels_;
  LineBlur blur_;
  RowBuffer sums_;
};

/// A call makes this many rows, since each call copies its whole halo.
constexpr int kWideRows = 128;
/// The columns that are copied at a time. They are whole cache lines of any type.
constexpr int kWideColumns = 64;

template <class In>
class WideColumn final : public RowKernel {
 public:
  explicit WideColumn(const Node& node)
      : radius_(node.halo().y),
        channels_(node.input.channels()),
        blur_(std::get<WideSmooth>(node.operation), kCount, kWideRows * kCount),
        lines_(sizeof(Vector<float>) * static_cast<std::size_t>(kWideRows + 2 * radius_), kLines),
        sums_(sizeof(Vector<float>) * kWideRows, kLines) {}

  void run(const RowCall& call) override {
    const int count = call.width * channels_;
    for (int index = 0; index < count; index += kWideColumns) {
      copy_columns(call, index);
      for (int line = 0; line < kLines && index + line * kCount < count; ++line)
        blur_.run(lines_.row<float>(line) + radius_ * kCount, call.rows * kCount, sums_.row<float>(line));
      for (int y = 0; y < call.rows; ++y) {
        Vector<float> values[kLines];
        for (int line = 0; line < kLines; ++line)
          values[line] = to_samples<float>(load_as<float>(sums_.row<float>(line) + y * kCount));
        RowWriter<float>(call, channels_, y).put_all(values, index);
      }
    }
  }

 private:
  static constexpr int kCount = kLanes<float>;
  static constexpr int kLines = kWideColumns / kCount;

  void copy_columns(const RowCall& call, int index) {
    const std::ptrdiff_t pitch = lines_.row<float>(1) - lines_.row<float>(0);
    float* to = lines_.row<float>(0);
    for (int y = -radius_, end = call.rows + radius_; y < end; ++y, to += kCount) {
      const In* from = call.row<In>(y) + index;
      prefetch_bytes(from + kWideColumns, kWideColumns * sizeof(In));
      for (int line = 0; line < kLines; ++line)
        hn::Store(load_as<float>(from + line * kCount), Tag<float>{}, to + line * pitch);
    }
  }

  int radius_;
  int channels_;
  LineBlur blur_;
  RowBuffer lines_;
  RowBuffer sums_;
};

std::unique_ptr<RowKernel> make_wide_smooth(const Node& node, int max_width) {
  const bool is_column = node.halo().y > 0;
  return with_file_sample_type((is_column ? node.input : node.output).type,
                               [&]<class Sample>(Sample) -> std::unique_ptr<RowKernel> {
                                 if (is_column) return std::make_unique<WideColumn<Sample>>(node);
                                 return std::make_unique<WideRow<Sample>>(node, max_width);
                               });
}

}  // namespace

Stage stage_for_wide_smooth(const Node& node, const WideSmooth& op) {
  const Stage stage{make_wide_smooth, "coarse and fine taps in f32 lanes",
                    0.06 * static_cast<double>(op.weights.size()), op.axis == Axis::y ? kWideRows : 1};
  if (op.axis == Axis::y) {
    const auto floats = static_cast<std::size_t>((3 * kWideRows + 2 * op.layout.radius) * kWideColumns);
    return stage.with_scratch(sizeof(float) * floats + RowBuffer::bytes_for(0, kWideColumns));
  }
  Stage row = stage.with_scratch(RowBuffer::bytes_for(LineBlur::bytes_for(op, node.input.channels(), 0), 2));
  row.scratch_bytes_per_pixel = 2 * node.input.pixel_bytes();
  return row;
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(WideSmooth, stage_for_wide_smooth)
