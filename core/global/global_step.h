#pragma once

#include "core/base/memory_budget.h"
#include "core/base/wide_numbers.h"
#include "core/graph/directives.h"
#include "core/io/store.h"

namespace imgfilt {

/// Work on the host that needs a whole image: it absorbs all bands of its input, solves, and then emits the
/// bands of its result. To the runner it is the sink of one pass, and a source of later ones.
class GlobalStep : public Frame, public FrameSink {
 public:
  /// What the runner tells a step that it makes.
  struct Request {
    Shape input;
    Shape result;
    std::optional<float> nodata;      // of the input
    std::optional<WideNumbers> wide;  // set if the rows carry such numbers
    int slices = 1;                   // how many images will be absorbed, one after another
    MemoryLease& memory;              // lasts as long as the step
    /// Makes a store, in memory if that is small and else in a temporary file.
    std::function<std::unique_ptr<Store>(const Shape&)> make_store;
  };

  /// Bands have `band_rows` rows, except at the bottom of the image.
  GlobalStep(const Request& request, int band_rows) : result_(request.result), band_rows_(band_rows) {}

  /// Called for each band from the top down or, if `absorbs_in_parallel`, by several threads at once.
  virtual void absorb(ConstBand rows) = 0;
  virtual bool absorbs_in_parallel() const { return true; }
  virtual void solve() {}
  /// Fills any rows of the result, as often as they are asked for.
  virtual void emit(Band rows) = 0;

  Shape shape() const final { return result_; }

 private:
  Delivery begin_frame(const Shape& /*shape*/, std::optional<float> /*nodata*/) final { return {band_rows_}; }
  Block encode(ConstBand rows) const final {
    if (absorbs_in_parallel()) self_->absorb(rows);
    return {};
  }
  void write(ConstBand rows, const Block& /*block*/) final {
    if (!absorbs_in_parallel()) absorb(rows);
  }
  int skip_to(Region wanted) final { return wanted.rows.begin; }
  void read(Band band) final { emit(band); }

  Shape result_;
  int band_rows_;
  GlobalStep* self_ = this;  // `encode` is const for the sake of encoders, but absorbing changes the step
};

/// Each global directive defines this for itself, in its own file. If one does not, the build fails.
template <class Directive>
std::unique_ptr<GlobalStep> make_global_step(const Directive& directive, const GlobalStep::Request& request);

}  // namespace imgfilt
