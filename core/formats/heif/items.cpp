#include "core/formats/heif/items.h"

#include <climits>
#include <map>
#include <set>

#include "core/base/spelling.h"
#include "core/formats/box.h"
#include "core/formats/bytes.h"
#include "core/formats/metadata/meter.h"

namespace imgfilt {
namespace {

constexpr std::size_t kVersionBytes = 4;            // the version and flags that start most boxes
constexpr std::uint64_t kMostTableBytes = 1 << 20;  // enough for far more items than the libraries accept

/// Item numbers have 16 bits in a box of version 0, and 32 bits otherwise.
std::size_t id_bytes_in(std::string_view box) { return load_big(box, 0, 1) == 0 ? 2 : 4; }

void note_properties(const InputFile& file, const std::vector<Box>& properties, HeifSurvey& survey) {
  Losses& losses = survey.losses;
  for (const Box& box : properties) {
    if (box.type == "colr") survey.metadata_bytes += box.end - box.begin;
    if (box.type == "ispe") {
      const std::string sides = box.read_start(file);
      const auto side = [&](std::size_t at) {
        return static_cast<int>(std::min<std::uint32_t>(load_big(sides, at, 4), INT_MAX));
      };
      survey.largest_image = {std::max(survey.largest_image.width, side(kVersionBytes)),
                              std::max(survey.largest_image.height, side(kVersionBytes + 4))};
    }
    if (box.type == "clli" || box.type == "mdcv")
      losses.push_back({"the brightness that it was graded for (HDR) is left out"});
    if (box.type != "auxC") continue;
    if (const std::optional<Loss> loss = loss_of_auxiliary(box.read_start(file))) losses.push_back(*loss);
  }
}

using ItemProperties = std::map<std::uint32_t, std::vector<std::uint16_t>>;

/// Adds the numbers of each item's properties, which count from 1, according to an `ipma` box.
void read_associations(const InputFile& file, const Box& box, ItemProperties& properties) {
  const std::string table = box.read_start(file, kMostTableBytes);
  std::size_t at = kVersionBytes;
  const auto next = [&](std::size_t bytes) { return load_big(table, std::exchange(at, at + bytes), bytes); };
  const bool is_wide = (load_big(table, 3, 1) & 1) != 0;
  for (std::uint32_t items = next(4); items > 0; --items) {
    std::vector<std::uint16_t>& numbers = properties[next(id_bytes_in(table))];
    check_piece_count(properties.size());
    numbers.resize(next(1));
    // The top bit marks a property as essential.
    for (std::uint16_t& number : numbers) number = is_wide ? next(2) & 0x7fff : next(1) & 0x7f;
  }
}

void note_transform(const InputFile& file, const Box& property, PrimaryItem& item) {
  const std::string fields = property.read_start(file, sizeof(CleanAperture));
  if (property.type == "imir") item.mirror = 1 + static_cast<int>(load_big(fields, 0, 1) & 1);
  // A turn after a mirroring is the opposite turn before it.
  if (property.type == "irot")
    item.turns = static_cast<int>(load_big(fields, 0, 1) * (item.mirror == 0 ? 1 : 3) % 4);
  if (property.type == "pasp") {
    const Resolution aspect{1.0 * load_big(fields, 4, 4), 1.0 * load_big(fields, 0, 4)};
    if (aspect.x != aspect.y && aspect.x * aspect.y > 0) item.aspect = aspect;
  }
  if (property.type != "clap") return;
  for (std::size_t at = 0; std::uint32_t & number : item.aperture.emplace())
    number = load_big(fields, std::exchange(at, at + 4), 4);
}

struct ItemPlace {
  std::size_t rank = 0;  // among the items that `iloc` lists
  bool is_in_idat = false;
  std::uint64_t offset = 0;  // of the first extent
  std::uint64_t size = 0;
};

/// The place of each item according to the `iloc` box. Extents may overlap, so a size may exceed the file's.
std::map<std::uint32_t, ItemPlace> places_of_items(const InputFile& file, const Box& locations) {
  const std::string table = locations.read_start(file, kMostTableBytes);
  std::size_t at = kVersionBytes;
  const auto next = [&](std::size_t bytes) {
    return load_number(table, std::exchange(at, at + bytes), bytes, true);
  };
  const std::uint32_t version = load_big(table, 0, 1);
  const std::size_t id_bytes = version < 2 ? 2 : 4;
  // Each hexadecimal digit is a width in bytes: of an offset, a length, a base offset and an index.
  const std::uint64_t widths = next(2);
  const auto width = [&](int digit) { return std::min<std::size_t>(widths >> (12 - 4 * digit) & 15, 8); };
  std::map<std::uint32_t, ItemPlace> places;
  for (std::uint64_t items = next(id_bytes); items > 0; --items) {
    ItemPlace& place = places[static_cast<std::uint32_t>(next(id_bytes))];
    place.rank = places.size();
    place.is_in_idat = version > 0 && (next(2) & 15) == 1;
    at += 2;
    const std::uint64_t base = next(width(2));
    for (std::uint64_t parts = next(2); parts > 0 && width(1) > 0; --parts) {
      at += version > 0 ? width(3) : 0;
      const std::uint64_t offset = base + next(width(0));
      if (place.size == 0) place.offset = std::min(offset, file.size());
      place.size += std::min(next(width(1)), file.size());
    }
  }
  return places;
}

/// How the items of a `meta` box belong together.
struct ItemLinks {
  std::uint32_t primary = 0;
  std::map<std::uint32_t, ItemPlace> places;
  std::uint64_t idat_offset = 0;
  std::map<std::uint32_t, std::vector<std::uint32_t>> tiles;  // of each derived image, in their order
  std::map<std::uint32_t, std::uint32_t> masters;             // of each auxiliary image
  std::vector<Box> properties;
  ItemProperties associations;

  void for_each_property(std::uint32_t item, const std::function<void(const Box&)>& visit) {
    for (const std::size_t number : associations[item]) {
      if (number >= 1 && number <= properties.size()) visit(properties[number - 1]);
    }
  }
};

void note_primary(const InputFile& file, ItemLinks& links, HeifSurvey& survey) {
  PrimaryItem& item = survey.primary;
  const std::vector<std::uint32_t>& tiles = links.tiles[links.primary];
  item.is_grid = !tiles.empty();
  for (const auto& [derived, parts] : links.tiles) {
    const auto master = links.masters.find(derived);
    const bool is_read =
        derived == links.primary || (master != links.masters.end() && master->second == links.primary);
    if (is_read &&
        !std::ranges::is_sorted(parts, {}, [&](std::uint32_t id) { return links.places[id].rank; }))
      item.has_shuffled_tiles = true;
  }
  const std::set<std::uint32_t> own_tiles(tiles.begin(), tiles.end());
  for (const auto& [auxiliary, master] : links.masters) {
    if (!own_tiles.contains(master)) continue;
    links.for_each_property(auxiliary, [&](const Box& box) {
      if (box.type == "auxC" && !loss_of_auxiliary(box.read_start(file, 256)))
        survey.has_alpha_per_tile = true;
    });
  }
  links.for_each_property(links.primary, [&](const Box& box) { note_transform(file, box, item); });
  const std::uint32_t coded = item.is_grid ? tiles[0] : links.primary;
  const ItemPlace& place = links.places[coded];
  const std::uint64_t offset =
      std::min(place.offset + (place.is_in_idat ? links.idat_offset : 0), file.size());
  links.for_each_property(coded, [&](const Box& box) {
    if (box.type == "hvcC") item.hevc = read_hevc_color(box.read_start(file));
    if (box.type == "av1C") item.is_lossless_av1 = is_lossless_av1(file.read_up_to(offset, 1024));
  });
}

void note_items(const InputFile& file, const Box& meta, HeifSurvey& survey) {
  ItemLinks links;
  std::map<std::uint32_t, std::string> items;  // each item's type, followed by its name and other fields
  std::set<std::uint32_t> accounted;           // the primary image, tiles, thumbnails and auxiliary images
  for (const Box& box : list_boxes(file, meta.begin + kVersionBytes, meta.end)) {
    const std::string start = box.read_start(file, 8);
    if (box.type == "pitm") {
      links.primary = load_big(start, kVersionBytes, id_bytes_in(start));
      accounted.insert(links.primary);
    } else if (box.type == "idat") {
      links.idat_offset = box.begin;
    } else if (box.type == "iloc") {
      links.places = places_of_items(file, box);
    } else if (box.type == "iinf") {
      for (const Box& entry : list_boxes(file, box.begin + kVersionBytes + id_bytes_in(start), box.end)) {
        const std::string fields = entry.read_start(file);
        const std::size_t id_bytes = load_big(fields, 0, 1) < 3 ? 2 : 4;
        items[load_big(fields, kVersionBytes, id_bytes)] =
            fields.substr(std::min(kVersionBytes + id_bytes + 2, fields.size()));
      }
    } else if (box.type == "iref") {
      const std::size_t size = id_bytes_in(start);
      std::size_t tile_count = 0;
      for (const Box& link : list_boxes(file, box.begin + kVersionBytes, box.end)) {
        const std::string ids = link.read_start(file);
        if (link.type == "thmb" || link.type == "auxl") accounted.insert(load_big(ids, 0, size));
        for (std::size_t at = size + 2; at + size <= ids.size(); at += size) {
          const std::uint32_t from = load_big(ids, 0, size);
          const std::uint32_t to = load_big(ids, at, size);
          if (link.type == "auxl") links.masters[from] = to;
          if (link.type != "dimg") continue;
          check_piece_count(++tile_count);
          accounted.insert(links.tiles[from].emplace_back(to));
        }
      }
    } else if (box.type == "iprp") {
      for (const Box& part : list_boxes(file, box.begin, box.end)) {
        if (part.type == "ipco") links.properties = list_boxes(file, part.begin, part.end);
        if (part.type == "ipma") read_associations(file, part, links.associations);
      }
    }
  }
  note_properties(file, links.properties, survey);
  note_primary(file, links, survey);
  for (const auto& [id, fields] : items) {
    const std::string type = fields.substr(0, 4);
    if (!accounted.contains(id) && !is_among(type, {"av01", "hvc1"}))
      survey.metadata_bytes += links.places[id].size;
    if (accounted.contains(id) || type == "Exif" || fields.find("application/rdf+xml") != std::string::npos)
      continue;
    survey.losses.push_back(type == "tmap" ? Loss{"its gain map is left out", Severity::data}
                            : is_among(type, {"mime", "uri "})
                                ? Loss{"its maker's own metadata is left out"}
                                : Loss{"its further images are left out", Severity::data});
  }
}

}  // namespace

HeifSurvey survey_items(const InputFile& file, bool reads_sequence) {
  HeifSurvey survey;
  Losses& losses = survey.losses;
  const std::vector<Box> boxes = list_boxes(file, 0, file.size());
  const std::uint64_t end = boxes.empty() ? 0 : boxes.back().end;
  if (const std::string next = file.read_up_to(end, 8);
      boxes.empty() || (next.size() == 8 && is_among(next.substr(4), {"meta", "mdat", "moov"})))
    throw_truncated();
  for (const Box& box : boxes) {
    if (box.type == "meta") {
      note_items(file, box, survey);
    } else if (box.type == "mpvd" || (box.type == "moov" && !reads_sequence)) {
      losses.push_back({"its video is left out", Severity::data});
    } else if (!is_among(box.type, {"ftyp", "mdat", "moov", "free", "skip"})) {
      losses.push_back({fmt::format("its {} box is left out", box.type), Severity::data});
    }
  }
  if (reads_sequence) survey.tracks = survey_tracks(file);
  losses.insert(losses.end(), survey.tracks.losses.begin(), survey.tracks.losses.end());
  note_trailer(file, end, losses);
  drop_repeated_losses(losses);
  return survey;
}

}  // namespace imgfilt
