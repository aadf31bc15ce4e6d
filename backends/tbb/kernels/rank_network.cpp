// Any rank of a few cells: Batcher's sorting network, less the steps that the rank does not depend on.

#include "backends/tbb/row_buffer.h"

#include "backends/tbb/kernels/targets.h"

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/rank_network.cpp"
#include <hwy/foreach_target.h>

#include "backends/tbb/kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

struct Exchange {
  int low;
  int high;
};

/// Knuth's merge exchange (The Art of Computer Programming, 5.2.2, Algorithm M), for any count.
std::vector<Exchange> selecting(int count, int rank) {
  std::vector<Exchange> all;
  const int top = static_cast<int>(std::bit_ceil(static_cast<unsigned>(count))) / 2;
  for (int p = top; p > 0; p /= 2) {
    for (int q = top, r = 0, distance = p; distance > 0; distance = q - p, q /= 2, r = p) {
      for (int i = 0; i + distance < count; ++i) {
        if ((i & p) == r) all.push_back({i, i + distance});
      }
    }
  }
  std::vector<Exchange> needed;
  std::vector<bool> matters(static_cast<std::size_t>(count));
  const auto slot = matters.begin();
  slot[rank] = true;
  for (auto step = all.rbegin(); step != all.rend(); ++step) {
    if (!slot[step->low] && !slot[step->high]) continue;
    slot[step->low] = slot[step->high] = true;
    needed.push_back(*step);
  }
  return {needed.rbegin(), needed.rend()};
}

template <class Sample>
class RankNetwork final : public RowKernel {
 public:
  RankNetwork(const Node& node, int /*max_width*/)
      : cells_(std::get<Rank>(node.operation).window.cells()),
        rank_(std::get<Rank>(node.operation).rank),
        channels_(node.input.channels()),
        steps_(selecting(static_cast<int>(cells_.size()), rank_)),
        slots_(cells_.size() * kStep * sizeof(Sample), 1) {}

  void run(const RowCall& call) override {
    const Tag<Sample> d;
    const RowWriter<Sample> writer(call, channels_);
    Sample* const slots = slots_.row<Sample>(0);
    for_each_step<Sample, kStep>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
      Sample* slot = slots;
      for (const auto [dx, dy] : cells_) {
        const Sample* from = call.row<Sample>(dy) + index + dx * channels_;
        for (int at = 0; at < kStep; at += kLanes<Sample>) hn::Store(hn::LoadU(d, from + at), d, slot + at);
        slot += kStep;
      }
      for (const Exchange step : steps_) {
        Sample* low = slots + step.low * kStep;
        Sample* high = slots + step.high * kStep;
        for (int at = 0; at < kStep; at += kLanes<Sample>) {
          const auto a = hn::Load(d, low + at);
          const auto b = hn::Load(d, high + at);
          hn::Store(hn::Min(a, b), d, low + at);
          hn::Store(hn::Max(a, b), d, high + at);
        }
      }
      for (int at = 0; at < kStep; at += kLanes<Sample>)
        writer.put(hn::Load(d, slots + rank_ * kStep + at), index + at);
    });
  }

 private:
  static constexpr int kStep = kUnroll * kLanes<Sample>;

  std::vector<Offset> cells_;
  int rank_;
  int channels_;
  std::vector<Exchange> steps_;
  RowBuffer slots_;
};

}  // namespace

std::unique_ptr<RowKernel> make_rank_network(const Node& node, int max_width) {
  return make_for_integer_input<RankNetwork>(node, max_width);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt::cpu {
IMGFILT_EXPORT_KERNEL(make_rank_network)
}  // namespace imgfilt::cpu
#endif
