// What a Recipe does with arrays and files.

#include <future>
#include <numeric>
#include <thread>

#include "backends/imgfilt/errors.h"
#include "backends/imgfilt/parsed.h"
#include "core/filters/catalogue.h"
#include "core/jobs/task.h"
#include "core/plan/shortcuts.h"

namespace imgfilt::v1 {
namespace {

double count_samples(const MemoryArray& array) {
  const std::vector<std::uint64_t>& shape = array.description.shape;
  return std::accumulate(shape.begin(), shape.end(), 1.0, [](double count, std::uint64_t length) {
    return count * static_cast<double>(length);
  });
}

/// Calls `work(engine, stop_token)` on an engine's threads. So that the calling thread is free to ask whether
/// it is interrupted, work that may take long gets another one, whose start would slow down a short call.
template <class Work>
auto run_call(const Recipe::Parsed& recipe, const Call& call, std::optional<double> samples,
              const Work& work) {
  const auto on_engine = [&](const std::stop_token& stop) {
    EngineLease lease(recipe.engine_choice);
    KeptEngine& kept = *lease;
    return kept.engine.pool.run([&] {
      const Stopwatch clock;
      auto result = work(kept, stop);
      if (samples) recipe.seconds_per_sample = clock.seconds() / *samples;
      return result;
    });
  };
  constexpr double kShortSeconds = 0.05;
  constexpr double kFewSamples = 1 << 18;  // the slowest filter takes about a second for so many
  const double pace = recipe.seconds_per_sample;
  const bool is_short = samples && (pace < 0 ? *samples <= kFewSamples : *samples * pace < kShortSeconds);
  if (is_short || !call.is_interrupted) return on_engine({});

  std::packaged_task<decltype(on_engine({}))(const std::stop_token&)> task(on_engine);
  auto done = task.get_future();
  const std::jthread helper(std::move(task));  // its destructor requests a stop, and waits
  while (done.wait_for(std::chrono::duration<double>(kShortSeconds)) != std::future_status::ready) {
    if (call.is_interrupted()) throw imgfilt::Cancelled();
  }
  return done.get();
}

/// An array has no place for a camera's or a program's notes, so their loss is no news.
std::function<void(const Loss&)> warning_of(Warnings& warnings) {
  return [&warnings](const Loss& loss) {
    const std::string text = with_hint(loss.text, loss.hint);
    if (loss.severity > Severity::metadata && std::ranges::count(warnings, text) == 0)
      warnings.push_back(text);
  };
}

/// The general way to an array, which is the command's way to an NPY file.
void filter_into(const std::function<const MemoryArray&(const NpyDescription&)>& place, KeptEngine& kept,
                 imgfilt::Recipe chain, FileSettings settings, const Document& document,
                 const std::stop_token& stop) {
  kept.engine.check_backend();
  settings.encoding = {.place_array = place};
  OutputFile nowhere{Descriptor()};
  nowhere.assume_side_files(false);
  perform(kept.engine,
          {Action::filter, std::move(chain), settings, "npy", true, warning_of(kept.warnings), {}, stop},
          document, nowhere);
}

Preparation prepare_for(const Recipe::Parsed& recipe, const imgfilt::Recipe& chain, Engine& engine,
                        const MemoryArray& input) {
  engine.check_backend();
  Outline outline = recipe.outline(engine, chain, input);
  Preparation made{{recipe.id, input.description.type, input.description.shape}};
  if (!outline.direct_result) return made;
  MemoryLease memory(engine.budget);
  made.graph = prepare_with_shortcuts(engine.context(memory).prepare, outline.graph, memory.spare() / 3);
  // The general way can work in strips, or else say how much memory is needed.
  if (made.graph->scratch_bytes(outline.graph.output().height, 1) > memory.spare()) made.graph.reset();
  made.lists_channels = outline.axes.ends_with('S');
  made.result = std::move(*outline.direct_result);
  made.result_format = outline.graph.output().format;
  return made;
}

/// Finds the preparation among those that the engine keeps, or makes it. If it is not worth keeping, it goes
/// into `own`.
const Preparation& preparation_for(const Recipe::Parsed& recipe, const Call& call, KeptEngine& kept,
                                   const MemoryArray& input, Preparation& own) {
  constexpr std::size_t kMostKept = 32;
  constexpr std::uint64_t kMostKeptBytes = 4 << 20;
  std::list<Preparation>& all = kept.preparations;
  const auto known = std::ranges::find_if(all, [&](const Preparation& one) {
    return one.key.recipe == recipe.id && one.key.type == input.description.type &&
           one.key.shape == input.description.shape;
  });
  if (known != all.end() && call.origin.empty()) {
    all.splice(all.begin(), all, known);
    return all.front();
  }
  own = prepare_for(recipe, recipe.chain_at(call.origin, input), kept.engine, input);
  if (!call.origin.empty() ||
      (own.graph && own.graph->scratch_bytes(static_cast<int>(own.result.height()), 1) > kMostKeptBytes))
    return own;
  if (all.size() == kMostKept) all.pop_back();
  return all.emplace_front(std::move(own));
}

/// In an array, inks would be taken for RGBA. Only these formats can hold them.
bool is_cmyk(const Document& document, Engine& engine) {
  const Capacity& capacity = document.format().capacity;
  if (std::ranges::none_of(
          std::array{Container::jpeg, Container::tiff, Container::jpeg2000, Container::netpbm},
          [&](Container container) { return capacity.holds(container); }))
    return false;
  // To read the header, a rehearsal is enough.
  MemoryBudget trial{.memory = UINT64_MAX, .real_memory = engine.budget.memory};
  MemoryLease memory(trial);
  return Picture(document, document.pages()[0], memory).shape().format.color.model == Color::Model::cmyk;
}

/// An array states no unit, so all columns are numbers.
std::vector<Column> columns_of(const std::vector<ObjectTable>& tables) {
  ObjectColumns layout;
  for (const ObjectTable& table : tables) layout.include(table);
  std::vector<Column> columns;
  const ObjectTable example{.objects = {{1, 1}}, .time = 0, .channel = 0, .page = 0};
  const std::vector<ObjectColumns::Value> kinds = layout.row(example, 0);
  for (const std::string& name : layout.names())
    columns.push_back(
        {.name = name, .is_whole = std::holds_alternative<std::int64_t>(kinds[columns.size()])});
  for (const ObjectTable& table : tables) {
    for (std::size_t object = 0; object < table.objects.size(); ++object) {
      for (auto column = columns.begin(); const ObjectColumns::Value& value : layout.row(table, object)) {
        column->is_whole ? column->whole.push_back(std::get<std::int64_t>(value))
                         : column->real.push_back(std::get<double>(value));
        ++column;
      }
    }
  }
  return columns;
}

/// The command takes "-" for a standard stream, and a program has no use for that.
std::string checked_path(const std::string& path) {
  if (path.empty() || path.find('\0') != std::string::npos)
    throw UsageError("the path is empty, or has a null byte");
  return path == kStandardStream ? "./-" : path;
}

}  // namespace

Result Recipe::operator()(const ConstView& image, const Call& call) const try {
  const Parsed& recipe = *parsed_;
  MemoryArray input = recipe.input_of(image);
  std::vector<const MemoryArray*> inputs{&input};
  for (const MemoryArray& one : recipe.images) inputs.push_back(&one);
  Destination destination(call, std::move(inputs), input.is_bgr);
  return run_call(recipe, call, count_samples(input), [&](KeptEngine& kept, const std::stop_token& stop) {
    Preparation own;
    const Preparation& prepared = preparation_for(recipe, call, kept, input, own);
    if (prepared.graph) {
      MemoryArray& output = destination.place(prepared.result);
      if (input.is_bgr && output.is_bgr && recipe.chain.treats_channels_alike())
        input.is_bgr = output.is_bgr = false;
      input.description.lists_channels = prepared.lists_channels;
      Sources sources = input.rows_of(0);
      sources.stop = stop;
      Band target = output.rows_of(0);
      target.shape.format = prepared.result_format;
      if (sources.bands[0].data != nullptr && target.data != nullptr) {
        prepared.graph->filter(sources, target);
        return destination.finish(std::move(kept.warnings));
      }
    }
    filter_into(std::bind_front(&Destination::place, &destination), kept, recipe.chain_at(call.origin, input),
                recipe.settings, Document(input), stop);
    return destination.finish(std::move(kept.warnings));
  });
} catch (...) {
  rethrow_as_public();
}

Result Recipe::read(const std::string& path, const Call& call) const try {
  std::vector<const MemoryArray*> inputs;
  inputs.reserve(parsed_->images.size());
  for (const MemoryArray& one : parsed_->images) inputs.push_back(&one);
  Destination destination(call, std::move(inputs), false);
  return run_call(*parsed_, call, std::nullopt, [&](KeptEngine& kept, const std::stop_token& stop) {
    const Document document(checked_path(path), parsed_->settings.page);
    imgfilt::Recipe chain = parsed_->chain;
    if (is_cmyk(document, kept.engine)) chain.filters.insert(chain.filters.begin(), parse_filter("to-srgb"));
    filter_into(std::bind_front(&Destination::place, &destination), kept, std::move(chain), parsed_->settings,
                document, stop);
    return destination.finish(std::move(kept.warnings));
  });
} catch (...) {
  rethrow_as_public(path);
}

Warnings Recipe::write(const std::string& path, const ConstView& image, const Call& call) const {
  const Parsed& recipe = *parsed_;
  std::string blamed;  // the array's own faults come first, and are the caller's
  try {
    const std::string extension = extension_to_write(checked_path(path), recipe.format);
    const Format* format = format_by_extension(recipe.format.empty() ? extension_of(path) : recipe.format);
    if (format == nullptr)
      throw imgfilt::UsageError(describe_unwritable(extension_of(path)), Hint::choose_format);
    const MemoryArray input = recipe.input_of(image, !format->capacity.bands);
    return run_call(recipe, call, std::nullopt, [&](KeptEngine& kept, const std::stop_token& stop) {
      kept.engine.check_backend();
      recipe.outline(kept.engine, recipe.chain, input);
      blamed = path;
      OutputFile output(checked_path(path));
      perform(kept.engine,
              {Action::filter,
               recipe.chain,
               recipe.settings,
               extension,
               false,
               warning_of(kept.warnings),
               {},
               stop},
              Document(input), output);
      if (stop.stop_requested()) throw imgfilt::Cancelled();
      commit_with_side_files(output, {}, true);
      return std::move(kept.warnings);
    });
  } catch (...) {
    rethrow_as_public(blamed);
  }
}

std::vector<Column> Recipe::measure(const ConstView& image, const ConstView* unfiltered,
                                    const Call& call) const try {
  const Parsed& recipe = *parsed_;
  const Document input(recipe.input_of(image));
  std::optional<Document> intensities;
  FileSettings of_intensities{.arrangement = recipe.settings.arrangement};
  if (unfiltered != nullptr) {
    const std::vector<std::ptrdiff_t>& shape = unfiltered->shape;
    const bool has_channels = shape.size() == image.shape.size() + 1;
    if (!std::ranges::equal(image.shape, std::span(shape).first(shape.size() - (has_channels ? 1 : 0))))
      throw imgfilt::UsageError("the labels have the shape ({}), and the image ({})",
                                fmt::to_string(fmt::join(image.shape, ", ")),
                                fmt::to_string(fmt::join(shape, ", ")));
    if (std::string& axes = of_intensities.arrangement.axes; has_channels)
      axes = (axes.empty() ? "YX" : axes) + "S";
    intensities.emplace(array_of(*unfiltered));
  }
  const std::vector<ObjectTable> tables =
      run_call(recipe, call, std::nullopt, [&](KeptEngine& kept, const std::stop_token& stop) {
        kept.engine.check_backend();
        OutputFile nowhere{Descriptor()};
        const Task task{.action = Action::measure_objects,
                        .recipe = recipe.chain,
                        .settings = recipe.settings,
                        .on_loss = warning_of(kept.warnings),
                        .stop = stop,
                        .intensities = {{intensities ? &*intensities : nullptr, &of_intensities}}};
        return perform(kept.engine, task, input, nowhere).objects;
      });
  return columns_of(tables);
} catch (...) {
  rethrow_as_public();
}

std::optional<double> Recipe::max(const ConstView& image, const Call& call) const try {
  const Parsed& recipe = *parsed_;
  const MemoryArray input = recipe.input_of(image);
  return run_call(recipe, call, count_samples(input), [&](KeptEngine& kept, const std::stop_token& stop) {
    kept.engine.check_backend();
    OutputFile nowhere{Descriptor()};
    return perform(kept.engine,
                   {Action::find_maximum,
                    recipe.chain,
                    recipe.settings,
                    {},
                    true,
                    warning_of(kept.warnings),
                    {},
                    stop},
                   Document(input), nowhere)
        .statistic.of_color();
  });
} catch (...) {
  rethrow_as_public();
}

}  // namespace imgfilt::v1
