#include "backends/imgfilt/parsed.h"

#include "backends/imgfilt/errors.h"
#include "core/jobs/recipe_parser.h"

namespace imgfilt::v1 {
namespace {

/// Calls `parse` unless the option is left out, and adds the option's name to its errors.
template <class Parse>
void parse_option(std::string_view name, const std::string& text, const Parse& parse) {
  try {
    if (!text.empty()) parse();
  } catch (const imgfilt::UsageError& error) {
    throw imgfilt::UsageError("{}: {}", name, error.what());
  }
}

template <class Enum>
std::optional<Enum> choice_of(std::string_view name, const std::string& text,
                              std::span<const std::string_view> names) {
  std::optional<Enum> choice;
  parse_option(name, text, [&] { choice = static_cast<Enum>(parse_choice(text, names)); });
  return choice;
}

std::optional<int> number_of(std::string_view name, std::optional<int> value, int greatest) {
  if (value && (*value < 1 || *value > greatest))
    throw imgfilt::UsageError("{}: {} is not a whole number from 1 to the limit of {}", name, *value,
                              greatest);
  return value;
}

FileSettings file_settings(const Options& options) {
  FileSettings settings{.page = number_of("page", options.page, INT_MAX), .keeps_indices = options.indexed};
  parse_option("axes", options.axes, [&] { settings.arrangement.axes = checked_axes(options.axes); });
  parse_option("nodata", options.nodata, [&] { settings.nodata = parse_nodata(options.nodata); });
  parse_option("type", options.type, [&] { settings.type = parse_stored_type(options.type); });
  settings.encoding = {number_of("quality", options.quality, 100),
                       choice_of<Compression>("compression", options.compression, kCompressionNames),
                       options.lossless};
  if (options.lossless && options.quality)
    throw imgfilt::UsageError("give either quality or lossless, not both");
  return settings;
}

std::atomic<std::uint64_t> last_recipe_id = 0;

}  // namespace

Recipe::Parsed::Parsed(const std::vector<Step>& steps, const Options& options)
    : id(++last_recipe_id), settings(file_settings(options)), has_alpha(options.has_alpha) {
  chain.settings = {
      .border = choice_of<Border>("border", options.border, kBorderNames),
      .range = choice_of<RangeMode>("range", options.range, kRangeNames).value_or(RangeMode::clip),
      .alpha = choice_of<AlphaMode>("alpha", options.alpha, kAlphaNames).value_or(AlphaMode::automatic),
      .flip = options.flip,
      .arithmetic = arithmetic_for(settings.type, !options.range.empty())};
  const std::size_t backend = choice_of<std::size_t>("backend", options.backend, kBackendChoices).value_or(0);
  engine_choice = {
      std::string(backend > 0 ? kBackendChoices[backend] : ""),
      options.threads == 0 ? 0 : number_of("threads", options.threads, limits::kThreads).value_or(0),
      options.memory};
  parse_option("format", options.format, [&] { format = parse_format(options.format); });
  if (steps.size() > limits::kChainFilters)
    throw imgfilt::UsageError("the chain has {} filters; the limit is {}", steps.size(),
                              limits::kChainFilters);

  parse_option("background", options.background,
               [&] { chain.settings.background = parse_background(options.background); });

  // A second image is looked at while the recipe is parsed, which takes threads.
  const auto with_threads = [&](const auto& work) {
    EngineLease lease(engine_choice);
    return (*lease).engine.pool.run(work);
  };
  const auto add_image = [&](const std::string& name, const std::string& source) {
    const auto open = [&] {
      const auto array = options.images.find(source);
      if (array == options.images.end())
        return reads_image_files = true, Document(InputFile(source), std::nullopt);
      MemoryArray& own = images.emplace_back(array_of(array->second));
      // A mask or a watermark has no use for a band, so the last of its 2 or 4 channels is alpha.
      own.has_alpha = name.empty() && own.description.lists_channels &&
                      color_with_channels(static_cast<int>(own.description.shape.back())).has_alpha;
      return Document(own);
    };
    NamedImage image =
        add_side_image(name, with_threads([&] { return std::make_shared<SideFile>(source, open, settings); }),
                       chain, options.memory);
    image.survey = [with_threads, survey = image.survey] { return with_threads(survey); };
    return image;
  };
  std::vector<NamedImage> named;
  const bool has_expression = std::ranges::count(steps, Step::Kind::expression, &Step::kind) > 0;
  for (const auto& image : options.images) {
    check_image_name(image.first);
    if (has_expression) named.push_back(add_image(image.first, image.first));
  }
  const ReadFile read_file = [&](const std::string& name, std::size_t limit) {
    if (!files.contains(name))
      files.emplace(name, options.files.contains(name) ? options.files.at(name) : read_text(name, limit + 1));
    return files[name];
  };
  const FileReaders readers{kernel_reader(read_file), std::bind_front(add_image, "")};
  for (const auto& [text, kind] : steps) {
    chain.filters.push_back(kind == Step::Kind::filter ? parse_filter(text, readers)
                            : kind == Step::Kind::kernel
                                ? parse_kernel_filter(text, readers)
                                : parse_expression_filter(text, read_file, named, "expression"));
  }
  if (steps.empty()) chain.filters.push_back(parse_filter("copy"));
}

int Recipe::Parsed::channels_of(const NpyDescription& array) const {
  const std::string& axes = settings.arrangement.axes;
  const bool lists_channels =
      axes.empty() ? array.lists_channels : !axes.ends_with('X') && array.shape.size() > 2;
  return lists_channels ? static_cast<int>(std::min<std::uint64_t>(array.shape.back(), INT_MAX)) : 0;
}

MemoryArray Recipe::Parsed::input_of(const ConstView& image, bool expects_alpha) const {
  MemoryArray array = array_of(image);
  expects_alpha =
      expects_alpha || chain.effect().has(kFlattensAlpha) || chain.settings.alpha != AlphaMode::automatic ||
      std::ranges::any_of(chain.filters, [](const Filter& filter) { return filter.own_alpha.has_value(); });
  array.has_alpha =
      has_alpha.value_or(expects_alpha && color_with_channels(channels_of(array.description)).has_alpha);
  return array;
}

imgfilt::Recipe Recipe::Parsed::chain_at(const std::vector<std::ptrdiff_t>& origin,
                                         const MemoryArray& input) const {
  imgfilt::Recipe own = chain;
  if (origin.empty()) return own;
  const NpyDescription& array = input.description;
  if (origin.size() != array.shape.size())
    throw RunError("{}, but its origin has {} indices", array.describe_shape(), origin.size());
  const auto x = origin.end() - (channels_of(array) > 0 ? 2 : 1);
  own.settings.origin = {x[0], x[-1]};
  return own;
}

Outline Recipe::Parsed::outline(Engine& engine, const imgfilt::Recipe& own, MemoryArray input) const {
  const Document document(std::move(input));
  MemoryLease memory(engine.budget);
  return FileJob(engine.context(memory), own, settings, document, {}).outline();
}

Recipe::Recipe(const std::vector<Step>& steps, const Options& options) try
    : parsed_(std::make_shared<const Parsed>(steps, options)) {
} catch (...) {
  rethrow_as_public();
}

bool Recipe::reads_image_files() const { return parsed_->reads_image_files; }

const std::map<std::string, std::string>& Recipe::files() const { return parsed_->files; }

}  // namespace imgfilt::v1
