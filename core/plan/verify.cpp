#include "core/base/difference.h"
#include "core/base/error.h"
#include "core/plan/backend.h"

namespace imgfilt {
namespace {

class VerifiedGraph final : public WrappedGraph {
 public:
  VerifiedGraph(std::unique_ptr<PreparedGraph> tested, Backend& reference, const Graph& graph)
      : WrappedGraph(std::move(tested)), reference_(reference.prepare(graph)), output_(graph.output()) {}

  Phases filter(const Sources& sources, Band target) override {
    const Phases phases = inner_->filter(sources, target);
    Image room(target.shape, target.rows.size());
    const Band expected = room.as_rows(target.rows);
    reference_->filter(sources, expected);
    if (const auto difference = first_difference(expected, target))
      throw MismatchError("backends disagree at " +
                          difference->describe(reference_->backend.name(), backend.name()));
    return phases;
  }

  Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
    if (target.data != nullptr) filter(sources, target);  // pixels can differ and still have the same maximum
    Statistic result = inner_->reduce(kind, sources, target);
    if (result == reference_->reduce(kind, sources, target)) return result;
    throw MismatchError("{} and {} disagree on the maximum of rows {} to {}", backend.name(),
                        reference_->backend.name(), target.rows.begin, target.rows.end - 1);
  }

  std::uint64_t scratch_bytes(int rows, int calls) const override {
    return inner_->scratch_bytes(rows, calls) + reference_->scratch_bytes(rows, calls) +
           Image::bytes_for(output_, rows * calls);
  }

 private:
  std::unique_ptr<PreparedGraph> reference_;
  Shape output_;
};

}  // namespace

std::unique_ptr<PreparedGraph> verified(std::unique_ptr<PreparedGraph> tested, Backend& reference,
                                        const Graph& graph) {
  return std::make_unique<VerifiedGraph>(std::move(tested), reference, graph);
}

}  // namespace imgfilt
