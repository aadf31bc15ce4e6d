// Which page of an OME-TIFF is which plane: reading that, and stating it for new pages.

#include <cmath>
#include <map>

#include "core/base/spelling.h"
#include "core/formats/depth.h"
#include "core/formats/tiff/ome.h"
#include "core/formats/tiff/ome_xml.h"
#include "core/meaning/voxel.h"

namespace imgfilt {
namespace {

Meaning meaning_of_pixels(pugi::xml_node pixels) {
  Meaning meaning{.kind = Meaning::Kind::measurement};
  if (const int bits = pixels.attribute("SignificantBits").as_int(); bits > 0 && bits < 32)
    meaning.white = std::exp2(bits) - 1;
  Sampling& sampling = meaning.sampling;
  const auto stated = [&](char axis, std::string_view suffix) {
    return pixels.attribute(fmt::format("PhysicalSize{}{}", axis, suffix).c_str());
  };
  const std::string unit = unit_symbol(stated('X', "Unit").as_string("um"));
  if (stated('X', "") && !is_among(unit, {"pixel", "reference frame"})) sampling.unit = unit;
  std::ranges::transform(std::string_view("XYZ"), sampling.sides.begin(), [&](char axis) {
    return length_in(unit, stated(axis, "").as_double(), stated(axis, "Unit").as_string("um"));
  });
  sampling.time_step = pixels.attribute("TimeIncrement").as_double();
  sampling.time_unit = unit_symbol(pixels.attribute("TimeIncrementUnit").as_string("s"));
  for (const pugi::xml_node channel : find_elements(pixels, "Channel")) {
    // A colour is red, green, blue and alpha in one signed number.
    if (const pugi::xml_attribute color = channel.attribute("Color"))
      sampling.channel_colors[sampling.channel_names.size()] =
          static_cast<std::uint32_t>(color.as_llong()) >> 8;
    sampling.channel_names.emplace_back(channel.attribute("Name").value());
  }
  return meaning;
}

std::vector<pugi::xml_node> own_pixels(pugi::xml_node root, const FileSet& files) {
  std::vector<pugi::xml_node> all = find_elements(root, "Pixels");
  std::erase_if(all, [&](pugi::xml_node pixels) { return files.is_all_elsewhere(pixels); });
  return all;
}

/// The numbers of the file's pages, by their indices in the whole image. It is empty if TiffData makes no
/// sense.
std::map<std::int64_t, std::size_t> pages_of_image(pugi::xml_node pixels, const FileSet& files,
                                                   std::size_t first, std::size_t pages) {
  const StackAxes axes = axes_of(pixels);
  double all = 1;
  for (const StackAxis& axis : axes) all *= static_cast<double>(axis.length);
  if (all > INT32_MAX) return {};
  const std::int64_t planes = count_pages(axes);
  std::map<std::int64_t, std::size_t> numbers;
  const auto add = [&](std::int64_t index, std::size_t number, std::int64_t count) {
    for (; count > 0 && index < planes && number < pages; --count) {
      if (!numbers.emplace(index++, number++).second || numbers.size() > pages) return false;
    }
    return true;
  };
  const std::vector<pugi::xml_node> blocks = find_elements(pixels, "TiffData");
  if (blocks.empty()) add(0, first, planes);
  for (const pugi::xml_node data : blocks) {
    if (files.is_elsewhere(data)) continue;
    std::int64_t index = 0;
    for (const auto [letter, length] : axes) {
      const std::int64_t place = data.attribute(fmt::format("First{}", letter).c_str()).as_llong();
      if (place < 0 || place >= length) return {};
      index = index * length + place;
    }
    // The schema's default count is all pages, or one if a page is named.
    const pugi::xml_attribute page = data.attribute("IFD");
    const std::int64_t count =
        data.attribute("PlaneCount").as_llong(data.attribute("NumPlanes").as_llong(page ? 1 : planes));
    if (!add(index, page.as_ullong(), count)) return {};
  }
  return numbers;
}

/// The part of an image that lies in this file. It is empty unless that is a whole block along the image's
/// axes.
std::optional<Series> series_of_image(pugi::xml_node pixels, const FileSet& files, std::size_t first,
                                      std::size_t pages) {
  const std::map<std::int64_t, std::size_t> numbers = pages_of_image(pixels, files, first, pages);
  if (numbers.empty()) return std::nullopt;
  const StackAxes whole = axes_of(pixels);
  Series series{
      .axes = whole, .allows_any_order = true, .first = first, .described = meaning_of_pixels(pixels)};
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    const auto stride = static_cast<std::int64_t>(stride_of(whole, axis));
    std::set<std::int64_t> places;
    for (const auto& [index, number] : numbers) places.insert(index / stride % whole[axis].length);
    series.axes[axis].length = std::ssize(places);
    if (series.axes[axis].length < whole[axis].length) series.broken_axes += whole[axis].letter;
  }
  if (series.size() != numbers.size()) return std::nullopt;
  series.numbers.reserve(numbers.size());
  for (const auto& [index, number] : numbers) series.numbers.push_back(number);
  return series;
}

/// The axes as OME's three, the slowest first. One of no stated meaning becomes the first of Z, T and C that
/// is free.
StackAxes as_ome_axes(const StackAxes& stated) {
  StackAxes axes = long_axes(stated);
  std::string free = "ZTC";
  std::vector<StackAxis*> unnamed;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (std::erase(free, axis->letter) == 0) unnamed.push_back(&*axis);
  }
  if (unnamed.size() > free.size())
    throw RunError("its pages lie along {} axes, and OME-TIFF holds three", axes.size());
  for (StackAxis* axis : unnamed) axis->letter = free[0], free.erase(0, 1);
  for (const char letter : free) axes.insert(axes.begin(), {letter, 1});
  return axes;
}

/// Adds an element with the parent's namespace prefix, after `last` or else first of all.
pugi::xml_node add_element(pugi::xml_node parent, std::string_view name, pugi::xml_node last = {}) {
  const std::string_view outer = parent.name();
  const std::string full =
      fmt::format("{}{}", outer.substr(0, outer.size() - local_name(outer).size()), name);
  return last ? parent.insert_child_after(full.c_str(), last) : parent.prepend_child(full.c_str());
}

void put_attribute(pugi::xml_node element, const std::string& name, const auto& value) {
  set_attribute(element, name, fmt::to_string(value), true);
}

/// States the axes, and one block of pages from `first` on. Channels are added if the element has none.
void lay_out_pixels(pugi::xml_node pixels, const StackAxes& axes, std::int64_t samples, std::int64_t first) {
  std::ranges::for_each(find_elements(pixels, "TiffData"), remove_node);
  put_attribute(pixels, "DimensionOrder",
                fmt::format("XY{}{}{}", axes[2].letter, axes[1].letter, axes[0].letter));
  for (const auto [letter, length] : axes)
    put_attribute(pixels, fmt::format("Size{}", letter), length * (letter == 'C' ? samples : 1));
  const std::vector<pugi::xml_node> channels = find_elements(pixels, "Channel");
  pugi::xml_node last = channels.empty() ? pugi::xml_node() : channels.back();
  for (std::int64_t channel = 0; channels.empty() && channel < count_in(pixels, "SizeC") / samples;
       ++channel) {
    last = add_element(pixels, "Channel", last);
    put_attribute(last, "ID",
                  fmt::format("Channel:{}:{}", local_name(pixels.attribute("ID").value()), channel));
    put_attribute(last, "SamplesPerPixel", samples);
  }
  const pugi::xml_node data = add_element(pixels, "TiffData", last);
  put_attribute(data, "IFD", first);
  put_attribute(data, "PlaneCount", count_pages(axes));
}

/// States the sizes of a voxel, the time between frames and the names of the channels.
void state_sampling(pugi::xml_node pixels, const Sampling& sampling, const std::optional<Voxel>& pixel) {
  const auto put = [&](const std::string& name, double step, std::string_view unit, std::string_view usual) {
    // OME lists the units that it allows, and the symbols that are known here are among them.
    if (!(step > 0) || std::isinf(step) || unit_name(unit) == unit) return;
    put_attribute(pixels, name, step);
    if (unit != usual) put_attribute(pixels, name + "Unit", unit == "A" ? "Å" : unit == "us" ? "µs" : unit);
  };
  if (pixel)
    put("PhysicalSizeX", pixel->sides[0], sampling.unit, "um"),
        put("PhysicalSizeY", pixel->sides[1], sampling.unit, "um");
  if (count_in(pixels, "SizeZ") > 1) put("PhysicalSizeZ", sampling.sides[2], sampling.unit, "um");
  put("TimeIncrement", sampling.time_step, sampling.time_unit, "");
  const std::vector<pugi::xml_node> channels = find_elements(pixels, "Channel");
  for (std::size_t place = 0; channels.size() == sampling.channel_names.size() && place < channels.size();
       ++place) {
    std::string name = sampling.channel_names[place];
    std::erase_if(name, [](unsigned char letter) { return letter < ' '; });  // XML cannot hold these
    if (!name.empty()) put_attribute(channels[place], "Name", name);
    if (const auto color = sampling.channel_colors.find(place); color != sampling.channel_colors.end())
      put_attribute(channels[place], "Color",
                    std::to_string(static_cast<std::int32_t>(color->second << 8 | 0xFF)));
  }
}

}  // namespace

Meaning ome_meaning(std::string_view xml) {
  const Xml document(xml);
  const std::vector<pugi::xml_node> all = own_pixels(ome_root(document), FileSet(ome_root(document)));
  return meaning_of_pixels(all.empty() ? pugi::xml_node() : all[0]);
}

std::vector<Series> ome_series(std::string_view xml, std::size_t pages) {
  const Xml document(xml);
  const FileSet files(ome_root(document));
  const std::vector<pugi::xml_node> images = own_pixels(ome_root(document), files);
  std::vector<Series> all;
  std::set<std::size_t> used;
  for (const pugi::xml_node pixels : images) {
    const std::size_t before = used.size();
    std::optional<Series> series = series_of_image(pixels, files, before, pages);
    if (series) used.insert(series->numbers.begin(), series->numbers.end());
    if (!series || used.size() != before + series->size()) break;
    all.push_back(std::move(*series));
  }
  if (all.size() == images.size() && used.size() == pages) return all;
  // The description does not fit the pages. They can pass for slices only if it knows of nothing else.
  const bool is_simple =
      images.size() == 1 &&
      std::ranges::all_of(long_axes(axes_of(images[0])), [](StackAxis axis) { return axis.letter == 'Z'; });
  return {{.axes = {{'I', static_cast<std::int64_t>(pages)}},
           .broken_axes = is_simple ? "" : "IC",
           .described = meaning_of_pixels(images.empty() ? pugi::xml_node() : images[0])}};
}

std::string with_ome_axes(std::string_view xml, const std::vector<StackAxes>& images, bool is_remixed,
                          Losses& losses) {
  const Xml document(xml);
  const pugi::xml_node root = ome_root(document);
  const FileSet files(root);
  const std::vector<pugi::xml_node> own = own_pixels(root, files);
  if (own.size() != images.size()) {
    losses.push_back({"its OME description no longer holds, and is left out", Severity::calibration});
    return {};
  }
  std::int64_t first = 0;
  for (std::size_t image = 0; image < own.size(); ++image) {
    const pugi::xml_node pixels = own[image];
    const StackAxes before = axes_of(pixels);
    const StackAxes after = as_ome_axes(images[image]);
    const auto changes = [&](char letter) {
      return std::ranges::find(before, letter, &StackAxis::letter)->length !=
             std::ranges::find(after, letter, &StackAxis::letter)->length;
    };
    const std::int64_t samples = samples_in(pixels);
    const bool has_new_channels = is_remixed || changes('C');
    for (const pugi::xml_node channel :
         has_new_channels ? find_elements(pixels, "Channel") : std::vector<pugi::xml_node>()) {
      if (channel.attribute("Name") || channel.attribute("Color") || channel.attribute("EmissionWavelength"))
        losses.push_back(
            {"the names and settings of its channels do not describe the new ones, and are left out"});
      remove_node(channel);
    }
    const bool is_flattened = changes('Z') && !find_axis(after, 'Z');
    for (const pugi::xml_node plane : find_elements(pixels, "Plane")) {
      if (has_new_channels || changes('T') || (changes('Z') && !is_flattened)) {
        losses.push_back(
            {"the times and positions of its planes do not describe the new ones, and are left out"});
        remove_node(plane);
      } else if (is_flattened && plane.attribute("TheZ").as_int() != 0) {
        remove_node(plane);
      }
    }
    lay_out_pixels(pixels, after, samples, first);
    first += count_pages(after);
  }
  // The result no longer fits the rest of its set, so it stands alone.
  files.detach();
  return document.text();
}

void OmeMaker::add(const Header& page, std::int64_t count) {
  if (ome_name_of(page.stored_type()).empty())
    throw RunError(fmt::format("OME-TIFF holds no {} samples", name_of(page.stored_type())),
                   Hint::choose_wider_type);
  if (runs_.empty()) former_ = description_in(page.metadata), meaning_ = page.meaning;
  if (runs_.empty() || runs_.back().pages == count_pages(runs_.back().axes) ||
      runs_.back().shape != page.shape || runs_.back().type != page.stored_type())
    runs_.push_back({page.meaning.axes, page.shape, page.stored_type(), 0, depth_of(page)});
  runs_.back().pages += count;
}

std::string OmeMaker::text() const {
  const Xml document(
      R"(<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"/>)");
  pugi::xml_node image;
  for (std::int64_t first = 0, number = 0; const Run& run : runs_) {
    image = add_element(ome_root(document), "Image", image);
    put_attribute(image, "ID", fmt::format("Image:{}", number));
    const pugi::xml_node pixels = add_element(image, "Pixels");
    put_attribute(pixels, "ID", fmt::format("Pixels:{}", number++));
    put_attribute(pixels, "Type", ome_name_of(run.type));
    put_attribute(pixels, "SizeX", run.shape.width);
    put_attribute(pixels, "SizeY", run.shape.height);
    const int samples = run.shape.format.channels();
    if (samples > 1) put_attribute(pixels, "Interleaved", "true");
    if (run.depth > 0) put_attribute(pixels, "SignificantBits", run.depth);
    lay_out_pixels(pixels,
                   as_ome_axes(run.pages == count_pages(run.axes) ? run.axes : StackAxes{{'I', run.pages}}),
                   samples, first);
    state_sampling(pixels, meaning_.sampling, voxel_of(meaning_, false));
    if (first == 0 && !is_imagej(former_) && !former_.empty() && !states_only_axes(former_)) {
      // XML cannot hold control characters, and other bytes may be no UTF-8.
      std::string words = former_;
      std::ranges::replace_if(
          words, [](unsigned char letter) { return letter > '~' || (letter < ' ' && letter != '\n'); }, '?');
      add_element(image, "Description").text().set(words.c_str());
    }
    first += run.pages;
  }
  return document.text();
}

}  // namespace imgfilt
