#pragma once

#include "core/base/memory_budget.h"
#include "core/base/rows.h"
#include "core/base/sample.h"

namespace imgfilt {

/// Makes a histogram of each channel over the frames that it takes, which have one format. It leaves out NaN
/// and voids.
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

  static constexpr std::size_t kBuckets = 1 << 16;
  static constexpr int kNoEnd = INT32_MAX;

  explicit SampleCounts(MemoryLease& memory) : memory_(&memory) {}

  Delivery begin_frame(const Shape& shape, std::optional<float> nodata) override;
  void write(ConstBand rows, const Block& block) override;

  void pool(Peers& peers) override;

  PixelFormat format() const { return format_; }
  Histogram of_channel(int channel) const;

  // Set these before the first frame. Floats are counted in buckets, unless `opened` or `levels` is set.
  /// The channels to count. An end of kNoEnd is replaced at the first frame, by as many as fit the memory.
  Span channels{0, kNoEnd};
  bool pools_color = false;  // counts all colour channels, as channel 0
  /// For each counted channel, some floats whose buckets are counted value by value.
  std::vector<std::vector<float>> opened;
  std::vector<Levels> levels;

 private:
  /// The counts of up to 65,536 bins. Each band of a small cube has fewer samples than that, so until there
  /// are many, they are only listed.
  class Tally {
   public:
    void add(std::uint16_t bin) {
      if (!counts_.empty()) return void(++counts_[bin]);
      listed_.push_back(bin);
      if (listed_.size() == kMostListed) counts(kBuckets);
    }
    /// Ends the listing, and gives the counts of so many bins to add to.
    std::uint64_t* counts(std::size_t bins);
    void add_to(std::vector<std::uint64_t>& totals) const;

    static constexpr std::size_t kMostListed = 16384;

   private:
    std::vector<std::uint16_t> listed_;
    std::vector<std::uint64_t> counts_;
  };
  /// For each channel, the tally of its levels or buckets, and then that of each opened bucket.
  using Counts = std::vector<Tally>;

  template <class Sample>
  void count_samples(ConstBand rows, Counts& counts) const;
  void count_pixels_of_bytes(ConstBand rows, Counts& counts) const;
  /// Which histogram a channel is counted in.
  std::size_t slot_of(int channel) const {
    return pools_color ? 0 : static_cast<std::size_t>(channel - channels.begin);
  }

  MemoryLease memory_;
  PixelFormat format_;
  std::optional<float> nodata_;
  std::size_t bins_ = 0;     // of each tally
  std::size_t tallies_ = 0;  // of each channel
  std::vector<Counts> counts_by_thread_;
  std::vector<Histogram> pooled_;  // for each counted channel, once all peers have counted
};

/// Adds to `counts[(i % period) * 256 + sample]` for each byte i. The period is 1 to 4.
void count_bytes(ConstBand rows, Span samples, int period, std::uint64_t* counts);

}  // namespace imgfilt
