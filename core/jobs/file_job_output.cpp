// The half of a FileJob that writes results, and reports what they lose.

#include "core/base/spelling.h"
#include "core/formats/codecs.h"
#include "core/formats/tiff/ome.h"
#include "core/formats/upright_encoder.h"
#include "core/jobs/file_job.h"
#include "core/jobs/page_writer.h"
#include "core/jobs/search.h"
#include "core/plan/frame_stream.h"

namespace imgfilt {
namespace {

bool any_grey(ConstBand band, std::optional<float> /*nodata*/) {
  return any_sample(band, []<class Sample>(Sample sample) {
    return sample != 0 && sample != static_cast<Sample>(kWhite<Sample>);
  });
}

std::optional<Paper> paper_of(const Background& background, const Graph& graph) {
  if (!background.is_given) return std::nullopt;
  const double white = graph.meaning().white_level(graph.output().format.type);
  Paper paper{};
  std::ranges::transform(background.color, paper.begin(), [&](double part) {
    const double number = background.number.value_or(part);
    return static_cast<float>(number > 1 ? number / white : number);
  });
  return paper;
}

}  // namespace

/// Whether the user has followed the hint of a loss that would otherwise make the result wrong.
bool FileJob::is_accepted(const Loss& loss) const {
  if (loss.hint == Hint::give_nodata) return settings_.nodata.has_value();
  // Filters that compute round their results anyway. But a class or a label that is rounded becomes another.
  const WantedType& type = settings_.type;
  if (type.named && type.named->kind == StoredType::Kind::real) return true;
  const bool wants_integers = type.named || type.is_same;
  if (settings_.keeps_indices || (wants_integers && recipe_.effect().has(kSelects) && recipe_.only_selects()))
    return false;
  return type.named || recipe_.effect().fidelity > Fidelity::picked;
}

void FileJob::report(const Losses& losses, std::size_t page) {
  for (Loss& loss : unasked_losses(losses, settings_.strip_metadata)) {
    if (loss.severity == Severity::wrong) {
      if (!is_accepted(loss)) throw RunError(loss.text, loss.hint);
      if (std::exchange(loss.hint, Hint::none) == Hint::give_nodata) continue;  // then nothing is lost
    }
    if (loss.samples == 0) {
      on_loss_(loss);
      continue;
    }
    auto& [counted, counts] = counted_[loss.text];
    counted = loss;
    counts[page] = loss.samples;  // a page that is read twice counts once
  }
}

/// The type in which to store the result, or nothing if that is the result's own sample type.
std::optional<StoredType> FileJob::type_for(const Result& result) {
  const Capacity& capacity = output_format_->capacity;
  const StoredType read = result.page.header.stored_type();
  const PixelFormat made = result.graph.output().format;
  // Signed numbers are filtered as floats. In a format without floats, they return to their type while they
  // have a unit.
  const Meaning& meaning = result.graph.meaning();
  const bool stays_signed = read.kind == StoredType::Kind::signed_whole && capacity.holds(read) &&
                            !capacity.holds(StoredType::of(made.type)) && meaning.calibrations[0].weight &&
                            !meaning.is_unscaled && !meaning.converted_from;
  const WantedType wanted = wanted_type(result.page.header);
  if (meaning.kind == Meaning::Kind::labels && !capacity.holds_numbers() && !capacity.holds(Container::png) &&
      !capacity.holds(Container::netpbm))
    throw RunError("{} would not keep the numbers of its labels; write TIFF or PNG", output_format_->name);
  const bool is_same = wanted.is_same || stays_signed ||
                       keeps_stored_type(result.page.header, std::min(result.graph.meaning().fidelity,
                                                                      recipe_.effect().fidelity));
  if (wanted.named || is_same) {
    StoredType type = wanted.named.value_or(read);
    if (is_same && type.is_packed() && !capacity.holds(type)) type = StoredType::of(type.read_as());
    // Only FITS has a place for the scale that gives such numbers their values.
    if (is_same && result.page.header.stored_scale != StoredScale{} && !capacity.holds(Container::fits))
      type = StoredType::of(SampleType::f32);
    if (capacity.holds(type)) return type;
    std::vector<std::string_view> others;
    for (const Format& format : formats()) {
      if (format.capacity.holds(type)) others.push_back(format.name);
    }
    throw RunError("{} holds no {} samples; write {}", output_format_->name, name_of(type),
                   list_choices(others));
  }
  if (StoredType::of(made.type).exceeds_f32()) return carried_type(result.page.header, meaning);
  if (read != kBit || !capacity.holds(kBit) || made != result.page.shape().format ||
      recipe_.effect().has(kClipsFloats))
    return std::nullopt;
  if (result.graph.meaning().is_bilevel && !result.graph.nodata()) return kBit;
  if (result.graph.meaning().full_scale || result.rows) return std::nullopt;
  // Only the pixels can tell whether the filters have left the image black and white.
  Search grey(any_grey);
  const auto advance = std::exchange(context_.advance, nullptr);
  result.feed(grey);
  context_.advance = advance;
  return grey.has_found ? std::nullopt : std::optional(kBit);
}

void FileJob::write(const Result& result, Encoder& encoder) {
  Header header = result.page.header;
  header.number = result.number;
  header.rows = result.rows;
  header.meaning = result.graph.meaning_of(0);
  describe_axes(header);
  // A nodata value that the user gave is written if the format can hold one. If not, the input has lost
  // nothing.
  const bool is_carried = StoredType::of(header.shape.format.type).exceeds_f32();
  Nodata nodata = nodata_of(header, settings_);
  const bool marks_none = is_carried ? header.stored_type().kind != StoredType::Kind::real &&
                                           nodata != std::floor(nodata.value_or(0))
                                     : !result.page.facts.nodata;
  if (settings_.nodata && nodata && marks_none) {
    report({{fmt::format("no {} sample can be {}, so that nodata value marks none",
                         name_of(header.stored_type()), *nodata),
             Severity::appearance}});
    nodata.reset();
  }
  if (!nodata && header.stored_type().kind != StoredType::Kind::real &&
      std::ranges::any_of(result.graph.nodes, &Node::is<FillVoids>))
    on_loss_(
        {"it states no nodata value, so fill-voids finds no voids", Severity::metadata, Hint::give_nodata});
  const bool changes_nodata = settings_.nodata && nodata != header.nodata;
  if (settings_.nodata) header.nodata = is_carried || output_format_->capacity.nodata ? nodata : Nodata();
  if (!result.graph.nodata() && result.graph.input_nodata) header.nodata.reset();  // labels have no voids
  const std::optional<StoredType> type = type_for(result);
  const Edit edit{.stays_in_format = output_format_ == &result.page.document().format(),
                  .changes_nodata = changes_nodata,
                  .leaves_other_pages = takes_one_page(),
                  .strip_metadata = settings_.strip_metadata,
                  .strip_location = settings_.strip_location,
                  .replaces_input = settings_.replaces_input,
                  .keeps_name = keeps_name_,
                  .adds_levels = settings_.encoding.adds_levels,
                  .wants_ome = extension_.starts_with(kOmePrefix),
                  .type = type,
                  .background = paper_of(recipe_.settings.background, result.graph),
                  .output = output_};
  PageWriter writer({result.page, result.graph, *output_format_, std::move(header), edit}, encoder,
                    context_.memory, [&](const Losses& losses) { report(losses, result.number); });
  result.feed(writer);
}

bool FileJob::is_sequence() const {
  return (output_format_ == nullptr || output_format_->capacity.holds(Container::netpbm)) &&
         document_.format().capacity.holds(Container::netpbm) && !settings_.page &&
         settings_.arrangement.slices.empty();
}

/// The first image may be of any size, so it has been filtered in strips. The others are filtered as whole
/// frames.
void FileJob::filter_rest_of_sequence(Encoder& encoder) {
  const InputFile& file = document_.file();
  context_.advance = nullptr;
  Losses after_last;
  const auto find_next = [&] { return next_netpbm_image(file, file.forget_before(last_end_), after_last); };
  std::optional<PageKey> second = find_next();
  const auto read = [&](StreamFrame& frame) {
    const bool rehearses = context_.memory.is_rehearsal();
    const std::optional<PageKey> key = rehearses ? second : second ? std::exchange(second, {}) : find_next();
    if (!key) return false;
    const std::shared_ptr<Page> page = open_page_at(*key);
    check_suits_stream(recipe_, page->shape(), context_.memory);
    if (page->shape().format == first_estimates_.first) page->facts.estimates = first_estimates_.second;
    page->start_pass(true);
    const Band rows = frame.prepare_plane(
        0, std::make_shared<Plan>(page->graph_of(recipe_), recipe_, context_.memory.spare()));
    if (rehearses) return true;
    page->read(rows);
    last_end_ = page->end();
    frame.write = [this, page, &encoder, &plane = frame.planes[0], losses = page->late_losses()] {
      const Graph& graph = plane.plan->graph;
      const Graph copy{.input = graph.output(), .input_nodata = graph.nodata()};
      const auto feed = [&](FrameSink& sink) { run(context_, {}, copy, plane.output, sink); };
      report(losses);
      write({*page, graph, feed, 1}, encoder);
      // All frames share two counts, so that memory does not grow with their number.
      for (auto& [text, counted] : counted_) counted.second[0] += std::exchange(counted.second[1], 0);
    };
    return true;
  };
  if (second) times += run_frame_stream(context_, last_shape_.bytes(), read);
  report(after_last);
}

bool FileJob::copies_coded_pixels() const {
  return output_format_ == &document_.format() && output_format_->capacity.holds(Container::jpeg) &&
         recipe_.effect().fidelity == Fidelity::identical && !settings_.encoding.quality &&
         !settings_.encoding.is_lossless && settings_.arrangement.slices.empty();
}

const Format& FileJob::format_for(std::string& extension) const {
  if (extension.empty()) extension = document_.format().extensions[0];
  const Format* format =
      format_by_extension(extension.substr(extension.starts_with(kOmePrefix) ? kOmePrefix.size() : 0));
  if (format == nullptr) throw RunError(describe_unwritable(extension), Hint::choose_format);
  return *format;
}

std::unique_ptr<Encoder> FileJob::start_encoder(OutputFile& output, const std::string& extension,
                                                Losses& losses, MemoryLease& memory) {
  output_ = &output;
  extension_ = extension;
  const EncodeRequest request{
      output,          extension_,    output_format_->extensions[0], settings_.encoding, losses, memory,
      codec_threads(), context_.peers};
  auto encoder =
      copies_coded_pixels() ? copy_jpeg(request, document_.file()) : output_format_->encode(request);
  return output_format_->capacity.bands ? std::move(encoder) : keep_upright(std::move(encoder));
}

void FileJob::filter(OutputFile& output, std::string extension, bool keeps_name) {
  keeps_name_ = keeps_name;
  const Format* format = &format_for(extension);
  if (format == &document_.format() && format->capacity.holds(Container::y4m) &&
      settings_.arrangement.slices.empty())
    return void(times += filter_video(context_, recipe_, settings_, document_.file(), output));
  const bool is_store = format->capacity.holds(Container::zarr);
  if (settings_.replaces_input && is_store)
    throw RunError("a Zarr store is not filtered in place; write another with -o");
  if (!settings_.encoding.chunk.empty() && !is_store)
    throw RunError("only Zarr has chunks whose shape can be chosen, and the output is {}", format->name);
  if (is_store && settings_.slice_outputs != nullptr)
    throw RunError("its slices make one Zarr store; name that as the output");
  if (is_store) output.assume_side_files(false);
  if (is_store && context_.peers == nullptr) context_.peers = &alone_;
  layouts_ = layouts_for(recipe_);
  if (is_store && layouts_.size() > 1 && !settings_.page)
    throw RunError(fmt::format("it has {} images, and Zarr holds one", layouts_.size()), Hint::pick_page);
  const Choice is_chosen = chosen_pages(layouts_);
  if (settings_.slice_outputs == nullptr) check_page_count(*format);
  report(document_.losses());
  report(losses_of_taking_page(document_, context_.memory));
  complete_batch();
  output_format_ = format;
  if (settings_.slice_outputs != nullptr)
    return filter_into_slices(*settings_.slice_outputs, output, extension);
  Losses encoding_losses;
  const auto encoder = start_encoder(output, extension, encoding_losses, context_.memory);
  encoder_ = encoder.get();
  for_each_result(recipe_, is_chosen, [&](const Result& result) {
    if (!takes_one_page()) return write(result, *encoder);
    write({result.page, standing_alone(result.graph), result.feed, 0, 0, result.rows}, *encoder);
  });
  if (is_sequence()) filter_rest_of_sequence(*encoder);
  finish_encoder(*encoder, encoding_losses);
}

/// A rehearsal writes all slices to `nowhere`.
void FileJob::filter_into_slices(SliceOutputs& outputs, OutputFile& nowhere, const std::string& extension) {
  const bool is_real = !context_.memory.is_rehearsal();
  const auto is_wanted = [&](std::size_t number, int /*channel*/) { return outputs.wants(number); };
  for_each_result(recipe_, is_wanted, [&](const Result& result) {
    SliceOutputs::Target target =
        is_real ? outputs.open(result.number) : SliceOutputs::Target{nowhere, extension, true};
    if (&format_for(target.extension) != output_format_)
      throw RunError("its slices would be written in several formats; choose one", Hint::choose_format);
    keeps_name_ = target.keeps_name;
    MemoryLease memory(&context_.memory);
    Losses losses;
    const auto encoder = start_encoder(target.file, target.extension, losses, memory);
    write({result.page, standing_alone(result.graph), result.feed, 0}, *encoder);
    finish_encoder(*encoder, losses);
    counted_.clear();
    if (is_real) outputs.close(result.number);
  });
}

void FileJob::finish_encoder(Encoder& encoder, const Losses& losses) {
  if (context_.memory.is_rehearsal()) return;
  const Stopwatch clock;
  encoder.finish();
  times.encode += clock.seconds();
  report(losses);
  for (auto& [text, counted] : counted_) {
    auto& [loss, counts] = counted;
    loss.samples = 0;
    for (const auto& [page, samples] : counts) loss.samples += samples;
    loss.text = fmt::format("{} ({} sample{})", text, loss.samples, loss.samples == 1 ? "" : "s");
    on_loss_(loss);
  }
}

}  // namespace imgfilt
