// WideSmooth. Both axes use one routine, which blurs a line of floats. Columns are copied into such a line, a
// vector of them side by side. So are transposed rows, which makes every load an aligned one.

#include <span>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/wide_smooth.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// The samples of a line that are summed at a time, and that its buffers are rounded up to.
constexpr int kLineStep = 8 * kLanes<float>;

/// The same bytes of several rows.
struct Upcoming {
  std::span<const std::byte* const> rows;
  std::ptrdiff_t offset = 0;
  int bytes = 0;

  HWY_INLINE void fetch(std::size_t count) {
    count = std::min(count, rows.size());
    for (const std::byte* row : rows.first(count)) prefetch_bytes(row + offset, bytes);
    rows = rows.subspan(count);
  }
};

class LineBlur {
 public:
  /// Neighbours along the line are `spacing` floats apart.
  LineBlur(const WideSmooth& op, int spacing, int most_samples)
      : op_(op), spacing_(spacing), coarse_(bytes_for(op, spacing, most_samples), 1) {}

  static std::size_t bytes_for(const WideSmooth& op, int spacing, int samples) {
    return sizeof(float) * static_cast<std::size_t>(samples + 2 * op.layout.fine * spacing + 3 * kLineStep);
  }

  /// The memory of `upcoming` is fetched meanwhile, a little at a time.
  void run(const float* line, int count, float* result, Upcoming upcoming = {}) {
    op_.layout.centred ? run<true>(line, count, result, upcoming) : run<false>(line, count, result, upcoming);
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
  HWY_NOINLINE void run(const float* line, int count, float* result, Upcoming upcoming) {
    const std::size_t rows_a_step =
        divide_up(upcoming.rows.size() * Sums<kCentred>::kSamples, static_cast<std::size_t>(count));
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
      upcoming.fetch(rows_a_step);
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

/// A row of many channels is blurred where it is.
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

/// The pixels of each row that are transposed and blurred at a time.
constexpr int kWideStretch = 1024;

template <class Out>
class TransposedRows final : public RowKernel {
 public:
  explicit TransposedRows(const Node& node)
      : radius_(node.halo().x),
        channels_(node.input.channels()),
        blur_(std::get<WideSmooth>(node.operation), kCount, kWideStretch * kCount),
        lines_(sizeof(Vector<float>) * static_cast<std::size_t>(kWideStretch + 2 * radius_ + kCount),
               channels_),
        sums_(sizeof(Vector<float>) * kWideStretch, channels_) {}

  void run(const RowCall& call) override {
    for (int top = 0; top < call.rows; top += kCount) {
      for (int left = 0; left < call.width; left += kWideStretch) {
        const int width = std::min(kWideStretch, call.width - left);
        take_pixels(call, top, {left - radius_, left + width + radius_});
        for (int c = 0; c < channels_; ++c)
          blur_.run(lines_.row<float>(c) + radius_ * kCount, width * kCount, sums_.row<float>(c));
        put_pixels(call, top, {left, left + width});
      }
    }
  }

 private:
  static constexpr int kCount = kLanes<float>;

  /// For each sample of kCount pixels, its place in a buffer that has a line for each channel.
  std::array<std::ptrdiff_t, kMaxChannels * kCount> places_in(RowBuffer& lines) const {
    std::array<std::ptrdiff_t, kMaxChannels * kCount> places{};
    for (int sample = 0; sample < channels_ * kCount; ++sample)
      places.begin()[sample] =
          lines.row<float>(sample % channels_) - lines.row<float>(0) + sample / channels_ * kCount;
    return places;
  }

  void take_pixels(const RowCall& call, int top, Span columns) {
    const auto places = places_in(lines_);
    const auto* const* rows = reinterpret_cast<const float* const*>(call.input) + top;
    float* to = lines_.row<float>(0);
    for (int x = columns.begin; x < columns.end; x += kCount, to += kCount * kCount) {
      for (int first = 0; first < channels_ * kCount; first += kCount) {
        transpose([&](int y) IMGFILT_LOOP_BODY { return load_as<float>(rows[y] + x * channels_ + first); },
                  [&](int k, Vector<float> column)
                      IMGFILT_LOOP_BODY { hn::Store(column, Tag<float>{}, to + places.begin()[first + k]); });
      }
    }
  }

  void put_pixels(const RowCall& call, int top, Span columns) {
    const auto places = places_in(sums_);
    const float* from = sums_.row<float>(0);
    int first = 0;
    for (int index = columns.begin * channels_; index < columns.end * channels_; index += kUnroll * kCount) {
      Block<float> rows[kCount];
#pragma GCC unroll 1
      for (int part = 0; part < kUnroll; ++part) {
        transpose([&](int k) IMGFILT_LOOP_BODY { return load_as<float>(from + places.begin()[first + k]); },
                  [&](int y, Vector<float> row) IMGFILT_LOOP_BODY { rows[y][part] = row; });
        first += kCount;
        if (first == channels_ * kCount) first = 0, from += kCount * kCount;
      }
      for (int y = 0; y < std::min(kCount, call.rows - top); ++y)
        put_samples(RowWriter<Out>(call, channels_, top + y), rows[y], index);
    }
  }

  int radius_;
  int channels_;
  LineBlur blur_;
  RowBuffer lines_;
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
      const int rows = call.rows + 2 * radius_;
      for (int line = 0; line < kLines && index + line * kCount < count; ++line) {
        const Upcoming next{
            {call.input - radius_ + rows * line / kLines, call.input - radius_ + rows * (line + 1) / kLines},
            (index + kWideColumns) * std::ptrdiff_t{sizeof(In)},
            kWideColumns * sizeof(In)};
        blur_.run(lines_.row<float>(line) + radius_ * kCount, call.rows * kCount, sums_.row<float>(line),
                  next);
      }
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
                                 if (node.input.has_many_channels())
                                   return std::make_unique<WideRow<Sample>>(node, max_width);
                                 return std::make_unique<TransposedRows<Sample>>(node);
                               });
}

}  // namespace

Stage stage_for_wide_smooth(const Node& node, const WideSmooth& op) {
  constexpr int kMostLanes = 16;
  Stage stage{make_wide_smooth, "coarse and fine taps in f32 lanes",
              0.06 * static_cast<double>(op.weights.size())};
  // The size of some lines of samples, as many of results, and the one of coarse sums.
  const auto bytes_for = [&](int lines, int outputs) {
    return RowBuffer::bytes_for(
        kMostLanes * sizeof(float) * static_cast<std::size_t>(outputs + 2 * op.layout.radius + kMostLanes),
        2 * lines + 1);
  };
  if (op.axis == Axis::y) {
    stage.rows_per_call = kWideRows;
    stage.scratch_bytes =
        bytes_for(kWideColumns / kMostLanes, kWideRows) + RowBuffer::bytes_for(0, kWideColumns / 2);
  } else if (!node.input.has_many_channels()) {
    stage.rows_per_call = kMostLanes;
    stage.scratch_bytes = bytes_for(node.input.channels(), kWideStretch);
  } else {
    stage.scratch_bytes = RowBuffer::bytes_for(LineBlur::bytes_for(op, node.input.channels(), 0), 2);
    stage.scratch_bytes_per_pixel = 2 * node.input.pixel_bytes();
  }
  return stage;
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(WideSmooth, stage_for_wide_smooth)
