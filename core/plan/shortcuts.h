#pragma once

#include "core/plan/run.h"

namespace imgfilt {

/// Prepares a graph that may have Shortcuts, and takes them for the pixels that allow it.
std::unique_ptr<PreparedGraph> prepare_with_shortcuts(const Prepare& prepare, const Graph& graph,
                                                      std::uint64_t scratch_limit);
/// The same for a graph in which no Shortcut has regions.
std::unique_ptr<PreparedGraph> prepare_around_voids(const Prepare& prepare, const Graph& graph,
                                                    std::uint64_t scratch_limit);

/// A graph with some of its Shortcuts resolved. It may read only some of the whole graph's sources.
struct Form {
  Form(const Prepare& prepare, const Graph& whole, const Graph& own, std::uint64_t scratch_limit)
      : prepared(prepare(own, scratch_limit)) {
    const std::vector<std::size_t> all = whole.source_ids();
    for (const std::size_t id : own.source_ids()) places.push_back(std::ranges::find(all, id) - all.begin());
  }

  Sources pick(const Sources& all) const {
    Sources own;
    own.stop = all.stop;
    for (const std::ptrdiff_t place : places) own.bands.push_back(all.bands.begin()[place]);
    return own;
  }

  std::unique_ptr<PreparedGraph> prepared;
  std::vector<std::ptrdiff_t> places;
};

/// A base for graphs that choose between two forms.
class ChoosingGraph : public PreparedGraph {
 public:
  ChoosingGraph(Form full, Form cheap)
      : PreparedGraph(full.prepared->backend), full_(std::move(full)), cheap_(std::move(cheap)) {}

  std::vector<Span> split(Span rows) const final { return cheap_.prepared->split(rows); }
  std::vector<std::string> algorithms() const final { return full_.prepared->algorithms(); }
  std::uint64_t scratch_bytes(int rows, int calls) const final {
    return full_.prepared->scratch_bytes(rows, calls) + cheap_.prepared->scratch_bytes(rows, calls);
  }

 protected:
  Form full_;
  Form cheap_;  // with the Shortcuts taken
};

}  // namespace imgfilt
