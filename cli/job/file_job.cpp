#include "cli/job/file_job.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/codecs/conversion.h"
#include "cli/codecs/metadata/metadata.h"
#include "cli/codecs/tiff/fields.h"
#include "cli/job/pipeline.h"
#include "core/error.h"
#include "core/run/reduction.h"

namespace imgfilt {
namespace {

constexpr double kBatchWhite = 65535;

/// The places of the steps that stretch, or of only those that do so across the batch.
std::vector<std::size_t> find_stretches(const Chain& chain, bool across_batch_only) {
  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < chain.steps.size(); ++index) {
    const auto* stretch = std::get_if<Stretch>(&chain.steps[index].operation);
    if (stretch != nullptr && (stretch->across_batch || !across_batch_only)) places.push_back(index);
  }
  return places;
}

double batch_scale(const Chain& chain) { return kBatchWhite / white_of(chain.output().format.type); }

/// A level above white can suit floats. On integers it was meant in levels.
void warn_of_thresholds(const Chain& chain, std::vector<std::string>& warnings) {
  for (const Step& step : chain.steps) {
    const auto* op = std::get_if<Threshold>(&step.operation);
    if (op == nullptr || !is_integer(step.input.type) || op->level <= white_of(step.input.type)) continue;
    warnings.emplace_back(
        "threshold makes it all black: its level is a fraction of white, so 128 of 255 is 0.5");
  }
}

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
  return find_stretches(build_chain(options.filters, options.chain, {1, 1}), true).size();
}

FileJob::FileJob(Engine& engine, const Document& document, BatchMaxima maxima, Outcome& outcome,
                 Advance advance)
    : engine_(engine),
      options_(engine.options()),
      document_(document),
      maxima_(std::move(maxima)),
      outcome_(outcome) {
  advance_ = [this, advance = std::move(advance)](double fraction_of_page) {
    if (advance) advance(fraction_of_page * pass_share_);
  };
}

Chain FileJob::chain_for(const Shape& shape) const {
  return build_chain(options_.filters, options_.chain, shape);
}

Shape FileJob::shape_of(PageKey page) const {
  Allowance allowance(engine_.budget());
  return Picture(document_, page, allowance).shape();
}

Maximum FileJob::measure(const Chain& chain, PageKey page) {
  Allowance allowance(engine_.budget());
  Picture picture(document_, page, allowance);
  Backend& backend = engine_.backend_for(chain);
  MaximumBlockSink sink(backend);
  StageTimes times;
  run_pass({engine_, backend, chain, picture, {sink, chain.output().format}, allowance, times, advance_});
  outcome_.stages.decode += times.decode;
  outcome_.stages.filter += times.filter + times.encode;
  return sink.maximum();
}

/// Each stretch costs one more pass over the file, and so no memory.
Chain FileJob::resolve(const Chain& chain, PageKey page) {
  const std::size_t passes = 1 + find_stretches(chain, false).size() - find_stretches(chain, true).size();
  pass_share_ = 1 / static_cast<double>(passes * document_.pages().size());
  std::size_t used = 0;
  return resolve_stretches(chain, [&](const Chain& prefix, const Stretch& stretch) -> std::optional<double> {
    if (!stretch.across_batch) return measure(prefix, page).of_color(prefix.output().format);
    return maxima_.at(used++).value_or(0) / batch_scale(prefix);
  });
}

std::optional<double> FileJob::find_batch_maximum() {
  std::optional<double> greatest;
  for (const PageKey page : document_.pages()) {
    const Chain chain = chain_for(shape_of(page));
    const Chain prefix = resolve(chain.prefix(find_stretches(chain, true).at(maxima_.size())), page);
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
    const Chain chain = resolve(chain_for(shape_of(page)), page);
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

void FileJob::filter_page(PageKey page, const Format& format, Encoder& encoder) {
  std::optional<Allowance> allowance(std::in_place, engine_.budget());
  std::optional<Picture> picture(std::in_place, document_, page, *allowance);
  Chain chain = chain_for(picture->shape());

  Header header = picture->header();
  std::vector<std::string>& warnings = outcome_.warnings;
  note_omissions(*picture);
  warn_of_thresholds(chain, warnings);
  if (options_.strip) strip(header.metadata);
  if (chain.output().format.color != header.shape.format.color) {
    drop_unfitting_color(header.metadata, chain.output().format.color);  // asked for, so no loss
  }
  if ((document_.has_other_pages() || chain.output() != header.shape) &&
      drop_stack_description(header.metadata)) {
    warnings.emplace_back("its ImageJ or OME description no longer holds, and is left out");
  }
  header.shape = chain.output();
  header = fit_to_format(std::move(header), format, warnings);
  check_strictness();

  if (has_stretch(chain)) {  // measuring needs the memory
    picture.reset();
    allowance.emplace(engine_.budget());
  }
  chain = resolve(chain, page);
  if (!picture) picture.emplace(document_, page, *allowance);
  const Outlet outlet{encoder, header.shape.format, encoder.begin_page(header, *allowance)};
  run_pass(
      {engine_, engine_.backend_for(chain), chain, *picture, outlet, *allowance, outcome_.stages, advance_});
  note_omissions(*picture);
}

void FileJob::note_omissions(const Picture& picture) {
  for (const std::string& omission : picture.omissions()) {
    if (options_.in_place)
      throw RunError("--in-place would lose data: " + omission + "; write to another file with -o");
    outcome_.warnings.push_back(omission);
  }
}

void FileJob::check_strictness() {
  std::vector<std::string>& warnings = outcome_.warnings;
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
    throw RunError(fmt::format("it has {} pages, and {} holds one; pick it with --page N, or write TIFF",
                               pages, format->name));
  }
  if (options_.verify || options_.strict) output.hold_back();
  find_missing_maxima();
  const auto encoder =
      format->encode({output, extension, format->extensions[0], options_.encoding, outcome_.warnings});
  for (const PageKey page : document_.pages()) filter_page(page, *format, *encoder);
  const Stopwatch clock;
  encoder->finish();
  outcome_.stages.encode += clock.seconds();
  check_strictness();
}

}  // namespace imgfilt
