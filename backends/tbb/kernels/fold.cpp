// Extrema and sums in windows of any shape.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/fold.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

using Kind = Fold::Kind;

constexpr int kNestedRows = 4;

/// A chunk's columns stay in the first-level cache, unless that would not dwarf the halo.
int nested_chunk_bytes(const Node& node) {
  return round_up(std::max(512, 8 * node.halo().x * static_cast<int>(node.input.pixel_bytes())), 256);
}

/// Floats must be added in the defined order, which is that of the spans.
bool takes_nested_columns(const Node& node, const Fold& op) {
  const bool is_order_free = node.input.type != SampleType::f64 || node.input_bounds;
  return is_order_free && !op.window.reaches().empty() && node.halo().x < 3 * node.halo().y + 8;
}

template <Kind kKind, class V>
HWY_INLINE V join(V a, V b) {
  if constexpr (kKind == Kind::sum) return hn::Add(a, b);
  return kKind == Kind::greatest ? hn::Max(a, b) : hn::Min(a, b);
}

/// For a window whose columns are all centred on its row. Each is a shorter one with more rows at both ends,
/// so one sweep outwards makes them all. The output then joins one column for each step across.
template <class Sample, Kind kKind>
class NestedColumns final : public RowKernel {
 public:
  explicit NestedColumns(const Node& node)
      : reaches_(std::get<Fold>(node.operation).window.reaches()),
        channels_(node.input.channels()),
        margin_(reaches_[0] * channels_),
        chunk_(nested_chunk_bytes(node) / static_cast<int>(sizeof(Sample))),
        pitch_(round_up(chunk_ + 2 * margin_, 64) | 64) {
    reaches_.push_back(-1);
    int kept = 0;
    for (std::size_t dy = 0; dy + 1 < reaches_.size(); ++dy) {
      for (int dx = reaches_[dy]; dx > reaches_[dy + 1]; --dx) {
        taps_.push_back(kept * kNestedRows * pitch_ + margin_ - dx * channels_);
        if (dx > 0) taps_.push_back(taps_.back() + 2 * dx * channels_);
      }
      if (reaches_[dy] > reaches_[dy + 1]) ++kept;
    }
    columns_ = RowBuffer(
        sizeof(Sample) * static_cast<std::size_t>(kept * kNestedRows) * static_cast<std::size_t>(pitch_), 1);
  }

  void run(const RowCall& call) override {
    for (int left = 0; left < call.width * channels_; left += chunk_) {
      const int count = std::min(chunk_, call.width * channels_ - left);
      for (int row = 0; call.upcoming != nullptr && row < call.rows; ++row)
        prefetch_bytes(reinterpret_cast<const Sample*>(call.upcoming[row]) + left,
                       count * static_cast<int>(sizeof(Sample)));
      make_columns(call, left - margin_, count + 2 * margin_);
      for (int row = 0; row < call.rows; ++row) join_columns(call, row, left, count);
    }
  }

 private:
  using V = Vector<Sample>;
  static constexpr int kCount = kLanes<Sample>;

  /// Four output rows share each load.
  HWY_NOINLINE void make_columns(const RowCall& call, int first, int count) {
    const int* reaches = reaches_.data();
    const int heights = static_cast<int>(reaches_.size()) - 1;
    const std::ptrdiff_t pitch = pitch_;
    const auto* rows = reinterpret_cast<const Sample* const*>(call.input);
    for (int at = 0; at < count; at += kCount) {
      const std::ptrdiff_t x = first + at;
      Sample* kept = columns_.row<Sample>(0) + at;
      V column[kNestedRows], above[kNestedRows], below[kNestedRows];
      for (int r = 0; r < kNestedRows; ++r) column[r] = above[r] = below[r] = load_as<Sample>(rows[r] + x);
      for (int dy = 1;; ++dy) {
        if (reaches[dy - 1] > reaches[dy]) {
          for (int r = 0; r < kNestedRows; ++r, kept += pitch) hn::Store(column[r], Tag<Sample>{}, kept);
        }
        if (dy == heights) break;
        for (int r = 1; r < kNestedRows; ++r) {
          above[kNestedRows - r] = above[kNestedRows - r - 1];
          below[r - 1] = below[r];
        }
        above[0] = load_as<Sample>(rows[-dy] + x);
        below[kNestedRows - 1] = load_as<Sample>(rows[kNestedRows - 1 + dy] + x);
        for (int r = 0; r < kNestedRows; ++r)
          column[r] = join<kKind>(column[r], join<kKind>(above[r], below[r]));
      }
    }
  }

  HWY_NOINLINE void join_columns(const RowCall& call, int row, int left, int count) {
    const RowWriter<Sample> writer(call, channels_, row);
    for (int at = 0; at < count; at += kUnroll * kCount) {
      const Sample* columns = columns_.row<Sample>(0) + row * pitch_ + at;
      Block<Sample> all;
      for (int k = 0; k < kUnroll; ++k) all[k] = load_as<Sample>(columns + taps_[0] + k * kCount);
      for (auto tap = taps_.begin() + 1; tap != taps_.end(); ++tap) {
        for (int k = 0; k < kUnroll; ++k)
          all[k] = join<kKind>(all[k], load_as<Sample>(columns + *tap + k * kCount));
      }
      writer.put_all(all, left + at);
    }
  }

  std::vector<int> reaches_;
  int channels_;
  int margin_;  // in samples, as are the next three
  int chunk_;
  int pitch_;
  std::vector<int> taps_;  // into `columns_`, one for each column of the window
  RowBuffer columns_;      // for each height that the window has, the four rows
};

/// For any window. Each input row is made into spans of doubling length once, and each of those is joined to
/// the unfinished output rows that have a tap on it.
template <class Sample, Kind kKind>
class DoublingSpans final : public RowKernel {
 public:
  DoublingSpans(const Node& node, int max_width)
      : taps_(std::get<Fold>(node.operation).taps),
        first_(taps_.front()),
        halo_(node.halo()),
        channels_(node.input.channels()),
        rows_(static_cast<std::size_t>(max_width + 2 * halo_.x) * node.input.pixel_bytes(), 2 * halo_.y + 2) {
    std::ranges::stable_sort(taps_, {}, &Fold::Tap::level);
  }

  void run(const RowCall& call) override {
    for (int dy = call.restart ? -halo_.y : halo_.y; dy <= halo_.y; ++dy) take_row(call, dy);
    const RowWriter<Sample> writer(call, channels_);
    const Sample* done = output_row(call.y);
    for_each_step<Sample, kLanes<Sample>>(call, writer.count(), [&](int at) IMGFILT_LOOP_BODY {
      if constexpr (std::is_same_v<Sample, double>)
        writer.put(to_samples<double>(load_as<Sample>(done + at)), at);
      else
        writer.put(load_as<Sample>(done + at), at);
    });
  }

 private:
  Sample* output_row(int y) { return rows_.row<Sample>(1 + map_border(Border::wrap, y, 2 * halo_.y + 1)); }

  HWY_NOINLINE void take_row(const RowCall& call, int dy) {
    const Sample* spans = call.row<Sample>(dy) - halo_.x * channels_;
    int level = 0;
    for (const Fold::Tap& tap : taps_) {
      if (tap.dy > dy) continue;  // its output row is above the band
      for (; level < tap.level; ++level, spans = rows_.row<Sample>(0)) {
        join_rows(spans, spans + (channels_ << level), rows_.row<Sample>(0),
                  (call.width + 2 * halo_.x + 1 - (2 << level)) * channels_);
      }
      const Sample* from = spans + (halo_.x + tap.dx) * channels_;
      Sample* to = output_row(call.y + dy - tap.dy);
      const Sample* so_far = to;
      if (tap == first_ && kKind == Kind::sum) std::fill_n(to, call.width * channels_, 0);
      if (tap == first_ && kKind != Kind::sum) so_far = from;
      join_rows(so_far, from, to, call.width * channels_);
    }
  }

  static HWY_INLINE void join_rows(const Sample* a, const Sample* b, Sample* to, int count) {
    for (int at = 0; at < count; at += kLanes<Sample>)
      hn::Store(join<kKind>(load_as<Sample>(a + at), load_as<Sample>(b + at)), Tag<Sample>{}, to + at);
  }

  std::vector<Fold::Tap> taps_;  // by level
  Fold::Tap first_;              // the one that starts an output row
  Halo halo_;
  int channels_;
  RowBuffer rows_;  // the spans, and then a ring of output rows
};

template <class Sample, Kind kKind>
std::unique_ptr<RowKernel> make_for(const Node& node, int max_width) {
  if (takes_nested_columns(node, std::get<Fold>(node.operation)))
    return std::make_unique<NestedColumns<Sample, kKind>>(node);
  return std::make_unique<DoublingSpans<Sample, kKind>>(node, max_width);
}

template <Kind kKind>
std::unique_ptr<RowKernel> make_extremum(const Node& node, int max_width) {
  if (node.input.type == SampleType::u8) return make_for<uint8_t, kKind>(node, max_width);
  if (node.input.type == SampleType::u16) return make_for<uint16_t, kKind>(node, max_width);
  return make_for<int32_t, kKind>(node, max_width);
}

}  // namespace

std::unique_ptr<RowKernel> make_fold(const Node& node, int max_width) {
  const Kind kind = std::get<Fold>(node.operation).kind;
  if (kind == Kind::least) return make_extremum<Kind::least>(node, max_width);
  if (kind == Kind::greatest) return make_extremum<Kind::greatest>(node, max_width);
  if (node.input.type == SampleType::i32) return make_for<int32_t, Kind::sum>(node, max_width);
  return make_for<double, Kind::sum>(node, max_width);
}

Stage stage_for_fold(const Node& node, const Fold& op) {
  const auto [rx, ry] = op.halo();
  if (takes_nested_columns(node, op)) {
    const std::size_t pitch = static_cast<std::size_t>(nested_chunk_bytes(node)) / 4 * 5 + 1024;
    const std::size_t heights = static_cast<std::size_t>(std::min(rx, ry)) + 1;
    return Stage{make_fold, "nested columns", per_byte(node, 0.1 + 0.015 * (rx + ry)), kNestedRows}
        .with_scratch(heights * kNestedRows * pitch);
  }
  const std::size_t ring = static_cast<std::size_t>(2 * ry + 2) * node.input.pixel_bytes();
  return Stage{make_fold, "doubling spans", per_byte(node, 0.1 + 0.02 * static_cast<double>(op.taps.size()))}
      .with_state(ring,
                  RowBuffer::bytes_for(kRowAlignment, 2 * ry + 2) + sizeof(Fold::Tap) * 2 * op.taps.size());
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Fold, stage_for_fold)
