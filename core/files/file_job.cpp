#include "core/files/file_job.h"

#include <numeric>

#include "core/files/page_writer.h"
#include "core/files/spilled_image.h"
#include "core/files/video_job.h"
#include "core/formats/codecs.h"
#include "core/run/frame_stream.h"
#include "core/run/volume.h"
#include "core/spelling.h"

namespace imgfilt {
namespace {

/// Tells whether a test holds for any band of a frame.
struct Search final : FrameSink {
  explicit Search(std::function<bool(ConstBand, std::optional<float> nodata)> test) : test(std::move(test)) {}

  Delivery begin_frame(const Graph& graph) override {
    nodata = graph.nodata();
    return {};
  }
  void write(ConstBand rows, const Block& /*block*/) override { has_found = has_found || test(rows, nodata); }

  std::function<bool(ConstBand, std::optional<float>)> test;
  std::optional<float> nodata;
  bool has_found = false;
};

bool any_grey(ConstBand band, std::optional<float> /*nodata*/) {
  return any_sample(band, []<class Sample>(Sample sample) {
    return sample != 0 && sample != static_cast<Sample>(kWhite<Sample>);
  });
}

/// Lab can go through the filters that leave flat areas as they are, and so need not know where a and b are
/// neutral.
bool suits_lab(const Recipe& recipe) {
  return recipe.has_only({"copy", "crop", "resize", "box", "gaussian", "median", "sharpen", "unsharp"}) &&
         std::ranges::none_of(recipe.filters, [&](const Filter& filter) {
           const FilterSettings own = filter.settings_within(recipe.settings);
           return own.border == Border::zero || own.range != RangeMode::clip;
         });
}

}  // namespace

FileJob::FileJob(Context context, Recipe recipe, const FileSettings& settings, const Document& document,
                 std::function<void(const Loss&)> on_loss)
    : context_(std::move(context)),
      recipe_(std::move(recipe)),
      settings_(settings),
      document_(document),
      on_loss_(std::move(on_loss)) {
  context_.spill = [](const Shape& shape) { return std::make_unique<SpilledImage>(shape); };
  if (!context_.advance) return;
  context_.advance = [advance = context_.advance, pages = document.pages().size()](double part) {
    advance(part / static_cast<double>(pages));
  };
}

/// Keeps a palette, Lab colour or all bits of the numbers where the filters and the output allow that.
std::unique_ptr<Page> FileJob::open_page_at(PageKey key) const {
  const auto open = [&](AsStored as_stored) {
    return std::make_unique<Page>(document_, key, as_stored,
                                  DecodeSettings{.threads = codec_threads(), .is_in_run = is_run()}, recipe_,
                                  settings_, context_.memory);
  };
  if (output_format_ == nullptr) return open({settings_.keeps_indices});
  const Format& format = *output_format_;
  const bool only_copies = recipe_.has_only({"copy", "crop"});
  // In a BMP, a palette is only a way to pack pixels, and those who convert one expect its colours.
  const bool leaves_bmp = document_.format().capacity.holds(Container::bmp) && &format != &document_.format();
  const std::optional<StoredType> named = settings_.type.named;
  AsStored as_stored{settings_.keeps_indices || (only_copies && !leaves_bmp && !named),
                     suits_lab(recipe_) && format.capacity.holds(Container::tiff) && !named,
                     only_copies && format.capacity.bands && named != kBit};
  std::unique_ptr<Page> page = open(as_stored);
  const PixelFormat read = page->shape().format;
  // Only TIFF says that alpha is premultiplied, and undoing that takes floats.
  if (as_stored.bits && page->header.premultiplied && !format.capacity.holds(Container::tiff))
    return page.reset(), open({});
  if (page->header.palette.empty()) return page;
  if (recipe_.graph_for(*page).output().format != read || (named && named != StoredType::of(read.type)))
    throw RunError("cannot change the type of its indices", Hint::caused_by_keeping_indices);
  if (holds_palette(format, page->header)) return page;
  if (settings_.keeps_indices) {
    throw RunError(
        fmt::format(
            "keeps its palette, which {} cannot hold{}; write {}", format.name,
            format.capacity.palettes == Capacity::Palettes::none ? "" : " with its transparency or depth",
            document_.format().name),
        Hint::caused_by_keeping_indices);
  }
  page.reset();
  as_stored.indices = false;
  return open(as_stored);
}

void FileJob::finish_reading(Page& page, std::size_t index) {
  if (output_format_ == nullptr || (!page.was_read() && !is_run())) return;
  report(page.late_losses(), index);
  last_shape_ = page.shape();
  last_end_ = page.end();
  if (!page.has_floats_out_of_range) return;
  // Earlier filters may bring the floats within 0..1 before they become levels.
  const Recipe floats = recipe_.before(page.clipping_filter.value());
  Search range(any_out_of_range);
  Context unreported = context_;
  unreported.advance = nullptr;
  page.facts.depth = 1;
  const bool is_filtered_first = !floats.graph_for(page).nodes.empty();
  if (is_filtered_first) times += run(unreported, floats, page, range);
  if (!is_filtered_first || range.has_found)
    report({{"its floats outside 0..1 are clipped", Severity::data, Hint::normalize_first}});
}

/// Time points stay apart. But if a file has no slices, one scale for a stack can only mean one for all
/// times.
Volumes FileJob::volumes_for(const Recipe& recipe, const Series& series, std::size_t first_page) {
  const Volumes volumes(series, document_.is_animation() ? 'T' : 0);
  const bool is_lone = count_pages(series.axes) == 1;
  const bool is_array = document_.format().capacity.holds(Container::npy);
  if (volumes.depth > 1 || (is_lone && !document_.has_other_pages() && !is_array)) return volumes;
  const std::unique_ptr<Page> page = open_page(first_page);
  page->facts.depth = 2;
  const Graph graph = recipe.graph_for(*page);
  if (!graph.has<Slice>() && !graph.has<Project>()) return Volumes(series, 'T');
  const char* cause = document_.has_other_pages() ? "one page is taken before it is filtered"
                      : is_array ? "an array of under four axes is one image (a grey volume is Z x H x W x 1)"
                                 : "its pages are channels or time points";
  if (output_format_ != nullptr)
    report({{fmt::format("{}, so there are no slices to filter across", cause), Severity::appearance}});
  return volumes;
}

void FileJob::for_each_result(const Recipe& recipe, const Series& series, std::size_t first_page,
                              std::size_t& results, const Visit& visit) {
  const Volumes volumes = volumes_for(recipe, series, first_page);
  const bool projects = recipe.has_any({"project"}) && volumes.depth > 1;
  const StackAxes axes = projects ? volumes.projected(series.axes) : series.axes;
  std::vector<std::size_t> pages(static_cast<std::size_t>(count_pages(series.axes)));
  std::iota(pages.begin(), pages.end(), 0);
  // Volumes whose pages alternate each hold their slices at once, unless they can go one after the other.
  if (series.allows_any_order &&
      (output_format_ == nullptr || output_format_->capacity.holds(Container::tiff)))
    std::stable_sort(pages.begin(), pages.end(),
                     [&](auto a, auto b) { return volumes.first_of(a) < volumes.first_of(b); });

  std::map<std::size_t, VolumeRun> runs;
  for (std::size_t projected = 0; const std::size_t index : pages) {
    const int z = volumes.slice_of(index);
    if (projects && z > 0) continue;
    const std::size_t volume = volumes.first_of(index);
    const std::unique_ptr<Page> page = open_page(first_page + index);
    page->facts.depth = volumes.depth;
    const Graph graph = recipe.graph_for(*page);
    if (volumes.depth > 1 && z == 0 && reads_other_slices(graph)) {
      const auto open_slice = [=, this, shape = graph.input](int other,
                                                             const std::function<void(Frame&)>& use) {
        const std::size_t number = first_page + volume + volumes.stride * static_cast<std::size_t>(other);
        const std::unique_ptr<Page> slice = open_page(number);
        if (slice->shape() != shape)
          throw RunError(
              "page {} differs from page {} in size, channels or sample type, so they make no volume",
              number + 1, first_page + volume + 1);
        use(*slice);
        finish_reading(*slice, number);
      };
      runs.try_emplace(volume, context_, recipe, graph, volumes.depth, open_slice);
    }
    const auto feed = [&](FrameSink& sink) {
      times += runs.contains(volume) ? runs.at(volume).run(z, sink)
                                     : run_graph(context_, recipe, graph, {page.get()}, graph, sink);
    };
    visit({*page, graph, feed, results + (projects ? projected++ : index), axes,
           projects ? std::optional(volumes.axis) : std::nullopt});
    finish_reading(*page, first_page + index);
    if (projects || z + 1 == volumes.depth) runs.erase(volume);
  }
  results += static_cast<std::size_t>(count_pages(axes));
}

void FileJob::for_each_result(const Recipe& recipe, const Visit& visit) {
  if (document_.format().capacity.holds(Container::y4m))
    throw RunError("it is a video, which can only be filtered into YUV4MPEG2, a frame at a time");
  if (series_.empty()) series_ = list_series(document_, context_.memory);
  std::size_t results = 0;
  for (std::size_t first_page = 0; const Series& series : series_) {
    for_each_result(recipe, series, first_page, results, visit);
    first_page += static_cast<std::size_t>(count_pages(series.axes));
  }
}

Statistic FileJob::reduce_for_batch() {
  const BatchQuestion question = recipe_.batch_question().value();
  Statistic all;
  for_each_result(recipe_.before(question.filter), [&](const Result& result) {
    if (question.statistic.kind == Awaited::Kind::maximum) {
      ReducingSink sink(Statistic::Kind::maximum);
      result.feed(sink);
      return all.merge(sink.statistic.pooled());
    }
    Histogram histogram = count_color(result.feed, question.buckets, context_.memory);
    const auto white = static_cast<float>(white_of(result.graph.output().format.type));
    for (Histogram::Bin& bin : histogram.bins) bin.value /= white;
    all.histogram.merge(histogram);
  });
  return all;
}

/// If no batch statistics were supplied, this file's pages are the batch. The runner sees to a lone page.
void FileJob::complete_batch() {
  for (std::optional<BatchQuestion> question;
       document_.pages().size() > 1 && (question = recipe_.batch_question());)
    question->add_answer(reduce_for_batch(), recipe_.batch);
}

Summary FileJob::summarize() {
  document_.file().size();  // it may take several passes, so all of a pipe is spooled
  complete_batch();
  const auto feed = [&](FrameSink& sink) {
    for_each_result(recipe_, [&](const Result& result) { result.feed(sink); });
  };
  return summarize_samples(feed, context_.memory);
}

Statistic FileJob::reduce(Statistic::Kind kind) {
  complete_batch();
  Statistic all;
  for_each_result(recipe_, [&](const Result& result) {
    ReducingSink sink(kind);
    result.feed(sink);
    if (!all.channels.empty() && sink.statistic.format != all.format)
      throw RunError("its pages differ in channels or sample type", Hint::pick_page);
    all.merge(sink.statistic);
  });
  return all;
}

void FileJob::report(const Losses& losses, std::size_t page) {
  for (const Loss& loss : unasked_losses(losses, settings_.strips)) {
    if (loss.samples == 0) {
      on_loss_(loss);
      continue;
    }
    auto& [counted, counts] = counted_[loss.text];
    counted = loss;
    counts[page] = loss.samples;  // a page that is read twice counts once
  }
}

/// The type to store the result's values in, if it is not simply theirs.
std::optional<StoredType> FileJob::type_for(const Result& result) {
  const Capacity& capacity = output_format_->capacity;
  const StoredType read = result.page.header.stored_type();
  const PixelFormat made = result.graph.output().format;
  if (settings_.type.named || settings_.type.is_same) {
    StoredType type = settings_.type.named.value_or(read);
    if (settings_.type.is_same && type.is_packed() && !capacity.holds(type))
      type = StoredType::of(type.read_as());
    // Only FITS has a place for the scale that gives such numbers their values.
    if (settings_.type.is_same && result.page.header.stored_scale != StoredScale{} &&
        !capacity.holds(Container::fits))
      type = StoredType::of(SampleType::f32);
    if (capacity.holds(type)) return type;
    std::vector<std::string_view> others;
    for (const Format& format : formats()) {
      if (format.capacity.holds(type)) others.push_back(format.name);
    }
    throw RunError("{} holds no {} samples; write {}", output_format_->name, name_of(type),
                   list_choices(others));
  }
  if (StoredType::of(made.type).passes_f32()) return read;
  if (read != kBit || !capacity.holds(kBit) || made != result.page.shape().format || recipe_.has_any({"u8"}))
    return std::nullopt;

  // Only the pixels tell whether other filters have left it black and white.
  if (!result.graph.nodata() &&
      recipe_.has_only({"copy", "crop", "invert", "gray", "median", "percentile", "outliers", "erode",
                        "dilate", "open", "close", "tophat", "blackhat", "morph-gradient", "threshold",
                        "otsu", "sauvola", "canny"}))
    return kBit;
  Search grey(any_grey);
  const auto advance = std::exchange(context_.advance, nullptr);
  result.feed(grey);
  context_.advance = advance;
  return grey.has_found ? std::nullopt : std::optional(kBit);
}

void FileJob::write(const Result& result, Encoder& encoder) {
  Header header = result.page.header;
  header.number = result.number;
  header.axes = result.axes;
  // The filters state a value that the user gave. It is no loss if the output cannot.
  const bool is_carried = StoredType::of(header.shape.format.type).passes_f32();
  Nodata nodata = nodata_of(header, settings_);
  if (settings_.nodata && nodata && !is_carried && !result.page.facts.nodata) {
    report({{fmt::format("no {} sample can be {}, so --nodata marks none", name_of(header.stored_type()),
                         *nodata),
             Severity::appearance}});
    nodata.reset();
  }
  const bool changes_nodata = settings_.nodata && nodata != header.nodata;
  if (settings_.nodata) header.nodata = is_carried || output_format_->capacity.nodata ? nodata : Nodata();
  const Edit edit{.stays_in_format = output_format_ == &document_.format(),
                  .changes_nodata = changes_nodata,
                  .leaves_other_pages = document_.has_other_pages(),
                  .strips = settings_.strips,
                  .strips_location = settings_.strips_location,
                  .replaces_input = settings_.replaces_input,
                  .type = type_for(result),
                  .projected_axis = result.projected_axis};
  PageWriter writer({result.page, recipe_, *output_format_, std::move(header), edit}, encoder,
                    context_.memory, [&](const Losses& losses) { report(losses, result.number); });
  result.feed(writer);
}

bool FileJob::is_run() const {
  return output_format_ != nullptr && output_format_->capacity.holds(Container::netpbm) &&
         document_.format().capacity.holds(Container::netpbm) && !settings_.page;
}

/// The first image may be of any size, so it has gone in strips. The others are whole before they are
/// written.
void FileJob::filter_rest_of_run(Encoder& encoder) {
  const InputFile& file = document_.file();
  context_.advance = nullptr;
  Losses after_last;
  const auto find_next = [&] { return next_netpbm_image(file, file.forget_before(last_end_), after_last); };
  std::optional<PageKey> second = find_next();
  const auto read = [&](StreamFrame& frame) {
    const std::optional<PageKey> key = second ? std::exchange(second, {}) : find_next();
    if (!key) return false;
    const std::shared_ptr<Page> page = open_page_at(*key);
    check_suits_stream(recipe_, page->shape());
    page->start_pass(true);
    page->read(frame.prepare_plane(0, recipe_.graph_for(*page)));
    last_end_ = page->end();
    frame.write = [this, page, &encoder, &plane = frame.planes[0], losses = page->late_losses()] {
      const Graph copy{.input = plane.graph.output()};
      const auto feed = [&](FrameSink& sink) {
        run_graph(context_, recipe_, copy, {plane.output.store.get()}, plane.graph, sink);
      };
      report(losses);
      write({*page, plane.graph, feed, 1}, encoder);
      // All frames share two counts, so that memory does not grow with their number.
      for (auto& [text, counted] : counted_) counted.second[0] += std::exchange(counted.second[1], 0);
    };
    return true;
  };
  if (second) times += run_frame_stream(context_, recipe_, last_shape_.bytes(), read);
  report(after_last);
}

void FileJob::check_page_count(const Format& format) const {
  const bool projects = recipe_.has_any({"project"});
  if (document_.is_animation()) {
    if (format.capacity.frames || projects) return;
    throw RunError(fmt::format("it is an animation of {} frames, which only GIF, PNG and WebP keep",
                               document_.pages().size()),
                   Hint::pick_page);
  }
  std::int64_t pages = 0;
  for (const Series& series : series_)
    pages += count_pages(projects ? Volumes(series).projected(series.axes) : series.axes);
  if (pages > 1 && !format.capacity.pages)
    throw RunError(fmt::format("it has {} pages, and {} holds one", pages, format.name),
                   projects ? Hint::write_tiff : Hint::pick_page_or_write_tiff);
}

void FileJob::filter(OutputFile& output, std::string extension) {
  if (extension.empty()) extension = document_.format().extensions[0];
  const Format* format = format_by_extension(extension);
  if (format == nullptr) throw RunError(describe_unwritable(extension), Hint::choose_format);
  if (format == &document_.format() && format->capacity.holds(Container::y4m))
    return void(times += filter_video(context_, recipe_, settings_, document_.file(), output));
  series_ = list_series(document_, context_.memory);
  check_page_count(*format);
  report(document_.losses());
  report(losses_of_taking_page(document_, context_.memory));
  complete_batch();
  output_format_ = format;
  Losses encoding_losses;
  const auto encoder = format->encode(
      {output, extension, format->extensions[0], settings_.encoding, encoding_losses, codec_threads()});
  for_each_result(recipe_, [&](const Result& result) { write(result, *encoder); });
  if (is_run()) filter_rest_of_run(*encoder);
  const Stopwatch clock;
  encoder->finish();
  times.encode += clock.seconds();
  report(encoding_losses);
  for (auto& [text, counted] : counted_) {
    auto& [loss, counts] = counted;
    loss.samples = 0;
    for (const auto& [page, samples] : counts) loss.samples += samples;
    loss.text = fmt::format("{} ({} sample{})", text, loss.samples, loss.samples == 1 ? "" : "s");
    on_loss_(loss);
  }
}

}  // namespace imgfilt
