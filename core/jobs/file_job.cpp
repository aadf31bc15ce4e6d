#include "core/jobs/file_job.h"

#include "core/formats/codecs.h"
#include "core/plan/frame_stream.h"

namespace imgfilt {
namespace {

/// Whether the recipe would reach across slices if the page had any.
bool needs_slices(const Recipe& recipe, const Page& page) {
  FrameFacts facts = page.facts;
  facts.meaning.depth = 2;
  facts.memory = nullptr;
  return recipe.graph_for(page.shape(), facts).has<Slice>();
}

/// A runner together with the plan that it refers to.
struct VolumeRun {
  VolumeRun(const Context& context, Plan own, OpenSlice open)
      : plan(std::move(own)), runner(context, plan, std::move(open)) {}

  Plan plan;
  Runner runner;
};

}  // namespace

FileJob::FileJob(Context context, Recipe recipe, const FileSettings& settings, const Document& document,
                 std::function<void(const Loss&)> on_loss)
    : context_(std::move(context)),
      recipe_(std::move(recipe)),
      settings_(settings),
      document_(document),
      on_loss_(std::move(on_loss)) {
  context_.spills = true;
  if (!context_.advance) return;
  context_.advance = [advance = context_.advance, this](double part) {
    advance(part / static_cast<double>(shares_));
  };
}

void FileJob::finish_reading(Page& page, std::size_t index) {
  if (!is_sequence() && (output_format_ == nullptr || !page.was_read())) return;
  Losses losses = page.late_losses();
  last_shape_ = page.shape();
  last_end_ = page.end();
  if (output_format_ == nullptr) return;
  // Rounding to floats keeps foreground and background apart, though not one label from the next.
  if (const Effect* first = recipe_.filters.empty() ? nullptr : &recipe_.filters[0].effect;
      first != nullptr && first->has(kFindsObjects) && first->fidelity == Fidelity::computed &&
      std::erase_if(losses, [](const Loss& loss) { return loss.hint == Hint::accept_floats; }) > 0 &&
      first->has(kMakesLabels) && page.facts.meaning.kind >= Meaning::Kind::classes)
    throw RunError("it has labels above 16777216, which cannot be told apart for labelling them again");
  report(losses, index);
  if (page.floats.is_any_clipped()) check_clipping(page);
}

/// For a page with floats outside 0..1, which a filter turns into levels. Earlier filters may have brought
/// them within that range.
void FileJob::check_clipping(Page& page) {
  const Recipe before = recipe_.before(page.clipping_filter.value());
  Context unreported = context_;
  unreported.advance = nullptr;
  page.facts.meaning.depth = 1;
  const Graph graph = page.graph_of(before);
  FloatCensus filtered;
  if (!graph.nodes.empty()) times += run(unreported, before, graph, page, filtered);
  const FloatCensus& floats = graph.nodes.empty() ? page.floats : filtered;
  if (page.facts.is_for_viewing && floats.is_mostly_beyond_white() && !graph.meaning().is_light() &&
      !graph.meaning().full_scale)
    throw RunError("its numbers lie mostly beyond 0..1, and {} would clip them; put the filter stretch first",
                   recipe_.filters[page.clipping_filter.value()].text);
  if (floats.is_any_clipped())
    report({{"its floats outside 0..1 are clipped", Severity::data, Hint::normalize_first}});
}

/// The slices of a volume share their defaults, so that an empty slice is treated like the others. Unrelated
/// pages have their own.
Graph FileJob::measured_graph(const Recipe& recipe, Page& page, const OpenSlice& open_slice,
                              std::vector<Estimate>& of_volume) {
  Context unreported = context_;
  unreported.advance = nullptr;
  bool is_shared = false;
  // Scanned pages are each trimmed and levelled by themselves. The frames of a series must stay in register.
  const Meaning& series = page.facts.meaning;
  const bool shares_layout = recipe.effect().has(kFindsLayout) &&
                             (is_animation() || std::ranges::any_of(series.axes, [](StackAxis axis) {
                                return axis.length > 1 && axis.letter != 'I';
                              }));
  const bool has_planes = document_.format().capacity.holds(Container::fits) && stack().series().size() > 1;
  if (recipe.effect().has(kFindsLayout) && !settings_.page &&
      (has_planes || (shares_layout && count_pages(series.axes) > series.depth)))
    throw RunError(
        "its channels, times or planes would each be turned or cropped in their own way; give rotate or crop "
        "the numbers that 'explain --page N' finds for one");
  page.facts.estimates = of_volume;
  page.is_read_again = true;
  Graph graph = recipe.measured_graph_for(
      page.shape(), page.facts, context_.memory, [&](const Graph& part, FrameSink& sink) {
        is_shared = page.facts.meaning.is_volume() || shares_layout ||
                    (page.facts.meaning.depth > 1 && reads_other_slices(page.graph_of(recipe)));
        Part own{{0, part.meaning().depth}, {0, part.output().height}};
        const bool is_divided = has_peers() && (is_shared || context_.peers->divides_rows());
        if (is_divided) own = context_.peers->part_of(own.slices.end, own.rows.end);
        const Plan plan(part, recipe, context_.memory.spare(), own.rows, context_.peers);
        if (is_shared) {
          Runner runner(unreported, plan, open_slice);
          runner.begin();
          for (int z = own.slices.begin; z < own.slices.end; ++z) times += runner.run(z, sink);
        } else {
          times += run(unreported, plan, page, sink);
        }
        if (is_divided) context_.pool(sink);
      });
  page.is_read_again = false;
  if (is_shared) of_volume = page.facts.estimates;
  first_estimates_ = {page.shape().format, page.facts.estimates};
  return graph;
}

void FileJob::for_each_result(const Recipe& recipe, const Layout& layout,
                              const std::function<std::size_t(std::size_t)>& number_of,
                              const Choice& is_wanted, const Visit& visit) {
  const Volumes& volumes = layout.volumes;
  // If the pages of several volumes alternate, all those volumes hold slices in memory at once. Where the
  // order of the output's pages is free, one volume is finished before the next starts.
  const bool goes_by_volume =
      layout.series->allows_any_order && (output_format_ == nullptr || writes_any_order());

  std::map<std::size_t, VolumeRun> runs;
  std::map<std::size_t, std::vector<Estimate>> estimates;
  // The number and the header of the first page that is read.
  std::optional<std::pair<std::size_t, Header>> first;
  int height = 0;  // of the last result
  const auto without_metadata = [](const Header& header) {
    return Header{.shape = header.shape,
                  .stored = header.stored,
                  .stored_scale = header.stored_scale,
                  .nodata = header.nodata,
                  .meaning = header.meaning};
  };
  for (std::size_t turn = 0; turn < static_cast<std::size_t>(count_pages(layout.axes)); ++turn) {
    const std::size_t index = goes_by_volume ? volumes.page_by_volume(turn) : turn;
    const int z = volumes.slice_of(index);
    if ((layout.projects && z > 0) || !is_wanted(number_of(index), layout.channel_of(index))) continue;
    // All peers take part in the first slice of each volume, where its statistics are found.
    if (context_.peers != nullptr && first && z > 0 && !context_.peers->divides_rows() &&
        own_rows(layout, index, height).empty()) {
      if (z + 1 == volumes.depth) runs.erase(volumes.first_of(index));
      continue;
    }
    const std::size_t volume = volumes.first_of(index);
    const std::size_t read = layout.series->number_of(layout.inputs_of(index)[0]);
    const std::unique_ptr<Page> page = open_page(layout, index);
    const Recipe own = layout.recipe_for(recipe, index);
    if (!first && layout.lack_of_slices && needs_slices(own, *page)) throw RunError(*layout.lack_of_slices);
    const bool is_first = !first;
    if (is_first) first.emplace(read, without_metadata(page->header));
    if (is_first && has_peers()) begin_parts(own, *page);
    if (stack().is_rearranged()) check_alike(page->header, read, first->second, first->first);
    const auto open_slice = [=, this, &layout, header = without_metadata(page->header)](
                                int other, const std::function<void(Frame&)>& use) {
      const std::size_t other_index = volume + volumes.stride * static_cast<std::size_t>(other);
      const std::size_t number = layout.series->number_of(layout.inputs_of(other_index)[0]);
      const std::unique_ptr<Page> slice = open_page(layout, other_index);
      check_alike(slice->header, number, header, read);
      use(*slice);
      finish_reading(*slice, number);
    };
    const Graph graph = measured_graph(own, *page, open_slice, estimates[volume]);
    // A process that is alone waits for the defaults, since only the pixels tell the size after `trim`.
    if (is_first && context_.peers != nullptr && !has_peers()) begin_parts(own, *page);
    height = graph.output().height;
    std::optional<Span> rows;
    if (context_.peers != nullptr) rows = own_rows(layout, index, height);
    const std::optional<Span> planned = rows && context_.peers->divides_rows() ? rows : std::nullopt;
    const bool spans_slices = volumes.depth > 1 && reads_other_slices(graph);
    if (spans_slices && !runs.contains(volume))
      runs.try_emplace(volume, context_, Plan(graph, own, context_.memory.spare(), planned, context_.peers),
                       open_slice);
    const auto feed = [&](FrameSink& sink) {
      if (spans_slices && has_peers()) runs.at(volume).runner.begin();
      if (rows && rows->empty() && !(planned && has_peers()))
        return void(sink.begin_frame(graph.output(), graph.nodata()));
      if (spans_slices) return void(times += runs.at(volume).runner.run(z, sink));
      const Plan plan(graph, own, context_.memory.spare(), planned, context_.peers);
      times += Runner(context_, plan, [&](int /*z*/, const auto& use) { use(*page); }).run(z, sink);
    };
    visit({*page, graph, feed, number_of(index), layout.channel_of(index), rows, &layout, index});
    finish_reading(*page, read);
    if (layout.projects || z + 1 == volumes.depth) runs.erase(volume), estimates.erase(volume);
  }
}

void FileJob::for_each_result(const Recipe& recipe, const Choice& is_wanted, const Visit& visit) {
  const std::vector<Layout> layouts = layouts_for(recipe);
  const bool stays = keeps_places(layouts);
  for (std::size_t first = 0; const Layout& layout : layouts) {
    const auto number_of = [&](std::size_t index) {
      return stays ? layout.series->number_of(index) : first + layout.result_of(index);
    };
    for_each_result(recipe, layout, number_of, is_wanted, visit);
    first += layout.results();
  }
  if (is_sequence() && output_format_ == nullptr) visit_rest_of_sequence(recipe, visit);
}

/// A Netpbm sequence has no index, so each image is found at the end of the one before.
void FileJob::visit_rest_of_sequence(const Recipe& recipe, const Visit& visit) {
  Context unreported = context_;
  unreported.advance = nullptr;
  Losses after_last;
  while (const std::optional<PageKey> key = next_netpbm_image(document_.file(), last_end_, after_last)) {
    const std::unique_ptr<Page> page = open_page_at(*key);
    check_suits_stream(recipe, page->shape(), context_.memory);
    if (page->shape().format == first_estimates_.first) page->facts.estimates = first_estimates_.second;
    const Graph graph = page->graph_of(recipe);
    const auto feed = [&](FrameSink& sink) { times += run(unreported, recipe, graph, *page, sink); };
    visit({*page, graph, feed});
    finish_reading(*page, 0);
  }
}

Graph FileJob::first_graph() {
  wanted_ = Wanted::graph;
  const std::vector<Layout> layouts = layouts_for(recipe_);
  std::optional<Graph> graph;
  const Visit keep = [&](const Result& result) { graph = result.graph; };
  if (settings_.page)
    for_each_result(recipe_, chosen_pages(layouts), keep);
  else
    for_each_result(
        recipe_, layouts[0], [&](std::size_t index) { return layouts[0].result_of(index); },
        [&](std::size_t /*number*/, int /*channel*/) { return !graph; }, keep);
  return graph.value();
}

Outline FileJob::outline() {
  wanted_ = Wanted::graph;
  output_format_ = &array_format();
  const Layout layout = layouts_for(recipe_)[0];
  const std::unique_ptr<Page> page = open_page(layout, 0);
  const Recipe own = layout.joined_axis ? with_channels_apart(recipe_) : recipe_;
  if (layout.lack_of_slices && needs_slices(own, *page)) throw RunError(*layout.lack_of_slices);
  std::optional<Estimate::Request> missing;
  Outline outline{own.graph_for(page->shape(), page->facts, &missing)};
  outline.measures_defaults = missing.has_value();
  const Graph& graph = outline.graph;
  Header& header = page->header;
  const std::optional<StoredType> named =
      settings_.type.is_same ? header.stored_type() : settings_.type.named;
  outline.type_depends_on_samples = header.stored == kBit && !named && !graph.meaning().is_bilevel &&
                                    graph.output().format == page->shape().format;
  for (const StackAxis& axis : layout.series->axes) outline.axes += axis.letter;
  outline.axes += header.storage.npy_lists_one_channel ? "YXS" : "YX";

  const Shape made = graph.output();
  const bool is_converted =
      header.stored || named.value_or(StoredType::of(made.format.type)) != StoredType::of(made.format.type);
  if (missing || is_converted || stack().size() > 1 || settings_.page || settings_.nodata ||
      page->clipping_filter || graph.nodes.empty() || graph.source_ids().size() > 1 || graph.input_id != 0 ||
      Plan(graph, own, context_.memory.spare()).steps.size() > 1)
    return outline;
  context_.memory.admit(static_cast<std::uint64_t>(made.width), static_cast<std::uint64_t>(made.height),
                        "result");
  std::tie(header.shape, header.meaning) = std::tie(made, graph.meaning());
  outline.direct_result = describe_as_array(header);
  return outline;
}

/// The flags and the errors of an image are no part of it, unless the user has picked their page.
bool FileJob::counts_in_statistics(const Result& result) const {
  return !result.page.header.storage.is_ancillary || settings_.page;
}

Feed FileJob::visible_of(const Feed& feed) const {
  return recipe_.settings.alpha == AlphaMode::plain ? feed : only_visible(feed);
}

Statistic FileJob::reduce_for_batch() {
  const BatchQuestion question = recipe_.batch_question().value();
  Statistic all;
  for_each_result(
      recipe_.before(question.filter), [](std::size_t, int) { return true; },
      [&](const Result& result) {
        if (result.page.header.storage.is_ancillary) return;
        if (question.statistic.kind == PendingStatistic::Kind::maximum) {
          ReducingSink sink(Statistic::Kind::maximum);
          visible_of(result.feed)(sink);
          return all.merge(sink.statistic.pooled());
        }
        Histogram histogram = count_color(visible_of(result.feed), question.buckets, context_.memory);
        const auto white = static_cast<float>(white_of(result.graph.output().format.type));
        for (Histogram::Bin& bin : histogram.bins) bin.value /= white;
        all.histogram.merge(histogram);
      });
  pool(all, std::mem_fn(&Statistic::merge));
  return all;
}

/// If no batch statistics were supplied, this file's pages are the batch. A single page needs nothing here,
/// since the plan then measures that page.
void FileJob::complete_batch() {
  for (std::optional<BatchQuestion> question; (question = recipe_.batch_question()) && stack().size() > 1;)
    question->add_answer(reduce_for_batch(), recipe_.batch);
}

Summary FileJob::summarize() {
  document_.file().size();  // it may take several passes, so all of a pipe is spooled
  complete_batch();
  const std::vector<Layout> layouts = layouts_for(recipe_);
  const Choice is_chosen = chosen_pages(layouts);
  const int channels = channels_apart(layouts);
  Summary all;
  for (int channel = 0; channel < channels; ++channel) {
    const auto is_wanted = [&](std::size_t number, int own) {
      return is_chosen(number, own) && (channels == 1 || own == channel);
    };
    const auto feed = [&](FrameSink& sink) {
      for_each_result(recipe_, is_wanted, [&](const Result& result) {
        if (counts_in_statistics(result)) result.feed(sink);
      });
      context_.pool(sink);
    };
    Summary one = summarize_samples(feed, context_.memory);
    // Alpha is counted everywhere, and colour only where it shows.
    if (one.format.has_alpha() && one.channels.back().least <= 0) {
      const Summary visible = summarize_samples(visible_of(feed), context_.memory);
      std::copy_n(visible.channels.begin(), one.format.color_channels(), one.channels.begin());
    }
    if (channels == 1) return one;
    all.channels.insert(all.channels.end(), one.channels.begin(), one.channels.end());
    all.format = {one.format.type, {static_cast<int>(all.channels.size())}};
  }
  return all;
}

Statistic FileJob::reduce(Statistic::Kind kind) {
  complete_batch();
  wanted_ = Wanted::numbers;
  const std::vector<Layout> layouts = layouts_for(recipe_);
  std::vector<Statistic> each(static_cast<std::size_t>(channels_apart(layouts)));
  std::optional<PixelFormat> format;
  for_each_result(recipe_, chosen_pages(layouts), [&](const Result& result) {
    if (!counts_in_statistics(result)) return;
    ReducingSink sink(kind);
    visible_of(result.feed)(sink);
    if (std::exchange(format, sink.statistic.format).value_or(sink.statistic.format) != sink.statistic.format)
      throw RunError("its pages differ in channels or sample type", Hint::pick_page);
    each[each.size() > 1 ? result.channel : 0].merge(sink.statistic);
  });
  for (Statistic& one : each) pool(one, std::mem_fn(&Statistic::merge));
  Statistic all = each[0];
  for (const Statistic& one : std::span(each).subspan(1)) {
    all.channels.insert(all.channels.end(), one.channels.begin(), one.channels.end());
    all.format.color = {static_cast<int>(all.channels.size())};
  }
  return all;
}

}  // namespace imgfilt
