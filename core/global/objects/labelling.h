#pragma once

#include <deque>
#include "core/base/thread_pool.h"
#include "core/global/global_step.h"
#include "core/global/objects/runs.h"

namespace imgfilt {

/// Throws unless u32 can number so many objects from 1.
void check_object_count(std::uint64_t count);

/// The base of the steps that work on objects. Threads label each band by itself. The bands are then joined
/// in order to the rows and the slice before them, so that only a part that touches nothing earlier gets a
/// new number.
class Labelling : public GlobalStep {
 public:
  Labelling(const Request& request, Connectivity connectivity, RunFinder finder);
  Labelling(const Request& request, const OnObjects& directive)
      : Labelling(request, directive.connectivity, {request.nodata, request.wide, directive.by_value}) {}

  void absorb(ConstBand rows) override;
  void join(Span rows) override;
  std::size_t row_bytes() const override { return finder_.row_bytes(input_); }
  void solve() override;
  int emitted_rows() const override { return band_rows_; }

 protected:
  /// Calls `visit(one run, other run)` for each two runs that touch, whatever their values.
  void for_each_contact(const std::function<void(const Run&, const Run&)>& visit) const;

  // These are for after `solve`. Objects count from 0, in the order of their first samples.
  std::uint32_t objects() const { return objects_; }
  RunBand band(int z, int index) const;
  /// In reading order.
  void for_each_band(const std::function<void(int z, const RunBand&)>& visit) const;
  std::vector<std::uint64_t> areas();

  /// Fills the rows with `elsewhere`, and each run with `value_of(its object)`.
  template <class Sample, class ValueOf>
  void paint(int z, Band target, Sample elsewhere, const ValueOf& value_of) const {
    for_each_part(target.rows, [&](int index, Span rows) {
      const RunBand found = band(z, index);
      for (int y = rows.begin; y < rows.end; ++y) {
        Sample* const row = target.row<Sample>(y);
        std::fill_n(row, target.shape.width, elsewhere);
        for (const Run& run : found.row(y).runs)
          std::fill(row + run.begin, row + run.end, Sample{value_of(run.object)});
      }
    });
  }

  /// Calls `work(index of a band, those of the rows that lie in it)` on several threads.
  void for_each_part(Span rows, const std::function<void(int, Span)>& work) const;
  int band_of(int y) const { return (y - part_.rows.begin) / band_rows_; }
  int bands() const { return part_.empty() ? 0 : divide_up(part_.rows.size(), band_rows_); }
  std::span<const EarlierRow> earlier_rows() const {
    return std::span(kEarlierRows).first(reach_ == 1 ? 4 : 2);
  }

  Shape input_;
  int depth_;
  Part part_;
  int reach_;  // 1 if runs that meet at a corner touch
  MemoryLease& memory_;
  Spill spill_;
  /// The number of each object that was made while bands were joined.
  UnionFind numbers_;

 private:
  /// A band between `absorb` and `join`. The objects of its runs count from 0 within it.
  struct Absorbed {
    RunBand band;
    std::uint32_t objects = 0;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> contacts;  // with the objects of earlier rows
  };

  void note_contacts(Absorbed& own, int y, RunRow earlier) const;

  RunFinder finder_;
  int band_rows_;
  MemoryLease growing_;
  std::vector<Absorbed> absorbed_;
  std::vector<RunBand> last_slice_;
  std::vector<RunBand> this_slice_;  // of an image that stands alone, only the last band is kept
  std::size_t slice_bytes_ = 0;
  std::size_t last_slice_bytes_ = 0;
  std::deque<KeptRuns> kept_;
  std::uint32_t objects_ = 0;
};

}  // namespace imgfilt
