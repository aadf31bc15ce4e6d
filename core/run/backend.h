#pragma once

#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"
#include "core/image/image.h"
#include "core/run/maximum.h"
#include "core/run/phases.h"

namespace imgfilt {

/// A chain made ready for one backend, which must outlive it.
class PreparedGraph {
 public:
  virtual ~PreparedGraph() = default;

  /// Fills `target` from `source`, which holds at least `Graph::source_rows(target.rows)`.
  /// Several threads may call it at once, on different targets.
  virtual Phases filter(ConstBand source, Band target) = 0;

  /// A few words for each step of the chain, on how it is computed.
  virtual std::vector<std::string> algorithms() const = 0;
};

struct BackendSettings {
  int threads = 1;
  int parts = 0;  // of the equal split; 0: the backend's choice
  int device = 0;
  bool device_wraps = false;  // take the device modulo their count, as ranks on one host do
  int processes = 1;          // that share this host's devices
  bool times_phases = false;  // else all of a call's time counts as compute, which spares a GPU its events
};

/// Every member may be called from several threads at once.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string_view name() const = 0;
  /// What it runs on, in words.
  virtual std::string device() const = 0;
  /// The equal split of `rows` that its work follows. Unless the settings give a number, it joins parts that
  /// would be too small for a chain's halo or to repay their start.
  virtual std::vector<Span> partition(Span rows) const = 0;
  virtual std::unique_ptr<PreparedGraph> prepare(const Graph& chain) = 0;
  virtual Maximum maximum(ConstBand band) = 0;

  /// The memory that it reads and writes fastest. Any other works too.
  virtual std::pmr::memory_resource& memory() { return host_memory(); }
  /// The bytes of rows that it is best given at a time: for a core, what stays in its cache.
  virtual std::size_t strip_bytes() const { return std::size_t{192} << 10; }
  /// The one-off cost of starting it, which no other time includes.
  virtual double startup_seconds() const { return 0; }
  /// Rough seconds for one image, good enough to tell which backend will be done first.
  virtual std::optional<double> estimate_seconds(const Graph& /*chain*/) const { return std::nullopt; }
  /// Whether its device has failed a call. Most such failures repeat until the process ends.
  virtual bool has_failed() const { return false; }
};

}  // namespace imgfilt
