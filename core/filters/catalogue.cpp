#include "core/filters/catalogue.h"

#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/filters/catalogue/rows.h"

namespace imgfilt {
namespace {

std::vector<CatalogueEntry> make_catalogue() {
  using namespace catalogue;
  const std::pair<std::string_view, FilterGroup (*)()> groups[] = {
      {"Blur and sharpen", blurs_and_sharpeners},
      {"Remove noise", denoisers},
      {"Edges and texture", edge_finders},
      {"Backgrounds and shapes", shapes_and_backgrounds},
      {"Tone and colour", tones_and_colors},
      {"Black and white", thresholds},
      {"Size", sizes},
      {"Turn and overlay", turns_and_overlay},
      {"Type", types},
      {"Objects", objects},
      {"Stacks and maps", stacks_and_maps}};
  FilterGroup all;
  for (const auto& [purpose, make_group] : groups) {
    for (CatalogueEntry& entry : make_group()) all.emplace_back(std::move(entry)).purpose = purpose;
  }
  return all;
}

}  // namespace

std::string CatalogueEntry::description() const {
  return definition.empty() ? fmt::format("{}.", summary) : fmt::format("{}. {}.", summary, definition);
}

std::string CatalogueEntry::synopsis() const {
  std::string text(name);
  for (const Parameter& parameter : parameters) {
    const std::string usual = parameter.usual();
    const bool has_key = parameter.kind != Parameter::Kind::word || parameter.form() == "PLACE";
    text += parameter.is_required ? fmt::format(":{}", parameter.form())
                                  : fmt::format("[:{}{}{}]", has_key ? parameter.name : "",
                                                has_key ? "=" : "", usual.empty() ? parameter.form() : usual);
  }
  return text;
}

const std::vector<CatalogueEntry>& filter_catalogue() {
  static const std::vector<CatalogueEntry> catalogue = make_catalogue();
  return catalogue;
}

const CatalogueEntry* filter_named(std::string_view name) {
  const auto entry = std::ranges::find(filter_catalogue(), name, &CatalogueEntry::name);
  return entry == filter_catalogue().end() ? nullptr : &*entry;
}

const CatalogueEntry& find_filter(std::string_view name) {
  if (const CatalogueEntry* entry = filter_named(name)) return *entry;
  const std::span<const CatalogueEntry> all = filter_catalogue();
  if (name.find(',') != std::string_view::npos)
    throw UsageError(quote(name) + " is not one filter", Hint::separate_filters);
  throw UsageError(fmt::format("there is no filter {}{}", quote(name), did_you_mean(name, names_in(all))),
                   Hint::list_filters);
}

}  // namespace imgfilt
