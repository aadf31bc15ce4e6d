#include "cli/job/file_job.h"

#include <algorithm>
#include <atomic>

#include "cli/job/source_watch.h"
#include "cli/terminal/wording.h"
#include "core/formats/accounting.h"
#include "core/formats/inspection.h"
#include "core/run/nodata.h"
#include "core/run/reduction.h"

namespace imgfilt {
namespace {

constexpr double kBatchWhite = 65535;

/// The places of the steps that stretch, or of only those that do so across the batch.
std::vector<std::size_t> find_stretches(const Graph& chain, bool across_batch_only) {
  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < chain.steps.size(); ++index) {
    const auto* stretch = std::get_if<Stretch>(&chain.steps[index].operation);
    if (stretch != nullptr && (stretch->across_batch || !across_batch_only)) places.push_back(index);
  }
  return places;
}

double batch_scale(const Graph& chain) { return kBatchWhite / white_of(chain.output().format.type); }

/// A level above white can suit floats. On integers it was meant in levels.
void warn_of_thresholds(const Graph& chain, Losses& losses) {
  for (const Node& step : chain.steps) {
    const auto* op = std::get_if<Threshold>(&step.operation);
    if (op == nullptr || !is_integer(step.input.type) || op->level <= white_of(step.input.type)) continue;
    losses.push_back({"threshold makes it all black: its level is a fraction of white, so 128 of 255 is 0.5",
                      Severity::appearance});
  }
}

/// The place of the step with which `u8` or `u16` turns the page's own floats into levels.
std::optional<std::size_t> find_clipping_step(const Graph& chain, const std::vector<Filter>& filters) {
  for (std::size_t index = 0; index < chain.steps.size() && chain.input.format.type == SampleType::f32;
       ++index) {
    if (filters[chain.steps[index].filter].is_among({"u8", "u16"})) return index;
  }
  return std::nullopt;
}

class NullSink final : public BlockSink {
 public:
  void write(ConstBand /*rows*/, const Block& /*block*/) override {}
};

class MaximumBlockSink final : public BlockSink {
 public:
  explicit MaximumBlockSink(Backend& backend) : sink_(backend) {}

  void write(ConstBand rows, const Block& /*block*/) override { sink_.write(rows); }
  const Maximum& maximum() const { return sink_.maximum(); }

 private:
  MaximumSink sink_;
};

}  // namespace

std::size_t count_batch_stretches(const Options& options) {
  return find_stretches(build_graph(options.filters, options.chain, {1, 1}), true).size();
}

FileJob::FileJob(Engine& engine, const Document& document, BatchMaxima maxima, Outcome& outcome,
                 Advance advance)
    : engine_(engine),
      options_(engine.options()),
      document_(document),
      maxima_(std::move(maxima)),
      outcome_(outcome),
      as_stored_{.indices = options_.indexed} {
  advance_ = [this, advance = std::move(advance)](double fraction_of_page) {
    if (advance) advance(fraction_of_page * pass_share_);
  };
}

struct FileJob::OpenPage {
  OpenPage(const FileJob& job, PageKey page)
      : memory(job.engine_.budget()),
        picture(job.document_, page, memory, job.as_stored_),
        source(picture),
        header(picture.header()) {
    const Options& options = job.options_;
    FilterSettings settings = options.chain;
    if (header.premultiplied) settings.alpha_is = AlphaMeaning::premultiplied;
    chain = build_graph(options.filters, settings, header.shape);
    header.nodata = options.nodata.value_or(header.nodata);
    const Filter* blind = header.nodata ? first_blind_to_nodata(chain, options.filters) : nullptr;
    if (blind != nullptr) source.refuse_nodata(*header.nodata, *blind);
    if (blind == nullptr) skipped_value = header.nodata;
  }

  MemoryLease memory;
  Picture picture;
  SourceWatch source;
  Header header;
  Graph chain;
  Nodata skipped_value;  // that filters and reductions leave out
};

std::unique_ptr<FileJob::OpenPage> FileJob::open(PageKey page) const {
  return std::make_unique<OpenPage>(*this, page);
}

/// Keeps a palette or Lab colour where the filters and the output allow that.
std::unique_ptr<FileJob::OpenPage> FileJob::open_for(PageKey page, const Format& format) {
  const auto all_are_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::all_of(options_.filters,
                               [&](const Filter& filter) { return filter.is_among(names); });
  };
  // These leave flat areas as they are, so they need not know where a and b are neutral.
  const bool suits_lab = all_are_among({"copy", "box", "gaussian", "median", "sharpen", "unsharp"}) &&
                         options_.chain.border != Border::zero && options_.chain.range == RangeMode::clip;
  // In a BMP, a palette is only a way to pack pixels, and those who convert one expect its colours.
  const bool leaves_bmp = document_.format().capacity.holds(Container::bmp) && &format != &document_.format();
  as_stored_ = {.indices = options_.indexed || (all_are_among({"copy"}) && !leaves_bmp),
                .lab = suits_lab && format.capacity.holds(Container::tiff)};
  std::unique_ptr<OpenPage> opened = open(page);
  if (opened->header.palette.empty()) return opened;
  if (opened->chain.output() != opened->header.shape)
    throw RunError("--indexed cannot change the type of its indices");
  if (holds_palette(format, opened->header)) return opened;
  if (options_.indexed)
    throw RunError("--indexed keeps its palette, which {} cannot hold; write {}", format.name,
                   document_.format().name);
  opened.reset();
  as_stored_.indices = false;
  return open(page);
}

/// Calls `work` with the backend for a chain on this page.
template <class Work>
void FileJob::with_backend(const OpenPage& page, const Graph& chain, const Work& work) {
  Backend& backend = engine_.backend_for(chain);
  if (!page.skipped_value) return work(backend);
  work(*make_nodata_backend(backend, options_.filters, options_.chain, *page.skipped_value));
}

Maximum FileJob::measure(const Graph& chain, PageKey page) {
  const std::unique_ptr<OpenPage> opened = open(page);
  Maximum maximum;
  StageTimes times;
  with_backend(*opened, chain, [&](Backend& backend) {
    MaximumBlockSink sink(backend);
    run_pass({engine_,
              backend,
              chain,
              opened->source,
              {sink, chain.output().format},
              opened->memory,
              times,
              advance_});
    maximum = sink.maximum();
  });
  outcome_.stages.decode += times.decode;
  outcome_.stages.filter += times.filter + times.encode;
  return maximum;
}

/// Each stretch costs one more pass over the file, and so no memory.
Graph FileJob::resolve(const Graph& chain, PageKey page) {
  const std::size_t passes = 1 + find_stretches(chain, false).size() - find_stretches(chain, true).size();
  pass_share_ = 1 / static_cast<double>(passes * document_.pages().size());
  std::size_t used = 0;
  return resolve_stretches(chain, [&](const Graph& prefix, const Stretch& stretch) -> std::optional<double> {
    if (!stretch.across_batch) return measure(prefix, page).of_color(prefix.output().format);
    return maxima_.at(used++).value_or(0) / batch_scale(prefix);
  });
}

std::optional<double> FileJob::find_batch_maximum() {
  std::optional<double> greatest;
  for (const PageKey page : document_.pages()) {
    const Graph chain = open(page)->chain;
    const Graph prefix = resolve(chain.prefix(find_stretches(chain, true).at(maxima_.size())), page);
    if (const auto value = measure(prefix, page).of_color(prefix.output().format)) {
      greatest = std::max(greatest, std::optional(*value * batch_scale(prefix)));
    }
  }
  return greatest;
}

/// A file that was given none is a batch of its own.
void FileJob::find_missing_maxima() {
  if (!maxima_.empty()) return;
  for (std::size_t left = count_batch_stretches(options_); left > 0; --left) {
    maxima_.push_back(find_batch_maximum());
  }
}

Peak FileJob::find_peak() {
  find_missing_maxima();
  Peak peak;
  for (const PageKey page : document_.pages()) {
    Graph chain = open(page)->chain;
    chain = resolve(chain, page);
    const PixelFormat format = chain.output().format;
    if (page != document_.pages()[0] && format != peak.format) {
      throw RunError("its pages differ in channels or sample type; pick one with --page N");
    }
    peak.format = format;
    peak.maximum.include(measure(chain, page));
  }
  peak.of_color = peak.maximum.of_color(peak.format);
  return peak;
}

void FileJob::filter_page(PageKey key, const Format& format, Encoder& encoder) {
  std::unique_ptr<OpenPage> page = open_for(key, format);
  Graph chain = page->chain;
  const PixelFormat result = chain.output().format;
  Header header =
      output_header(page->header,
                    {result, &format == &document_.format(), !chain.steps.empty(),
                     document_.has_other_pages(), options_.strip, options_.strip_location, options_.in_place},
                    format);
  // Filters can make any index.
  if (!header.palette.empty() && !chain.steps.empty())
    header.palette.resize(std::max<std::size_t>(header.palette.size(), 256), {0, 0, 0, 65535});
  warn_of_thresholds(chain, header.losses);
  account_for(header.losses);

  if (has_stretch(chain)) page.reset();  // measuring needs the memory
  chain = resolve(chain, key);
  if (!page) page = open(key);
  Outlet outlet{encoder, header.shape.format, encoder.begin_page(header, page->memory),
                alpha_change(page->header, header)};
  const std::optional<std::size_t> clipping = find_clipping_step(chain, options_.filters);
  if (clipping) page->source.look_for_floats_out_of_range();
  if (outlet.alpha_change == AlphaChange::straighten) page->source.look_for_light_without_alpha();
  std::atomic<bool> makes_nodata = false;
  if (const Nodata nodata = header.nodata; nodata && !page->skipped_value)
    outlet.inspect = [&, value = *nodata](ConstBand rows) {
      if (has_nodata(rows, value)) makes_nodata = true;
    };
  with_backend(*page, chain, [&](Backend& backend) {
    run_pass({engine_, backend, chain, page->source, outlet, page->memory, outcome_.stages, advance_});
  });

  Losses late = page->picture.late_losses();
  if (page->source.found_light_without_alpha())
    late.push_back({fmt::format("{} has straight alpha, which hides its light where alpha is 0", format.name),
                    Severity::data});
  if (makes_nodata)
    late.push_back(
        {"some results equal its nodata value, and will be taken for voids; --nodata none drops that value",
         Severity::data});
  account_for(late);
  if (!clipping || !page->source.found_floats_out_of_range()) return;
  page.reset();
  check_clipping(chain.prefix(*clipping), key);
}

/// The page has floats outside 0..1, but `floats` may bring them within it before they become levels.
void FileJob::check_clipping(const Graph& floats, PageKey page) {
  std::atomic<bool> clips = floats.steps.empty();
  if (!clips) {
    const std::unique_ptr<OpenPage> opened = open(page);
    NullSink sink;
    const Outlet outlet{.sink = sink, .format = floats.output().format, .inspect = [&](ConstBand rows) {
                          if (has_floats_out_of_range(rows)) clips = true;
                        }};
    run_pass({engine_, engine_.backend_for(floats), floats, opened->source, outlet, opened->memory,
              outcome_.stages, [](double) {}});
  }
  if (clips)
    account_for({{"its floats outside 0..1 are clipped; -f normalize first scales the largest to 1",
                  Severity::data}});
}

void FileJob::account_for(const Losses& losses) {
  std::vector<std::string>& warnings = outcome_.warnings;
  for (const Loss& loss : unasked_losses(losses, options_.strip)) {
    if (options_.in_place && loss.stops_in_place())
      throw RunError("--in-place would lose data: " + with_hint(loss.text, loss.hint) +
                     "; write to another file with -o");
    warnings.push_back(with_hint(loss.text, loss.hint));
  }
  std::ranges::sort(warnings);  // pages repeat them
  warnings.erase(std::unique(warnings.begin(), warnings.end()), warnings.end());
  if (options_.strict && !warnings.empty()) throw RunError("--strict allows no loss, and " + warnings[0]);
}

void FileJob::filter(OutputFile& output, std::string extension) {
  if (extension.empty()) extension = document_.format().extensions[0];
  const Format* format = format_by_extension(extension);
  if (format == nullptr) throw RunError(describe_unwritable(extension));
  const std::size_t pages = document_.pages().size();
  if (pages > 1 && !format->capacity.pages) {
    throw RunError("it has {} pages, and {} holds one; pick it with --page N, or write TIFF", pages,
                   format->name);
  }
  if (options_.verify || options_.strict) output.hold_back();
  account_for(document_.losses());
  find_missing_maxima();
  Losses encoding_losses;
  const auto encoder =
      format->encode({output, extension, format->extensions[0], options_.encoding, encoding_losses});
  for (const PageKey page : document_.pages()) filter_page(page, *format, *encoder);
  const Stopwatch clock;
  encoder->finish();
  outcome_.stages.encode += clock.seconds();
  account_for(encoding_losses);
}

}  // namespace imgfilt
