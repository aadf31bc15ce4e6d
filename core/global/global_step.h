#pragma once

#include "core/base/memory_budget.h"
#include "core/base/peers.h"
#include "core/base/wide_numbers.h"
#include "core/graph/directives.h"
#include "core/io/store.h"

namespace imgfilt {

/// Work on the host that needs a whole image or volume: it absorbs all bands of its input, solves, and then
/// emits the bands of its result. To the runner it is the sink of one pass, and a source of later ones.
class GlobalStep : public FrameSink {
 public:
  /// What the runner tells a step that it makes.
  struct Request {
    Shape input;
    Shape result;
    std::optional<float> nodata;      // of the input
    std::optional<WideNumbers> wide;  // set if the rows carry such numbers
    int slices = 1;                   // how many images there are, which come one after another
    MemoryLease& memory;              // lasts as long as the step
    /// Makes a store, in memory if that is small and else in a temporary file.
    std::function<std::unique_ptr<Store>(const Shape&)> make_store;
    std::optional<std::uint64_t> most_in_memory;  // for a Spill
    /// If this is set, the step absorbs and emits only this process's part.
    Peers* peers = nullptr;

    Part part() const {
      return peers != nullptr ? peers->part_of(slices, input.height) : Part{{0, slices}, {0, input.height}};
    }
  };

  /// Bands have `band_rows` rows, except at the bottom of the image.
  GlobalStep(const Request& request, int band_rows) : result_(request.result), band_rows_(band_rows) {}

  /// Called for each band from the top down or, if `absorbs_in_parallel`, by several threads at once.
  virtual void absorb(ConstBand rows) = 0;
  virtual bool absorbs_in_parallel() const { return true; }
  /// Called for each band from the top down, once it is absorbed.
  virtual void join(Span /*rows*/) {}
  /// The most memory that a row takes from `absorb` until `join`.
  virtual std::size_t row_bytes() const { return 0; }
  virtual void solve() {}
  /// Fills any rows of a slice of the result, as often as they are asked for.
  virtual void emit(int z, Band rows) = 0;
  /// Fewer rows than this take much longer to emit, for each row.
  virtual int emitted_rows() const { return 1; }

  Shape shape() const { return result_; }

 private:
  Delivery begin_frame(const Shape& /*shape*/, std::optional<float> /*nodata*/) final {
    return {.block_rows = band_rows_, .row_bytes = row_bytes(), .grows = true};
  }
  Block encode(ConstBand rows) const final {
    if (absorbs_in_parallel()) self_->absorb(rows);
    return {};
  }
  void write(ConstBand rows, const Block& /*block*/) final {
    if (!absorbs_in_parallel()) absorb(rows);
    join(rows.rows);
  }

  Shape result_;
  int band_rows_;
  GlobalStep* self_ = this;  // `encode` is const for the sake of encoders, but absorbing changes the step
};

/// One slice of a step's result.
class EmittedSlice final : public Frame {
 public:
  EmittedSlice(std::shared_ptr<GlobalStep> step, int z) : step_(std::move(step)), z_(z) {}

  Shape shape() const override { return step_->shape(); }
  int skip_to(Region wanted) override { return wanted.rows.begin; }
  void read(Band band) override { step_->emit(z_, band); }
  int band_rows() const override { return step_->emitted_rows(); }
  bool is_computed() const override { return true; }

 private:
  std::shared_ptr<GlobalStep> step_;
  int z_;
};

/// Each global directive defines this for itself, in its own file. If one does not, the build fails.
template <class Directive>
std::unique_ptr<GlobalStep> make_global_step(const Directive& directive, const GlobalStep::Request& request);

}  // namespace imgfilt
