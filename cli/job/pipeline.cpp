#include "cli/job/pipeline.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include "core/formats/conversion.h"
#include "core/run/strip_runner.h"
#include "core/run/thread_pool.h"

namespace imgfilt {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

Shape stored_shape(const Pass& pass) { return pass.chain.input.with(pass.outlet.format); }

bool converts(const Pass& pass) {
  return pass.outlet.format != pass.chain.output().format || pass.outlet.alpha_change != AlphaChange::none;
}

/// With the converted rows and the encoded ones, which may be as large.
std::uint64_t memory_for(const Pass& pass, StripPlan plan) {
  const std::size_t copies = converts(pass) ? 2 : 1;
  return plan.bytes(pass.chain) + copies * stored_shape(pass).row_bytes() * plan.rows * plan.in_flight;
}

StripPlan plan_strips(const Pass& pass) {
  const Graph& chain = pass.chain;
  const int height = chain.input.height;
  const int threads = pass.engine.threads();
  const auto plan_for = [&](std::size_t strip_bytes, int in_flight) {
    const int block = std::max(pass.outlet.block_rows, 1);
    const int rows = std::min(round_up(StripPlan::for_chain(chain, strip_bytes, 1).rows, block), height);
    return StripPlan{rows, std::min(in_flight, divide_up(height, rows))};
  };
  // Each strip redoes some work for its halo.
  constexpr std::size_t kLargeStrip = 8 * kMebibyte;
  const std::size_t against_halo = 4 * kRowsPerHaloRow * chain.halo().y * chain.input.row_bytes();
  const std::size_t strip_bytes = std::max(pass.backend.strip_bytes(), std::min(against_halo, kLargeStrip));
  // Small files of a batch keep the threads busy side by side, at no cost in handing strips over.
  const bool has_company = pass.engine.files() >= 2 * static_cast<std::size_t>(threads);
  const bool goes_alone = threads == 1 || (has_company && chain.input.bytes() < 4 * kMebibyte);

  StripPlan plan = plan_for(strip_bytes, goes_alone ? 1 : threads + 2);
  // Threads also share each strip, so a few large ones keep any number busy.
  constexpr int kEnoughLargeStrips = 4;
  while (plan.in_flight > kEnoughLargeStrips && memory_for(pass, plan) > 96 * kMebibyte) --plan.in_flight;
  const std::uint64_t spare = pass.memory.spare();
  while (plan.in_flight > 1 && memory_for(pass, plan) > spare) --plan.in_flight;
  return memory_for(pass, plan) > spare ? plan_for(0, 1) : plan;
}

/// A strip on its way.
struct Parcel {
  const StripRunner::Strip* strip = nullptr;
  Image converted;
  ConstBand rows;
  std::vector<Block> blocks;
  StageTimes times;
};

class Stages {
 public:
  Stages(const Pass& pass, StripPlan plan)
      : pass_(pass),
        block_rows_(pass.outlet.block_rows > 0 ? pass.outlet.block_rows : plan.rows),
        converts_(converts(pass)),
        runner_(pass.backend, pass.chain, pass.source, plan),
        parcels_(static_cast<std::size_t>(plan.in_flight)) {
    if (!converts_) return;
    for (Parcel& parcel : parcels_) parcel.converted = Image(stored_shape(pass), plan.rows);
  }

  /// Null after the last.
  Parcel* decode() {
    const Stopwatch clock;
    const StripRunner::Strip* strip = runner_.read();
    if (strip == nullptr) return nullptr;
    Parcel& parcel = parcels_[strips_++ % parcels_.size()];
    parcel.strip = strip;
    parcel.times.decode = clock.seconds();
    return &parcel;
  }

  void transform(Parcel& parcel) {
    const Stopwatch clock;
    // Else a thread that waits for the backend's parts would take up another strip, and hold this one back.
    tbb::this_task_arena::isolate([&] { parcel.rows = runner_.filter(*parcel.strip); });
    parcel.times.filter = clock.seconds();

    const ConstBand filtered = parcel.rows;
    if (pass_.outlet.inspect) pass_.outlet.inspect(filtered);
    const Band converted = converts_ ? parcel.converted.as_rows(filtered.rows) : Band();
    if (converts_) parcel.rows = converted;
    const int blocks = divide_up(filtered.rows.size(), block_rows_);
    parcel.blocks.resize(static_cast<std::size_t>(blocks));
    for_each_in_parallel(blocks, [&](int index) {
      const ConstBand rows = block_of(parcel, index);
      if (converts_) convert_rows(filtered, converted.part(rows.rows), pass_.outlet.alpha_change);
      parcel.blocks[static_cast<std::size_t>(index)] = pass_.outlet.sink.encode(rows);
    });
    parcel.times.encode = clock.seconds() - parcel.times.filter;
  }

  void write(Parcel& parcel) {
    const Stopwatch clock;
    int index = 0;
    for (const Block& block : parcel.blocks) pass_.outlet.sink.write(block_of(parcel, index++), block);
    parcel.blocks.clear();
    pass_.times.decode += parcel.times.decode;
    pass_.times.filter += parcel.times.filter;
    pass_.times.encode += parcel.times.encode + clock.seconds();
    pass_.advance(static_cast<double>(parcel.rows.rows.size()) / pass_.chain.input.height);
  }

 private:
  ConstBand block_of(const Parcel& parcel, int index) const {
    const int top = parcel.rows.rows.begin + index * block_rows_;
    return parcel.rows.part(Span{top, top + block_rows_}.within(parcel.rows.rows));
  }

  const Pass& pass_;
  int block_rows_;
  bool converts_;
  StripRunner runner_;
  std::vector<Parcel> parcels_;
  std::size_t strips_ = 0;
};

void overlap(Stages& stages, int in_flight) {
  using Mode = tbb::filter_mode;
  const auto decode = [&](tbb::flow_control& control) {
    Parcel* parcel = stages.decode();
    if (parcel == nullptr) control.stop();
    return parcel;
  };
  const auto transform = [&](Parcel* parcel) {
    stages.transform(*parcel);
    return parcel;
  };
  const auto write = [&](Parcel* parcel) { stages.write(*parcel); };
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_pipeline(static_cast<std::size_t>(in_flight),
                           tbb::make_filter<void, Parcel*>(Mode::serial_in_order, decode) &
                               tbb::make_filter<Parcel*, Parcel*>(Mode::parallel, transform) &
                               tbb::make_filter<Parcel*, void>(Mode::serial_in_order, write));
  });
}

}  // namespace

void run_pass(const Pass& pass) {
  const StripPlan plan = plan_strips(pass);
  const bool is_whole = pass.chain.wraps() && plan.rows == pass.chain.input.height;
  pass.memory.take(memory_for(pass, plan),
                   is_whole ? "--border wrap cannot work in strips, and" : "even one strip at a time");
  Stages stages(pass, plan);
  if (plan.in_flight > 1) return overlap(stages, plan.in_flight);
  while (Parcel* parcel = stages.decode()) {
    stages.transform(*parcel);
    stages.write(*parcel);
  }
}

}  // namespace imgfilt
