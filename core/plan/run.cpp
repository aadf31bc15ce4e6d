#include "core/plan/run.h"

#include <set>
#include <utility>

#include "core/plan/views.h"

namespace imgfilt {
namespace {

/// Calls `make` with a lease of its own, which ends when the last owner lets go of what `make` returned.
template <class Make>
auto with_own_lease(MemoryLease& outer, const Make& make) {
  const auto lease = std::make_shared<MemoryLease>(&outer);
  auto made = make(*lease);
  return std::shared_ptr<typename decltype(made)::element_type>(made.release(),
                                                                [lease](auto* one) { delete one; });
}

std::unique_ptr<Store> make_store(const Context& context, const Shape& shape, bool suits_memory,
                                  MemoryLease& memory) {
  if (!suits_memory && context.spills) return file_store(shape);
  memory.take(Image::bytes_for(shape, shape.height), "keeping an image between two passes");
  return std::make_unique<MemoryStore>(
      Image(shape, memory.is_rehearsal() ? host_memory() : context.image_memory()));
}

}  // namespace

StageTimes& StageTimes::operator+=(const StageTimes& other) {
  decode += other.decode;
  filter = {filter.upload + other.filter.upload, filter.compute + other.filter.compute,
            filter.download + other.filter.download};
  encode += other.encode;
  return *this;
}

void Runner::begin() {
  while (steps_begun_ < plan_.steps.size()) {
    const std::size_t index = steps_begun_++;
    const Step& step = plan_.steps[index];
    const Shape made = step.graph.output();
    if (made.pixels() > plan_.graph.input.pixels())
      memory_.admit(static_cast<std::uint64_t>(made.width), static_cast<std::uint64_t>(made.height),
                    "result");
    if (step.slices == 0) continue;
    const auto feed = [&](FrameSink& taker) {
      const Span own =
          step.is_divided ? context_.peers->part_of(step.slices, 1).slices : Span{0, step.slices};
      for (int slice = own.begin; slice < own.end; ++slice) run_stage(index, slice, taker);
      if (step.is_divided && step.kind == Step::Kind::measure) context_.pool(taker);
    };
    if (step.kind == Step::Kind::measure) {
      statistics_[index] = measure_statistic(step.node, made.format, feed, memory_);
    } else {
      of_all_slices_[index] = run_global(step, feed);
      rings_.clear();
    }
  }
}

StageTimes Runner::run(int z, FrameSink& sink) {
  begin();
  run_stage(plan_.steps.size() - 1, z, sink);
  return std::exchange(times_, {});
}

/// Gathers the input and the results of other stages that this stage reads, and then runs its steps.
void Runner::run_stage(std::size_t last, int z, FrameSink& sink) {
  // Rings are filled in the order of their slices, so that they also drop the slices in that order.
  std::set<std::pair<int, std::size_t>> linked;
  bool reads_input = false;
  for (std::size_t index = plan_.steps[last].first_of_stage; index <= last; ++index) {
    for (const std::size_t id : plan_.steps[index].last_reads) {
      reads_input = reads_input || id == 0;
      if (!plan_.links.contains(id)) continue;
      const auto [step, dz, border] = plan_.links.at(id);
      linked.emplace(border == Border::wrap ? z + dz : map_border(border, z + dz, plan_.depth), id);
    }
  }
  Frames frames;
  for (const auto& [slice, id] : linked) frames[id] = follow(plan_.links.at(id), z);
  if (!reads_input) return run_steps(last, z, std::move(frames), sink);
  open_(z, [&](Frame& input) {
    frames[0] = {&input, [](Frame* /*owned by the caller*/) {}};
    run_steps(last, z, std::move(frames), sink);
  });
}

void Runner::run_steps(std::size_t last, int z, Frames frames, FrameSink& sink) {
  const std::size_t first = plan_.steps[last].first_of_stage;
  MemoryLease memory(&memory_);
  Frames sources = std::move(frames);  // they must end before the lease does
  Statistics statistics = statistics_;
  for (std::size_t index = first; index <= last; ++index) {
    const Step& step = plan_.steps[index];
    Graph graph = step.graph;
    for (Node& node : graph.nodes) {
      for (const PendingStatistic& statistic : node.planned)
        node.fill_in(statistic, statistics.at(statistic.step));
    }
    for (const std::size_t id : graph.source_ids()) {
      if (sources.contains(id)) continue;
      sources[id] = plan_.side_images[id - 1]->open_slice(z, memory, context_.files > 1,
                                                          plan_.graph.input_nodata.has_value());
    }

    // Each step of the last stage counts equally towards the progress. Only a step's first pass reports it.
    Context context = context_;
    context.advance = nullptr;
    if (context_.advance && last + 1 == plan_.steps.size())
      context.advance = [&](double part) { context_.advance(part / static_cast<double>(last + 1 - first)); };
    const auto feed = [&](FrameSink& taker) {
      const bool may_repeat = step.kind == Step::Kind::measure && index < last;
      std::vector<Frame*> read;
      for (const std::size_t id : graph.source_ids())
        read.emplace_back(sources[id].get())
            ->start_pass(!may_repeat && std::ranges::count(step.last_reads, id) > 0);
      times_ +=
          run_pass(context, graph, step.rows, read, taker.begin_frame(graph.output(), graph.nodata()), taker);
      if (!memory.is_rehearsal()) taker.end_frame();
      if (may_repeat && step.is_divided) context_.pool(taker);
      context.advance = nullptr;
    };

    const Shape made = graph.output();
    if (index == last) {
      feed(sink);
    } else if (step.kind == Step::Kind::measure) {
      statistics[index] = measure_statistic(step.node, made.format, feed, memory);
    } else if (step.kind == Step::Kind::global) {
      sources[step.result] = std::make_shared<EmittedSlice>(run_global(step, feed), 0);
    } else if (step.kind == Step::Kind::view) {
      sources[step.result] = view_of(sources[graph.input_id], step.node);
      if (context.advance) context.advance(1);
    } else if (step.kind == Step::Kind::tiled) {
      const bool is_copy = graph.nodes.empty();
      sources[step.result] = make_tiled(step, is_copy ? sources[graph.input_id] : nullptr, feed);
      if (context.advance) context.advance(1);
    } else {
      const std::shared_ptr<Store> store = with_own_lease(memory_, [&](MemoryLease& own) {
        return make_store(context_, made, is_small(made, own.spare()), own);
      });
      feed(*store);
      sources[step.result] = store;
    }
    for (const std::size_t id : step.last_reads) sources.erase(id);
  }
}

std::shared_ptr<GlobalStep> Runner::run_global(const Step& step, const Feed& feed) {
  const Shape input = step.graph.output();
  const Size size = step.node.size().value_or(Size{input.width, input.height});
  std::shared_ptr<GlobalStep> global = with_own_lease(memory_, [&](MemoryLease& memory) {
    const GlobalStep::Request request{input,
                                      {size.width, size.height, step.node.output},
                                      step.graph.nodata(),
                                      step.graph.meaning_of(0).wide,
                                      std::max(step.slices, 1),
                                      memory,
                                      [&](const Shape& shape) {
                                        return make_store(context_, shape, is_small(shape, memory.spare()),
                                                          memory);
                                      },
                                      context_.spills ? std::nullopt : std::optional(kNoMemoryLimit),
                                      step.is_divided ? context_.peers : nullptr};
    return std::visit(
        [&]<class Op>(const Op& op) -> std::unique_ptr<GlobalStep> {
          if constexpr (std::is_base_of_v<Global, Op>) return make_global_step(op, request);
          return nullptr;
        },
        step.node.operation);
  });
  feed(*global);
  const Stopwatch clock;
  if (!memory_.is_rehearsal()) global->solve();
  times_.filter.compute += clock.seconds();
  return global;
}

/// `unchanged` is the frame that `feed` would only copy, if there is one.
std::shared_ptr<Frame> Runner::make_tiled(const Step& step, std::shared_ptr<Frame> unchanged,
                                          const Feed& feed) {
  const Shape input = step.graph.output();
  return with_own_lease(memory_, [&](MemoryLease& memory) {
    std::shared_ptr<Frame> source = std::move(unchanged);
    if (!source || source->in_memory.data == nullptr) {
      const std::shared_ptr<Store> store = store_for_tiles(input, memory, context_.spills);
      feed(*store);
      source = store;
    }
    return std::make_unique<TiledFrame>(source, tiles_of(step.node, input, context_, memory), memory);
  });
}

std::shared_ptr<Frame> Runner::follow(const Link& link, int z) {
  if (of_all_slices_.contains(link.step)) return std::make_shared<EmittedSlice>(of_all_slices_[link.step], z);
  const int slice = map_border(link.border, z + link.dz, plan_.depth);
  if (slice != kOutside) return from_ring(link.step, slice);
  const Shape shape = plan_.steps[link.step].graph.output();
  const auto sample = static_cast<std::ptrdiff_t>(size_of(shape.format.type));
  std::string& zeros = zero_rows_.try_emplace(link.step, shape.row_bytes(), '\0').first->second;
  return array_store(shape, zeros.data(),
                     {.row = 0, .pixel = sample * shape.format.channels(), .channel = sample});
}

std::shared_ptr<Store> Runner::from_ring(std::size_t step, int z) {
  auto& ring = rings_[step];
  for (const auto& [slice, store] : ring) {
    if (slice == z) return store;
  }
  // At the first slices, a border that reflects asks for a later slice first. Computing the slices in their
  // order anyway keeps the rings of earlier stages from dropping one that is still needed.
  const int size = plan_.steps[step].ring_size;
  const int newest = ring.empty() ? -1 : ring.back().first;
  if (z - newest > 1 && z - newest <= size) from_ring(step, z - 1);

  std::shared_ptr<Store> store;
  if (std::ssize(ring) == size) {
    store = std::move(ring.front().second);
    ring.pop_front();
  }
  // The oldest slice's store is used again if nothing reads it, which saves mapping fresh memory.
  if (store.use_count() != 1 || store->in_memory.data == nullptr) {
    constexpr std::uint64_t kLeftForStrips = 16 << 20;
    const Shape shape = plan_.steps[step].graph.output();
    store.reset();
    store = with_own_lease(memory_, [&](MemoryLease& own) {
      return make_store(context_, shape,
                        2 * Image::bytes_for(shape, shape.height) + kLeftForStrips <= own.spare(), own);
    });
  }
  run_stage(step, z, *store);
  return ring.emplace_back(z, std::move(store)).second;
}

StageTimes run(const Context& context, const Plan& plan, Frame& frame, FrameSink& sink) {
  return Runner(context, plan, [&](int /*z*/, const auto& use) { use(frame); }).run(0, sink);
}

StageTimes run(const Context& context, const Recipe& recipe, Graph graph, Frame& frame, FrameSink& sink) {
  return run(context, Plan(std::move(graph), recipe, context.memory.spare()), frame, sink);
}

}  // namespace imgfilt
