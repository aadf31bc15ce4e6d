#pragma once

#include "core/run/memory_budget.h"
#include "core/run/rows.h"

namespace imgfilt {

/// Makes a histogram of each channel over the frames that it takes, which have one format. It leaves out NaN.
class SampleCounts final : public FrameSink {
 public:
  /// Equal steps from `low` to `high`, each counted as a level of u16.
  struct Levels {
    double low = 0;
    double high = 1;

    std::uint16_t of(float value) const {
      return to_sample<std::uint16_t>((value - low) * (65535 / (high - low)));
    }
  };

  explicit SampleCounts(MemoryLease& memory) : memory_(&memory) {}

  Delivery begin_frame(const Graph& graph) override;
  void write(ConstBand rows, const Block& block) override;

  PixelFormat format() const { return format_; }
  Histogram of_channel(int channel) const;
  Histogram of_color() const;

  // Set these before the first frame. Without the last two, floats are counted in buckets.
  std::optional<float> nodata;  // left out
  /// For each channel, some floats whose buckets are counted float by float.
  std::array<std::vector<float>, kMaxChannels> opened;
  std::optional<std::array<Levels, kMaxChannels>> levels;

 private:
  using Counts = std::vector<std::uint64_t>;

  void count_floats(ConstBand rows, Counts& counts) const;

  MemoryLease memory_;
  PixelFormat format_;
  std::size_t bins_ = 0;                  // of each channel
  std::vector<Counts> counts_by_thread_;  // channel after channel
};

/// Adds to `counts[(i % period) * 256 + sample]` for each byte i. The period is 1 to 4.
void count_bytes(ConstBand rows, Span samples, int period, std::uint64_t* counts);

}  // namespace imgfilt
