// BlockSum. A column's sums run side by side in a vector. A row's do too, once several rows are transposed.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/block_sum.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

using Reals = Vector<double>;
constexpr int kReals = kLanes<double>;
/// Rows in a call of the row kernel: the lanes of the widest vector.
constexpr int kBlockSumRows = 8;

template <class In>
class BlockColumn final : public RowKernel {
 public:
  BlockColumn(const Node& node, int max_width)
      : op_(std::get<BlockSum>(node.operation)),
        channels_(node.input.channels()),
        sums_(static_cast<std::size_t>(max_width * channels_) * sizeof(double), op_.length() + 2) {}

  void run(const RowCall& call) override {
    const Tag<double> d;
    const RowWriter<double> writer(call, channels_);
    const int count = writer.count();
    const int length = op_.length();
    const int phase = op_.head_at(call.y);
    auto* const head = sums_.row<double>(length + 1);
    if (call.restart || phase == 0) {
      // Rows count from the start of the window's first block.
      const auto row = [&](int index) { return call.row<In>(index - phase - op_.radius); };
      for (int index = length - 1; index >= phase; --index)
        add(sums_.row<double>(index + 1), row(index), count, sums_.row<double>(index));
      std::fill_n(head, count, 0);
      for (int index = 0; index + 1 < phase; ++index) add(head, row(length + index), count, head);
    }

    const auto* tail = sums_.row<double>(phase);
    const In* bottom = phase == 0 ? sums_.row<In>(length) : call.row<In>(op_.radius);
    for_each_step<In, kUnroll * kReals>(call, count, [&](int index) IMGFILT_LOOP_BODY {
      Block<double> sums;
      for (int k = 0, at = index; k < kUnroll; ++k, at += kReals) {
        const Reals longer = hn::Add(hn::Load(d, head + at), load_as<double>(bottom + at));
        hn::Store(longer, d, head + at);
        sums[k] = hn::Add(hn::Load(d, tail + at), longer);
      }
      writer.put_all(sums, index);
    });
  }

 private:
  static void add(const double* sums, const In* samples, int count, double* result) {
    for (int at = 0; at < count; at += 2 * kReals) {
      for (const int k : {at, at + kReals})
        hn::Store(hn::Add(hn::Load(Tag<double>{}, sums + k), load_as<double>(samples + k)), Tag<double>{},
                  result + k);
    }
  }

  const BlockSum& op_;
  int channels_;
  RowBuffer sums_;  // the tail from each row of the block on, a row of zeros, and the head
};

HWY_INLINE void transpose(Reals (&rows)[kReals]) {
  constexpr int kHalf = kReals / 2;
  const Tag<std::uint64_t> d;
  Vector<std::uint64_t> halves[2][kHalf];
  for (int i = 0; i < kHalf; ++i) {
    halves[0][i] = hn::InterleaveLower(d, hn::BitCast(d, rows[2 * i]), hn::BitCast(d, rows[2 * i + 1]));
    halves[1][i] = hn::InterleaveUpper(d, hn::BitCast(d, rows[2 * i]), hn::BitCast(d, rows[2 * i + 1]));
  }
  // What is left is to transpose the 16-byte blocks of the even columns, and of the odd ones.
  for (int parity = 0; parity < 2; ++parity) {
    for (int done = 1; done < kHalf; done *= 2) {
      Vector<std::uint64_t> next[kHalf];
      for (int i = 0; i < kHalf; ++i) {
        const auto a = halves[parity][i / 2];
        const auto b = halves[parity][i / 2 + kHalf / 2];
        next[i] = i % 2 == 0 ? interleave_blocks<false>(a, b) : interleave_blocks<true>(a, b);
      }
      for (int i = 0; i < kHalf; ++i) halves[parity][i] = next[i];
    }
    for (int i = 0; i < kHalf; ++i) rows[2 * i + parity] = hn::BitCast(Tag<double>{}, halves[parity][i]);
  }
}

/// This kernel goes along the rows a few blocks at a time, so that their sums stay in the first-level cache.
template <class Out>
class BlockRow final : public RowKernel {
 public:
  BlockRow(const Node& node, int /*max_width*/)
      : op_(std::get<BlockSum>(node.operation)),
        channels_(node.input.channels()),
        sums_(bytes_for(op_, channels_), 2) {}

  /// The size of each of the kernel's two buffers.
  static std::size_t bytes_for(const BlockSum& op, int channels) {
    return 64 *
           static_cast<std::size_t>((stretch_of(op, channels) + op.length()) * channels + 4 * kBlockSumRows);
  }

  void run(const RowCall& call) override {
    for (int top = 0; top < call.rows; top += kReals) run_rows(call, top);
  }

 private:
  static constexpr int kStep = 2 * kReals;

  /// The pixels of a row that are summed at a time, which is a whole number of blocks.
  static int stretch_of(const BlockSum& op, int channels) {
    return round_up(divide_up(192, channels), op.length());
  }

  /// Samples count from the first window's start. `sums[i]` becomes the result of the window that starts at
  /// sample `done + i`: it gets its tail with its own block, and its head with the next.
  HWY_NOINLINE void run_rows(const RowCall call, int top) {
    const int channels = channels_;
    const int block = op_.length() * channels;
    const int stretch = stretch_of(op_, channels) * channels;
    const int count = call.width * channels;
    const Reals divisor = splat<double>(op_.divisor);
    const double* rows[kReals];
    for (int y = 0; y < kReals; ++y) rows[y] = call.row<double>(top + y) - op_.radius * channels;
    Reals* const samples = sums_.row<Reals>(0);
    Reals* const sums = sums_.row<Reals>(1);

    int done = 0;
    for (int first = -op_.head_at(call.x) * channels; done < count;) {
      const int end = std::min(first + stretch, first + round_up(count + block - first, block));
      const int from = std::max(first, 0);
      for (int at = from; at < std::min(end, count + block - channels); at += kReals) {
        Reals some[kReals];
        for (int y = 0; y < kReals; ++y) some[y] = load_as<double>(rows[y] + at);
        transpose(some);
        for (int i = 0; i < kReals; ++i) samples[at - first + i] = some[i];
      }
      for (int start = first; start < end; start += block) {
        for (int c = 0; c < channels; ++c)
          sum_block(samples + (start - first + c), sums + (start - done + c), block, start, channels);
      }
      first = end;
      const int ready = end - block >= count ? count : std::max(end - block, 0) / kStep * kStep;
      for (int at = done; at < ready; at += kStep) {
        Reals left[kReals];
        Reals right[kReals];
        for (int i = 0; i < kReals; ++i) {
          left[i] = hn::Div(sums[at - done + i], divisor);
          right[i] = hn::Div(sums[at - done + kReals + i], divisor);
        }
        transpose(left);
        transpose(right);
#pragma GCC unroll 8
        for (int y = 0; y < kReals; ++y) {
          if (top + y >= call.rows) break;
          const RowWriter<Out> writer(call, channels, top + y);
          if constexpr (std::is_same_v<Out, float>) {
            writer.put(to_floats(left[y], right[y]), at);
          } else {
            writer.put(to_samples<double>(left[y]), at);
            writer.put(to_samples<double>(right[y]), at + kReals);
          }
        }
      }
      if (ready < count) std::copy(sums + (ready - done), sums + (end - done), sums);
      done = ready;
    }
  }

  /// One channel of the block that starts at sample `start`. No window starts before sample 0.
  static HWY_INLINE void sum_block(const Reals* samples, Reals* sums, int block, int start, int channels) {
    Reals tail = splat<double>(0);
    Reals head = splat<double>(0);
    const int skipped = std::clamp(block - start, 0, block);  // of the windows in the block before
    int ahead = 0;
    int back = block - channels;
    for (; ahead < skipped; ahead += channels, back -= channels) {
      if (start + back >= 0) sums[back] = tail = hn::Add(tail, samples[back]);
      head = hn::Add(head, samples[ahead]);
    }
    for (; ahead < block; ahead += channels, back -= channels) {
      sums[back] = tail = hn::Add(tail, samples[back]);
      sums[ahead - block] = hn::Add(sums[ahead - block], head);
      head = hn::Add(head, samples[ahead]);
    }
  }

  const BlockSum& op_;
  int channels_;
  RowBuffer sums_;  // transposed samples, and results
};

}  // namespace

std::unique_ptr<RowKernel> make_block_sum(const Node& node, int max_width) {
  if (std::get<BlockSum>(node.operation).axis == Axis::y) {
    if (node.input.type == SampleType::f32) return std::make_unique<BlockColumn<float>>(node, max_width);
    return std::make_unique<BlockColumn<double>>(node, max_width);
  }
  if (node.output.type == SampleType::f32) return std::make_unique<BlockRow<float>>(node, max_width);
  return std::make_unique<BlockRow<double>>(node, max_width);
}

Stage stage_for_block_sum(const Node& node, const BlockSum& op) {
  constexpr const char* kAlgorithm = "tails and heads of blocks";
  if (op.axis == Axis::x) {
    const std::size_t bytes = BlockRow<double>::bytes_for(op, node.input.channels());
    return Stage{make_block_sum, kAlgorithm, 0.6, kBlockSumRows}.with_scratch(RowBuffer::bytes_for(bytes, 2));
  }
  const int rows = op.length() + 2;
  const std::size_t sums = sizeof(double) * static_cast<std::size_t>(rows * node.input.channels());
  return Stage{make_block_sum, kAlgorithm, 0.5}.with_state(sums, RowBuffer::bytes_for(kRowAlignment, rows));
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(BlockSum, stage_for_block_sum)
