#include "core/run/strip_runner.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace imgfilt {
namespace {

bool needs_whole_image(const Graph& chain) { return chain.wraps() && chain.halo().y > 0; }

int source_capacity(const Graph& chain, int strip_rows) {
  return std::min(strip_rows + 2 * chain.halo().y, chain.input.height);
}

// Without steps a strip's source is its result.
int target_capacity(const Graph& chain, int strip_rows) { return chain.steps.empty() ? 0 : strip_rows; }

}  // namespace

StripPlan StripPlan::for_chain(const Graph& chain, std::size_t target_bytes, int in_flight) {
  const int height = chain.input.height;
  if (needs_whole_image(chain)) return {height, 1};
  const std::size_t row_bytes = std::max(chain.input.row_bytes(), chain.output().row_bytes());
  const auto fitting = static_cast<int>(std::min(target_bytes / row_bytes, static_cast<std::size_t>(height)));
  const int rows = std::clamp(std::max(fitting, kRowsPerHaloRow * chain.halo().y), 1, height);
  return {rows, std::min(in_flight, divide_up(height, rows))};
}

std::size_t StripPlan::bytes(const Graph& chain) const {
  return static_cast<std::size_t>(in_flight) *
         (Image::stride_for(chain.input) * static_cast<std::size_t>(source_capacity(chain, rows)) +
          Image::stride_for(chain.output()) * static_cast<std::size_t>(target_capacity(chain, rows)));
}

StripRunner::StripRunner(Backend& backend, const Graph& chain, RowSource& source, StripPlan plan)
    : chain_(chain), prepared_(backend.prepare(chain)), source_(source), strip_rows_(plan.rows) {
  if (needs_whole_image(chain) && plan.rows < chain.input.height) {
    throw std::logic_error("a chain that wraps cannot go in strips");
  }
  for (int slot = 0; slot < plan.in_flight; ++slot) {
    slots_.push_back({Image(chain.input, source_capacity(chain, plan.rows), backend.memory()),
                      Image(chain.output(), target_capacity(chain, plan.rows), backend.memory()),
                      {}});
  }
}

const StripRunner::Strip* StripRunner::read() {
  const int done = last_.target.rows.end;
  const Span rows{done, std::min(done + strip_rows_, chain_.input.height)};
  if (rows.empty()) return nullptr;

  Slot& slot = slots_[strips_read_++ % slots_.size()];
  const Band source = slot.source.as_rows(chain_.source_rows(rows));
  // The source gives each row once, so the shared halo comes from the last strip, which may be in this slot.
  const Span shared = source.rows.within(last_.source.rows);
  for (int y = shared.begin; y < shared.end; ++y) {
    std::memmove(source.row(y), last_.source.row(y), source.shape.row_bytes());
  }
  const Span fresh{last_.source.rows.end, source.rows.end};
  if (!fresh.empty()) source_.read(source.part(fresh));

  last_ = slot.strip = {source, chain_.steps.empty() ? source : slot.target.as_rows(rows)};
  return &slot.strip;
}

ConstBand StripRunner::filter(const Strip& strip) {
  if (!chain_.steps.empty()) prepared_->filter(strip.source, strip.target);
  return strip.target;
}

void StripRunner::run(RowSink& sink) {
  while (const Strip* strip = read()) sink.write(filter(*strip));
}

}  // namespace imgfilt
