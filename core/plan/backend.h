#pragma once

#include <memory>
#include <stop_token>
#include <string_view>

#include "core/base/image.h"
#include "core/base/statistic.h"
#include "core/base/timing.h"
#include "core/graph/graph.h"

namespace imgfilt {

class Backend;

inline constexpr std::uint64_t kNoMemoryLimit = UINT64_MAX;

/// A band of each of a graph's sources, in their order.
struct Sources {
  Sources() = default;
  template <class Byte>
  Sources(BasicBand<Byte> only) : bands{only} {}

  std::vector<ConstBand> bands;
  /// For a Warp, each band holds only some columns of its image. These are the first of them.
  int source_left = 0;
  int target_left = 0;
  std::stop_token stop;  // once a stop is requested, a call that could take long throws Cancelled
};

/// A graph made ready for one backend, which must outlive it. Several threads may call it at once, on
/// different targets.
class PreparedGraph {
 public:
  explicit PreparedGraph(Backend& backend) : backend(backend) {}
  virtual ~PreparedGraph() = default;

  /// Fills `target` from the sources, each of which holds at least its `Schedule::source_rows(target.rows)`.
  virtual Phases filter(const Sources& sources, Band target) = 0;
  /// The statistic of the rows that `filter` would give. The target is only scratch, so a device need not
  /// send the rows back. A graph with no nodes leaves it untouched.
  virtual Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) = 0;

  /// If this is true, `filter_columns` can fill a range of the target's columns. The range must start at a
  /// multiple of kRowAlignment.
  virtual bool can_filter_columns() const { return false; }
  virtual void filter_columns(const Sources& /*sources*/, Band /*target*/, Span /*columns*/) {}

  /// The equal split by which a call for these rows is run.
  virtual std::vector<Span> split(Span rows) const = 0;
  /// A few words for each node of the graph, on how it is computed.
  virtual std::vector<std::string> algorithms() const = 0;
  /// The most host memory that it allocates while this many calls run at once, each for this many rows.
  virtual std::uint64_t scratch_bytes(int rows, int calls) const = 0;

  Backend& backend;
};

/// A backend's base for the graph that is a Warp. Each call makes one tile, on the calling thread.
class PreparedWarp : public PreparedGraph {
 public:
  PreparedWarp(Backend& backend, const Graph& graph) : PreparedGraph(backend), op_(*graph.warp()) {}

  Statistic reduce(Statistic::Kind /*kind*/, const Sources& /*sources*/, Band /*target*/) final {
    throw std::logic_error("a Warp is never the last node of a pass");
  }
  std::vector<Span> split(Span rows) const final { return {rows}; }
  std::uint64_t scratch_bytes(int /*rows*/, int /*calls*/) const override { return 0; }

 protected:
  Warp op_;
};

/// Makes these of the target's own columns in one row of a tile, by the definition.
void warp_by_definition(const Warp& op, const Sources& sources, Band target, int y, Span columns);

/// A base for classes that add something to another prepared graph.
class WrappedGraph : public PreparedGraph {
 public:
  explicit WrappedGraph(std::unique_ptr<PreparedGraph> inner)
      : PreparedGraph(inner->backend), inner_(std::move(inner)) {}

  std::vector<Span> split(Span rows) const override { return inner_->split(rows); }
  std::vector<std::string> algorithms() const override { return inner_->algorithms(); }

 protected:
  std::unique_ptr<PreparedGraph> inner_;
};

/// Does what `tested` does, then the same on `reference`, and throws a MismatchError where they differ.
std::unique_ptr<PreparedGraph> verified(std::unique_ptr<PreparedGraph> tested, Backend& reference,
                                        const Graph& graph);

struct BackendSettings {
  int threads = 1;
  int parts = 0;  // of the equal split; 0 lets the backend choose
  int device = 0;
  bool device_wraps = false;  // take the device modulo their count, as ranks on one host do
  int processes = 1;          // how many share this host's devices
  bool times_phases = false;  // if false, a whole call counts as compute, and a GPU records no events
};

/// Every member may be called from several threads at once.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string_view name() const = 0;
  /// What it runs on, in words.
  virtual std::string device() const = 0;
  /// The prepared graph gives up speed to keep its scratch memory under the limit, as far as it can.
  virtual std::unique_ptr<PreparedGraph> prepare(const Graph& graph, std::uint64_t scratch_limit) = 0;
  std::unique_ptr<PreparedGraph> prepare(const Graph& graph) { return prepare(graph, kNoMemoryLimit); }
  Statistic reduce(Statistic::Kind kind, ConstBand band) {
    return prepare({band.shape})->reduce(kind, band, {band.shape, band.rows});
  }
  /// Rough seconds for one image, good enough to tell whether a GPU is worth starting.
  virtual std::optional<double> cost(const Graph& /*graph*/) const { return std::nullopt; }

  /// The kind of memory that the backend reads and writes fastest. Any other kind works too.
  virtual std::pmr::memory_resource& memory() { return host_memory(); }
  /// The best size for a strip, in bytes. For a CPU that is what stays in a core's cache.
  virtual std::size_t strip_bytes() const { return std::size_t{192} << 10; }
  /// How many processes of this job share its device.
  virtual int sharing_processes() const { return 1; }
  /// The one-off cost of starting it, which no other time includes.
  virtual double startup_seconds() const { return 0; }
  /// Whether its device has failed a call. Most such failures repeat until the process ends.
  virtual bool has_failed() const { return false; }
};

}  // namespace imgfilt
