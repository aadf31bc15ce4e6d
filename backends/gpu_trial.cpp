#include "backends/gpu_trial.h"

#include <bit>

#include "core/base/difference.h"
#include "core/base/error.h"
#include "core/base/thread_pool.h"

namespace imgfilt {
namespace {

/// What decides a graph's kernels and their speed. Weights and statistics are left out, and sizes are
/// rounded, so that the files of a batch share one trial.
std::string kind_of(const Graph& graph) {
  std::string kind = fmt::format("{} {} {}", std::bit_width(graph.input.bytes()) / 2,
                                 name_of(graph.input.format.type), graph.input.format.channels());
  for (const Node& node : graph.nodes)
    kind += fmt::format("; {} {} {} {} {} {}", node.describe().pattern, name_of(node.output.type),
                        node.output.channels(), node.halo().x, node.halo().y, static_cast<int>(node.border));
  return kind;
}

}  // namespace

/// Both backends give the same bytes, so a file can change from one to the other between any two strips.
class GpuTrials::TriedGraph final : public WrappedGraph {
 public:
  TriedGraph(GpuTrials& trials, std::atomic<Verdict>& verdict, const Shape& output,
             std::unique_ptr<PreparedGraph> on_gpu, std::unique_ptr<PreparedGraph> on_cpu)
      : WrappedGraph(std::move(on_gpu)),
        trials_(trials),
        verdict_(verdict),
        on_cpu_(std::move(on_cpu)),
        output_(output) {}

  Phases filter(const Sources& sources, Band target) override {
    return on_best(std::nullopt, sources, target,
                   [&](PreparedGraph& graph) { return graph.filter(sources, target); });
  }

  Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
    return on_best(kind, sources, target,
                   [&](PreparedGraph& graph) { return graph.reduce(kind, sources, target); });
  }

  std::uint64_t scratch_bytes(int rows, int calls) const override {
    return inner_->scratch_bytes(rows, calls) + on_cpu_->scratch_bytes(rows, calls) +
           Image::bytes_for(output_, std::min(rows, trial_rows(output_)));
  }

 private:
  using Reduction = std::optional<Statistic::Kind>;

  /// While one thread holds the trial, the others go on with the CPU.
  template <class Call>
  std::invoke_result_t<Call, PreparedGraph&> on_best(Reduction reduction, const Sources& sources, Band target,
                                                     const Call& call) {
    try {
      Verdict untried = Verdict::untried;
      if (!trials_.has_given_up() && !target.rows.empty() &&
          verdict_.compare_exchange_strong(untried, Verdict::being_tried))
        hold_trial(reduction, sources, target);
      if (!trials_.has_given_up() && verdict_ == Verdict::gpu) return call(*inner_);
    } catch (const DeviceError& error) {
      trials_.give_up(error.what());
    }
    return call(*on_cpu_);
  }

  int trial_rows(const Shape& shape) const {
    return static_cast<int>(backend.strip_bytes() / shape.row_bytes()) + 1;
  }

  void hold_trial(Reduction reduction, const Sources& sources, Band target) try {
    const Span rows = Span{0, trial_rows(target.shape)}.moved(target.rows.begin).within(target.rows);
    // Only the reduction of a graph with no nodes has no target.
    const bool has_pixels = target.data != nullptr;
    Image room = has_pixels ? Image(target.shape, rows.size()) : Image();
    const Band found = has_pixels ? target.part(rows) : Band{target.shape, rows};
    const Band expected = has_pixels ? room.as_rows(rows) : found;

    const auto seconds_for = [&](PreparedGraph& graph, Band into, Statistic& statistic) {
      const double start = trials_.clock_();
      if (reduction)
        statistic = graph.reduce(*reduction, sources, into);
      else
        graph.filter(sources, into);
      return trials_.clock_() - start;
    };
    const auto on_one_thread = [&](Statistic& statistic) {
      return ThreadPool(1).run([&] { return seconds_for(*on_cpu_, expected, statistic); });
    };

    // A first run loads kernels and allocates, so only the second is timed.
    Statistic of_gpu;
    Statistic of_cpu;
    seconds_for(*inner_, found, of_gpu);
    const double gpu = seconds_for(*inner_, found, of_gpu) * backend.sharing_processes();
    const double cpu = on_one_thread(of_cpu) / trials_.threads_;
    if (reduction && has_pixels) inner_->filter(sources, found), on_cpu_->filter(sources, expected);

    const std::optional<Difference> difference =
        has_pixels ? first_difference(expected, found) : std::nullopt;
    if (difference || (reduction && of_gpu != of_cpu))
      throw DeviceError(
          "the GPU ({}) gave a wrong result at {}, by: {}. Please report this with your command",
          backend.device(), difference ? difference->describe("tbb", "cuda") : "a maximum",
          fmt::to_string(fmt::join(inner_->algorithms(), "; ")));
    verdict_ = gpu < cpu ? Verdict::gpu : Verdict::cpu;
  } catch (...) {
    verdict_ = Verdict::untried;
    throw;
  }

  GpuTrials& trials_;
  std::atomic<Verdict>& verdict_;
  std::unique_ptr<PreparedGraph> on_cpu_;
  Shape output_;
};

GpuTrials::GpuTrials(int threads, Report report, Clock clock)
    : threads_(threads), report_(std::move(report)), clock_(std::move(clock)) {
  if (!clock_) clock_ = [since = Stopwatch()] { return since.seconds(); };
}

std::unique_ptr<PreparedGraph> GpuTrials::prepare(const Graph& graph, std::uint64_t scratch_limit,
                                                  Backend& gpu, Backend& cpu) {
  std::unique_lock lock(mutex_);
  std::atomic<Verdict>& verdict = verdicts_[kind_of(graph)];
  lock.unlock();
  if (verdict == Verdict::cpu) return cpu.prepare(graph, scratch_limit);
  return std::make_unique<TriedGraph>(*this, verdict, graph.output(), gpu.prepare(graph, scratch_limit),
                                      cpu.prepare(graph, scratch_limit));
}

void GpuTrials::give_up(std::string_view cause) {
  if (!has_given_up_.exchange(true) && report_) report_(cause);
}

}  // namespace imgfilt
