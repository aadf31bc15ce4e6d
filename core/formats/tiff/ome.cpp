#include "core/formats/tiff/ome.h"

#include "core/formats/tiff/text.h"

namespace imgfilt {
namespace {

using Rewrite = std::function<std::string(std::string)>;

/// Gives each element of this name, with or without a prefix, to `rewrite`. Such elements do not nest.
std::string rewrite_elements(std::string_view xml, std::string_view name, const Rewrite& rewrite) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t start = xml.find('<'); start != std::string::npos;
       start = xml.find('<', std::max(done, start + 1))) {
    const std::string_view tag =
        xml.substr(start + 1, xml.find_first_of(" \t\r\n/<>", start + 1) - start - 1);
    if (tag.substr(tag.find(':') + 1) != name) continue;
    std::size_t end = xml.find('>', start);
    if (end != std::string::npos && xml[end - 1] != '/')
      end = xml.find('>', xml.find(fmt::format("</{}", tag), end));
    if (end == std::string::npos) break;
    result.append(xml.substr(done, start - done))
        .append(rewrite(std::string(xml.substr(start, end + 1 - start))));
    done = end + 1;
  }
  return result.append(xml.substr(done));
}

/// Where the element's own attribute of this name is, from the space before it to the closing quote.
std::pair<std::size_t, std::size_t> find_attribute(std::string_view element, std::string_view name) {
  const std::string_view tag = element.substr(0, element.find('>'));
  const std::string key = fmt::format("{}=", name);
  for (std::size_t at = tag.find(key); at != std::string::npos && at + key.size() < tag.size();
       at = tag.find(key, at + 1)) {
    const std::size_t end = tag.find(tag[at + key.size()], at + key.size() + 1);
    if (at > 0 && std::isspace(static_cast<unsigned char>(tag[at - 1])) != 0 && end != std::string::npos)
      return {at - 1, end + 2 - at};
  }
  return {};
}

std::string_view attribute(std::string_view element, std::string_view name) {
  const auto [start, size] = find_attribute(element, name);
  return size == 0 ? "" : element.substr(start + name.size() + 3, size - name.size() - 4);
}

std::int64_t count_in(std::string_view element, std::string_view name) {
  return static_cast<std::int64_t>(
      std::clamp<double>(parse_real(attribute(element, name)).value_or(1), 1, INT32_MAX));
}

/// An empty value removes it. One that is absent stays so, unless it `is_needed`.
void set_attribute(std::string& element, std::string_view name, std::string_view value,
                   bool is_needed = false) {
  auto [start, size] = find_attribute(element, name);
  if (size == 0 && !is_needed) return;
  if (size == 0) start = element.find_first_of(" \t\r\n/>");
  element.replace(start, size, value.empty() ? "" : fmt::format(" {}=\"{}\"", name, value));
}

/// Those of a page. RGB is three channels in one page.
std::int64_t samples_in(const std::string& pixels) {
  std::int64_t samples = 1;
  rewrite_elements(pixels, "Channel", [&](const std::string& channel) {
    samples = count_in(channel, "SamplesPerPixel");
    return "";
  });
  return samples;
}

StackAxes axes_of(const std::string& pixels) {
  const std::string_view order = attribute(pixels, "DimensionOrder");
  StackAxes axes;
  for (const char letter : order.size() == 5 ? order.substr(2) : "ZCT") {
    const std::int64_t length = count_in(pixels, fmt::format("Size{}", letter));
    axes.insert(axes.begin(), {letter, letter == 'C' ? divide_up(length, samples_in(pixels)) : length});
  }
  return axes;
}

/// Empty if OME has no such type.
std::string ome_name_of(StoredType type) {
  if (type == kBit) return "bit";
  if (type.kind == StoredType::Kind::real) return type.bits == 32 ? "float" : type.bits == 64 ? "double" : "";
  if (type.bits == 64) return "";
  return fmt::format("{}int{}", type.kind == StoredType::Kind::whole ? "u" : "", 8 * type.bytes());
}

/// Leaves the first slice of each volume, and states where those pages are now.
void remove_slices(std::string& pixels, std::int64_t& pages_before) {
  set_attribute(pixels, "SizeZ", "1");
  set_attribute(pixels, "PhysicalSizeZ", "");
  set_attribute(pixels, "PhysicalSizeZUnit", "");
  const std::int64_t pages = count_pages(axes_of(pixels));
  bool is_first = true;
  pixels = rewrite_elements(pixels, "TiffData", [&](const std::string& old) {
    const std::string_view tag = std::string_view(old).substr(0, old.find_first_of(" \t\r\n/>"));
    return std::exchange(is_first, false)
               ? fmt::format("{} IFD=\"{}\" PlaneCount=\"{}\"/>", tag, pages_before, pages)
               : "";
  });
  pixels = rewrite_elements(
      pixels, "Plane", [](const std::string& plane) { return attribute(plane, "TheZ") == "0" ? plane : ""; });
  pages_before += pages;
}

void set_samples(std::string& pixels, int samples) {
  set_attribute(pixels, "SizeC",
                std::to_string(divide_up(count_in(pixels, "SizeC"), samples_in(pixels)) * samples));
  set_attribute(pixels, "Interleaved", samples > 1 ? "true" : "", samples > 1);
  pixels = rewrite_elements(pixels, "Channel", [&](std::string channel) {
    set_attribute(channel, "SamplesPerPixel", std::to_string(samples), true);
    return channel;
  });
}

}  // namespace

std::vector<Series> ome_series(std::string_view xml) {
  std::vector<Series> all;
  rewrite_elements(xml, "Pixels", [&](const std::string& pixels) {
    all.push_back({axes_of(pixels), true});
    return "";
  });
  return all;
}

std::string restate_ome(const std::string& xml, Header& header, const Restatement& change) {
  const Storage& storage = header.storage;
  const std::array before{change.read_size.width, change.read_size.height};
  const std::array after{header.shape.width, header.shape.height};
  const int samples = header.shape.format.channels();
  const bool is_resized = before != after || change.placement != Placement();
  const bool is_retyped = header.stored_type() != change.was_stored;
  // A page that was turned upright has swapped its sides.
  bool holds =
      storage.tiff_page[0] == 0 || (storage.tiff_page[0] == before[1] && storage.tiff_page[1] == before[0]);
  std::int64_t pages_before = 0;
  std::string restated = rewrite_elements(xml, "Pixels", [&](std::string pixels) {
    const StackAxes axes = axes_of(pixels);
    holds = holds &&
            (!change.is_lone_page || std::ranges::count(axes, 1, &StackAxis::length) == std::ssize(axes));
    // Only the first page's new size and format are known here, so the other images must be like that one.
    for (std::size_t axis = 0; is_resized && axis < 2; ++axis) {
      const std::string side = fmt::format("Size{}", "XY"[axis]);
      holds = holds && count_in(pixels, side) == before[axis];
      set_attribute(pixels, side, std::to_string(after[axis]));
      set_attribute(pixels, "Physical" + side,
                    fmt::to_string(parse_real(attribute(pixels, "Physical" + side)).value_or(1) *
                                   change.placement.scale[axis]));
    }
    if (storage.tiff_page[2] > 0 && samples != storage.tiff_page[2]) {
      holds =
          holds && samples_in(pixels) == storage.tiff_page[2] && pixels.find("Channel") != std::string::npos;
      set_samples(pixels, samples);
    }
    if (change.projected_axis) remove_slices(pixels, pages_before);
    set_attribute(pixels, "BigEndian", "false");
    if (storage.tiff_planar) set_attribute(pixels, "Interleaved", "true");
    if (is_retyped) {
      holds = holds && !ome_name_of(header.stored_type()).empty();
      set_attribute(pixels, "Type", ome_name_of(header.stored_type()));
    }
    if (change.changes_values || is_retyped) set_attribute(pixels, "SignificantBits", "");
    return pixels;
  });
  if (!holds) {
    header.losses.push_back({"its OME description no longer holds, and is left out", Severity::calibration});
    return {};
  }
  if (is_resized && xml.find("<ROI ") != std::string::npos)
    header.losses.push_back(
        {"the regions in its OME description still count the old pixels", Severity::calibration});
  const std::size_t last_name = xml.rfind(" FileName=\"");
  if (last_name != std::string::npos &&
      value_after(xml, " FileName=\"", '"') !=
          value_after(std::string_view(xml).substr(last_name), " FileName=\"", '"'))
    header.losses.push_back(
        {"its OME description names other files of its set, which must be filtered too and keep their "
         "names"});
  return restated;
}

}  // namespace imgfilt
