// Erosion and dilation.

#include <span>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/extremum.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

// From these lengths on, the algorithms whose cost does not grow with the length are faster.
bool takes_blocks(const Extremum& op) { return op.width == 1 && op.height >= 11; }
bool takes_doubling(const Extremum& op) { return op.height == 1 && op.width >= 9; }

template <bool kGreatest, class V>
HWY_INLINE V pick(V a, V b) {
  return kGreatest ? hn::Max(a, b) : hn::Min(a, b);
}

/// Writes the extremum of the rows that start at `taps`.
template <class Sample, bool kGreatest>
HWY_INLINE void put_extremum(const RowCall& call, int channels, std::span<const Sample* const> taps) {
  constexpr int kCount = kLanes<Sample>;
  const RowWriter<Sample> writer(call, channels);
  for_each_step<Sample, kUnroll * kCount>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
    Block<Sample> best;
    for (int k = 0; k < kUnroll; ++k) best[k] = load_as<Sample>(taps[0] + index + k * kCount);
    for (const Sample* tap : taps.subspan(1)) {
      for (int k = 0; k < kUnroll; ++k)
        best[k] = pick<kGreatest>(best[k], load_as<Sample>(tap + index + k * kCount));
    }
    writer.put_all(best, index);
  });
}

template <bool kGreatest>
struct Kernels {
  /// Makes two rows at once, whose windows share all rows but one.
  template <class Sample>
  class Window final : public RowKernel {
   public:
    Window(const Node& node, int /*max_width*/) : halo_(node.halo()), channels_(node.input.channels()) {}

    void run(const RowCall& call) override {
      const Halo halo = halo_;
      const std::ptrdiff_t channels = channels_;
      const RowWriter<Sample> upper(call, channels_);
      const RowWriter<Sample> lower(call, channels_, call.rows - 1);
      for_each_step<Sample, kUnroll * kLanes<Sample>, 2>(
          call, upper.count(), [&](int index) IMGFILT_LOOP_BODY {
            const auto include_row = [&](int dy, Block<Sample>& best) IMGFILT_LOOP_BODY {
              const Sample* const centre = call.row<Sample>(dy) + index;
              for (const Sample* tap = centre - halo.x * channels; tap <= centre + halo.x * channels;
                   tap += channels) {
                for (int k = 0; k < kUnroll; ++k)
                  best[k] = pick<kGreatest>(best[k], load_as<Sample>(tap + k * kLanes<Sample>));
              }
            };
            using Limits = std::numeric_limits<Sample>;
            Block<Sample> shared;
            for (int k = 0; k < kUnroll; ++k)
              shared[k] = splat<Sample>(kGreatest ? Limits::min() : Limits::max());
            for (int dy = 1 - halo.y; dy <= halo.y; ++dy) include_row(dy, shared);
            Block<Sample> best;
            for (int k = 0; k < kUnroll; ++k) best[k] = shared[k];
            include_row(-halo.y, best);
            upper.put_all(best, index);
            if (call.rows == 1) return;
            include_row(halo.y + 1, shared);
            lower.put_all(shared, index);
          });
    }

   private:
    Halo halo_;
    int channels_;
  };

  /// van Herk, and Gil and Werman: cut the column into blocks as long as the window. Every window is then the
  /// tail of one block and the head of the next. Tails are made a block at a time, and the head as rows come.
  template <class Sample>
  class Blocks final : public RowKernel {
   public:
    Blocks(const Node& node, int max_width)
        : radius_(node.halo().y),
          channels_(node.input.channels()),
          tails_(static_cast<std::size_t>(max_width) * node.input.pixel_bytes(), 2 * radius_ + 1) {}

    void run(const RowCall& call) override {
      const Tag<Sample> d;
      const RowWriter<Sample> writer(call, channels_);
      if (call.restart || ++phase_ == 2 * radius_) start_block(call, round_up(writer.count(), kStep));
      const Sample* tail = tails_.row<Sample>(phase_);
      const Sample* bottom = call.row<Sample>(radius_);
      Sample* head = tails_.row<Sample>(2 * radius_);
      const Sample* head_so_far = phase_ == 0 ? bottom : head;
      for_each_step<Sample, kStep>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
        for (int at = index; at < index + kStep; at += kLanes<Sample>) {
          const auto longer = pick<kGreatest>(hn::LoadU(d, head_so_far + at), hn::LoadU(d, bottom + at));
          hn::Store(longer, d, head + at);
          writer.put(pick<kGreatest>(longer, hn::Load(d, tail + at)), at);
        }
      });
    }

   private:
    static constexpr int kStep = 2 * kLanes<Sample>;

    /// The block is the current window less its bottom row.
    void start_block(const RowCall& call, int count) {
      const Tag<Sample> d;
      phase_ = 0;
      const Sample* below = call.row<Sample>(radius_ - 1);
      for (int row = 2 * radius_ - 1; row >= 0; --row) {
        const Sample* samples = call.row<Sample>(row - radius_);
        Sample* tail = tails_.row<Sample>(row);
        for (int at = 0; at < count; at += kLanes<Sample>)
          hn::Store(pick<kGreatest>(hn::LoadU(d, samples + at), hn::LoadU(d, below + at)), d, tail + at);
        below = tail;
      }
    }

    int radius_;
    int channels_;
    int phase_ = 0;
    RowBuffer tails_;  // the last row is the head
  };

  /// Each pass, in place, makes spans four times as long, until four or fewer of them cover the window.
  template <class Sample>
  class Doubling final : public RowKernel {
   public:
    Doubling(const Node& node, int max_width)
        : length_(2 * node.halo().x + 1),
          channels_(node.input.channels()),
          spans_(static_cast<std::size_t>(max_width + length_) * node.input.pixel_bytes(), 1) {}

    void run(const RowCall& call) override {
      constexpr int kGrowth = 4;
      const Tag<Sample> d;
      const Sample* from = call.row<Sample>(0) - length_ / 2 * channels_;
      Sample* to = spans_.row<Sample>(0);
      int span = 1;
      for (; kGrowth * span < length_; span *= kGrowth, from = to) {
        const int gap = span * channels_;
        const int count = (call.width + length_ - kGrowth * span) * channels_;
        for (int at = 0; at < count; at += kLanes<Sample>) {
          const auto near = pick<kGreatest>(hn::LoadU(d, from + at), hn::LoadU(d, from + at + gap));
          const auto far =
              pick<kGreatest>(hn::LoadU(d, from + at + 2 * gap), hn::LoadU(d, from + at + 3 * gap));
          hn::Store(pick<kGreatest>(near, far), d, to + at);
        }
      }
      const Sample* taps[kGrowth];
      std::size_t count = 0;
      for (int x = 0; x < length_; x += span) taps[count++] = from + std::min(x, length_ - span) * channels_;
      put_extremum<Sample, kGreatest>(call, channels_, {taps, count});
    }

   private:
    int length_;
    int channels_;
    RowBuffer spans_;
  };
};

template <bool kGreatest>
std::unique_ptr<RowKernel> make_for_window(const Node& node, const Extremum& op, int max_width) {
  using Family = Kernels<kGreatest>;
  if (takes_blocks(op)) return make_for_integer_input<Family::template Blocks>(node, max_width);
  if (takes_doubling(op)) return make_for_integer_input<Family::template Doubling>(node, max_width);
  return make_for_integer_input<Family::template Window>(node, max_width);
}

}  // namespace

std::unique_ptr<RowKernel> make_extremum(const Node& node, int max_width) {
  const auto& op = std::get<Extremum>(node.operation);
  return op.greatest ? make_for_window<true>(node, op, max_width)
                     : make_for_window<false>(node, op, max_width);
}

Stage stage_for_extremum(const Node& node, const Extremum& op) {
  const double nanoseconds = per_byte(node, 0.15);
  if (takes_blocks(op)) {
    const std::size_t tails = static_cast<std::size_t>(op.height) * node.input.pixel_bytes();
    return Stage{make_extremum, "van Herk/Gil-Werman blocks", nanoseconds}.with_state(
        tails, RowBuffer::bytes_for(kRowAlignment, op.height));
  }
  if (takes_doubling(op))
    return {make_extremum, "growing spans", nanoseconds, 1, 0, node.input.pixel_bytes()};
  return {make_extremum, "direct window", nanoseconds, 2};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Extremum, stage_for_extremum)
