#include "core/files/file_job.h"

#include "core/files/surprises.h"
#include "core/formats/accounting.h"
#include "core/run/nodata.h"

namespace imgfilt {
namespace {

/// Keeps an intermediate image in a temporary file.
class SpilledImage final : public FrameStore {
 public:
  explicit SpilledImage(const Shape& shape) : shape_(shape) {}

  Delivery begin_frame(const Graph& /*graph*/) override { return {}; }

  void write(ConstBand rows, const Block& /*block*/) override {
    std::vector<iovec> pieces = pieces_of(rows);
    if (!write_fully(scratch_.get(), pieces))
      throw_system_error("cannot keep an intermediate image in a temporary file (TMPDIR)");
    if (rows.rows.end == shape_.height) written_.emplace(std::move(scratch_));
  }

  Shape shape() const override { return shape_; }
  void read(Band band) override { written_.value().read(shape_.row_bytes() * band.rows.begin, band); }

 private:
  Shape shape_;
  Descriptor scratch_ = open_scratch_file();
  std::optional<InputFile> written_;
};

struct RangeCheck final : FrameSink {
  Delivery begin_frame(const Graph& /*graph*/) override { return {}; }
  void write(ConstBand rows, const Block& /*block*/) override {
    is_exceeded = is_exceeded || any_out_of_range(rows);
  }

  bool is_exceeded = false;
};

}  // namespace

/// Gives each filtered page to the encoder, in a form that the format holds, and reports what that loses.
class FileJob::Writer final : public FrameSink {
 public:
  Writer(FileJob& job, Encoder& encoder) : job_(job), encoder_(encoder) {}

  Delivery begin_frame(const Graph& graph) override {
    const Page& page = job_.page_.value();
    const FileSettings& settings = job_.settings_;
    const PixelFormat result = graph.output().format;
    Header header =
        output_header(page.header,
                      {graph.output(), Placement(graph), job_.output_format_ == &job_.document_.format(),
                       !graph.nodes.empty(), job_.document_.has_other_pages(), settings.strips,
                       settings.strips_location, settings.replaces_input},
                      *job_.output_format_);
    // Filters can make any index.
    const auto computes = [](const Node& node) { return !std::holds_alternative<Crop>(node.operation); };
    if (!header.palette.empty() && std::ranges::any_of(graph.nodes, computes))
      header.palette.resize(std::max<std::size_t>(header.palette.size(), 256), {0, 0, 0, 65535});
    warn_of_surprises(job_.recipe_, graph, header);
    job_.report(header.losses);

    stored_ = header.shape;
    alpha_change_ = result.has_alpha() ? alpha_change(page.header, header) : AlphaChange::none;
    converts_ = stored_.format != result || alpha_change_ != AlphaChange::none;
    forbidden_value_ = page.nodata ? std::nullopt : header.nodata;
    const int block_rows = encoder_.begin_page(header, memory_.emplace(&job_.context_.memory));
    // The encoded rows, any converted ones, and the encoder's working copy if that is too large for a
    // thread's reserve.
    const std::size_t copies = 1 + (converts_ ? 1 : 0) + (block_rows > usual_block_rows(stored_) ? 1 : 0);
    return {block_rows, copies * Image::stride_for(stored_)};
  }

  Block encode(ConstBand rows) const override {
    if (forbidden_value_ && has_nodata(rows, *forbidden_value_)) makes_nodata_ = true;
    if (!converts_) return encoder_.encode(rows);
    Image converted(stored_, rows.rows.size());
    convert_rows(rows, converted.as_rows(rows.rows), alpha_change_);
    Block block = encoder_.encode(converted.as_rows(rows.rows));
    block.converted = std::move(converted);
    return block;
  }

  void write(ConstBand rows, const Block& block) override {
    encoder_.write(converts_ ? block.converted.as_rows(rows.rows) : rows, block);
  }

  void end_frame() override {
    memory_.reset();
    Losses late = job_.page_.value().late_losses();
    if (alpha_change_ == AlphaChange::straighten && job_.page_->has_light_without_alpha)
      late.push_back({fmt::format("{} has straight alpha, which hides its light where alpha is 0",
                                  job_.output_format_->name),
                      Severity::data});
    if (makes_nodata_)
      late.push_back({"some results equal its nodata value, and will be taken for voids", Severity::data,
                      Hint::drop_nodata});
    job_.report(late);
    job_.check_clipping();
  }

 private:
  FileJob& job_;
  Encoder& encoder_;
  std::optional<MemoryLease> memory_;
  Shape stored_;
  AlphaChange alpha_change_ = AlphaChange::none;
  bool converts_ = false;
  Nodata forbidden_value_;  // nodata, which the filters do not know to avoid
  mutable std::atomic<bool> makes_nodata_ = false;
};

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

void FileJob::open_page(PageKey key, AsStored as_stored) {
  page_.emplace(document_, key, as_stored, recipe_, settings_, context_.memory);
}

/// Keeps a palette or Lab colour where the filters and the output allow that.
void FileJob::open_page_for(PageKey key, const Format& format) {
  const auto all_are_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::all_of(recipe_.filters, [&](const Filter& filter) { return filter.is_among(names); });
  };
  // These leave flat areas as they are, so they need not know where a and b are neutral.
  const auto needs_neutral = [&](const Filter& filter) {
    const FilterSettings own = filter.settings_within(recipe_.settings);
    return own.border == Border::zero || own.range != RangeMode::clip;
  };
  const bool keeps_lab =
      all_are_among({"copy", "crop", "resize", "box", "gaussian", "median", "sharpen", "unsharp"}) &&
      std::ranges::none_of(recipe_.filters, needs_neutral) && format.capacity.holds(Container::tiff);
  // In a BMP, a palette is only a way to pack pixels, and those who convert one expect its colours.
  const bool leaves_bmp = document_.format().capacity.holds(Container::bmp) && &format != &document_.format();
  open_page(key, {settings_.keeps_indices || (all_are_among({"copy", "crop"}) && !leaves_bmp), keeps_lab});
  if (page_->header.palette.empty()) return;
  if (recipe_.graph_for(*page_).output().format != page_->shape().format)
    throw RunError("cannot change the type of its indices", Hint::caused_by_keeping_indices);
  if (holds_palette(format, page_->header)) return;
  if (!settings_.keeps_indices) return open_page(key, {false, keeps_lab});
  throw RunError(
      fmt::format("keeps its palette, which {} cannot hold; write {}", format.name, document_.format().name),
      Hint::caused_by_keeping_indices);
}

Frame* FileJob::next() {
  if (next_page_ == document_.pages().size()) return nullptr;
  const PageKey key = document_.pages()[next_page_++];
  output_format_ != nullptr ? open_page_for(key, *output_format_) : open_page(key, {settings_.keeps_indices});
  return &*page_;
}

Statistic FileJob::reduce_page(const Recipe& recipe, Statistic::Kind kind) {
  ReducingSink sink(kind);
  times += run(context_, recipe, page_.value(), sink);
  return sink.statistic;
}

/// Of the open page's colour samples, as fractions of white.
Histogram FileJob::count_for_batch(const Recipe& recipe, const std::vector<float>& buckets) {
  const auto feed = [&](FrameSink& sink) { times += run(context_, recipe, page_.value(), sink); };
  Histogram histogram = count_color(feed, buckets, context_.memory);
  const auto white = static_cast<float>(white_of(recipe.graph_for(page_.value()).output().format.type));
  for (Histogram::Bin& bin : histogram.bins) bin.value /= white;
  return histogram;
}

Statistic FileJob::reduce_for_batch() {
  const BatchQuestion question = recipe_.batch_question().value();
  const Recipe before = recipe_.before(question.filter);
  Statistic all;
  while (next() != nullptr) {
    if (question.statistic.kind == Awaited::Kind::maximum)
      all.merge(reduce_page(before, Statistic::Kind::maximum).pooled());
    else
      all.histogram.merge(count_for_batch(before, question.buckets));
  }
  next_page_ = 0;
  return all;
}

/// If no batch statistics were supplied, this file's pages are the batch. The runner sees to a lone page.
void FileJob::complete_batch() {
  for (std::optional<BatchQuestion> question;
       document_.pages().size() > 1 && (question = recipe_.batch_question());)
    question->add_answer(reduce_for_batch(), recipe_.batch);
}

Summary FileJob::summarize() {
  document_.file().size();  // floats take two passes, so all of a pipe is spooled
  complete_batch();
  next();
  const auto feed = [&](FrameSink& sink) {
    next_page_ = 0;
    times += run(context_, recipe_, *this, sink);
  };
  return summarize_samples(feed, page_.value().nodata, context_.memory);
}

Statistic FileJob::reduce(Statistic::Kind kind) {
  complete_batch();
  Statistic all;
  while (next() != nullptr) {
    const Statistic found = reduce_page(recipe_, kind);
    if (next_page_ > 1 && found.format != all.format)
      throw RunError("its pages differ in channels or sample type", Hint::pick_page);
    all.merge(found);
  }
  return all;
}

/// A page may have floats outside 0..1 that earlier filters bring within it, before they become levels.
void FileJob::check_clipping() {
  if (!page_.value().has_floats_out_of_range) return;
  const Recipe floats = recipe_.before(page_->clipping_filter.value());
  RangeCheck range;
  Context unreported = context_;
  unreported.advance = nullptr;
  const bool is_filtered_first = !floats.graph_for(*page_).nodes.empty();
  if (is_filtered_first) times += run(unreported, floats, *page_, range);
  if (!is_filtered_first || range.is_exceeded)
    report({{"its floats outside 0..1 are clipped", Severity::data, Hint::normalize_first}});
}

void FileJob::report(const Losses& losses) const {
  std::ranges::for_each(unasked_losses(losses, settings_.strips), on_loss_);
}

void FileJob::filter(OutputFile& output, std::string extension) {
  if (extension.empty()) extension = document_.format().extensions[0];
  const Format* format = format_by_extension(extension);
  if (format == nullptr) throw RunError(describe_unwritable(extension));
  if (const std::size_t pages = document_.pages().size(); pages > 1 && !format->capacity.pages)
    throw RunError(fmt::format("it has {} pages, and {} holds one", pages, format->name),
                   Hint::pick_page_or_write_tiff);
  report(document_.losses());
  complete_batch();
  output_format_ = format;
  Losses encoding_losses;
  const auto encoder =
      format->encode({output, extension, format->extensions[0], settings_.encoding, encoding_losses});
  Writer writer(*this, *encoder);
  const StageTimes of_pages = run(context_, recipe_, *this, writer);
  times += of_pages;
  const Stopwatch clock;
  encoder->finish();
  times.encode += clock.seconds();
  report(encoding_losses);
}

}  // namespace imgfilt
