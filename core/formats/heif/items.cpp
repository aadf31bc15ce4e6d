#include "core/formats/heif/items.h"

#include <climits>
#include <map>
#include <set>

#include "core/base/spelling.h"
#include "core/formats/box.h"
#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

constexpr std::size_t kVersionBytes = 4;  // the version and flags that start most boxes

/// Item numbers have 16 bits in a box of version 0, and 32 bits otherwise.
std::size_t id_bytes_in(std::string_view box) { return load_big(box, 0, 1) == 0 ? 2 : 4; }

void note_properties(const InputFile& file, const Box& container, HeifSurvey& survey) {
  Losses& losses = survey.losses;
  for (const Box& box : list_boxes(file, container.begin, container.end)) {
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
    const std::string kind = box.read_start(file);
    const auto says = [&](std::string_view word) { return kind.find(word) != std::string::npos; };
    if (says(":alpha") || says(":auxid:1")) continue;
    const char* name = says("depth") || says(":auxid:2") ? "depth map"
                       : says("gainmap")                 ? "gain map"
                       : says("matte")                   ? "portrait matte"
                                                         : "auxiliary image";
    losses.push_back({fmt::format("its {} is left out", name), Severity::data});
  }
}

/// The size of each item according to the `iloc` box. Extents may overlap, so a size may exceed the file's.
std::map<std::uint32_t, std::uint64_t> sizes_of_items(const InputFile& file, const Box& locations) {
  constexpr std::uint64_t kMostBytes = 1 << 20;  // enough for far more items than the libraries accept
  const std::string table = locations.read_start(file, kMostBytes);
  std::size_t at = kVersionBytes;
  const auto next = [&](std::size_t bytes) {
    return load_number(table, std::exchange(at, at + bytes), bytes, true);
  };
  const std::uint32_t version = load_big(table, 0, 1);
  const std::size_t id_bytes = version < 2 ? 2 : 4;
  // Each hexadecimal digit is a width in bytes: of an offset, a length, a base offset and an index.
  const std::uint64_t widths = next(2);
  const std::size_t before_length = (widths >> 12) + (version > 0 ? widths & 15 : 0);
  const std::size_t length_bytes = std::min<std::size_t>(widths >> 8 & 15, 8);
  std::map<std::uint32_t, std::uint64_t> sizes;
  for (std::uint64_t items = next(id_bytes); items > 0; --items) {
    std::uint64_t& size = sizes[static_cast<std::uint32_t>(next(id_bytes))];
    at += (version > 0 ? 4 : 2) + (widths >> 4 & 15);
    for (std::uint64_t parts = next(2); parts > 0 && length_bytes > 0; --parts) {
      at += before_length;
      size += std::min(next(length_bytes), file.size());
    }
  }
  return sizes;
}

void note_items(const InputFile& file, const Box& meta, HeifSurvey& survey) {
  std::map<std::uint32_t, std::uint64_t> sizes;
  std::map<std::uint32_t, std::string> items;  // each item's type, followed by its name and other fields
  std::set<std::uint32_t> accounted;           // the primary image, tiles, thumbnails and auxiliary images
  for (const Box& box : list_boxes(file, meta.begin + kVersionBytes, meta.end)) {
    const std::string start = box.read_start(file, 8);
    if (box.type == "pitm") {
      accounted.insert(load_big(start, kVersionBytes, id_bytes_in(start)));
    } else if (box.type == "iloc") {
      sizes = sizes_of_items(file, box);
    } else if (box.type == "iinf") {
      for (const Box& entry : list_boxes(file, box.begin + kVersionBytes + id_bytes_in(start), box.end)) {
        const std::string fields = entry.read_start(file);
        const std::size_t id_bytes = load_big(fields, 0, 1) < 3 ? 2 : 4;
        items[load_big(fields, kVersionBytes, id_bytes)] =
            fields.substr(std::min(kVersionBytes + id_bytes + 2, fields.size()));
      }
    } else if (box.type == "iref") {
      const std::size_t size = id_bytes_in(start);
      for (const Box& link : list_boxes(file, box.begin + kVersionBytes, box.end)) {
        const std::string ids = link.read_start(file);
        if (link.type == "thmb" || link.type == "auxl") accounted.insert(load_big(ids, 0, size));
        for (std::size_t at = size + 2; link.type == "dimg" && at + size <= ids.size(); at += size)
          accounted.insert(load_big(ids, at, size));
      }
    } else if (box.type == "iprp") {
      for (const Box& part : list_boxes(file, box.begin, box.end)) {
        if (part.type == "ipco") note_properties(file, part, survey);
      }
    }
  }
  for (const auto& [id, fields] : items) {
    const std::string type = fields.substr(0, 4);
    if (!accounted.contains(id) && !is_among(type, {"av01", "hvc1"})) survey.metadata_bytes += sizes[id];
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
  note_trailer(file, end, losses);
  drop_repeated_losses(losses);
  return survey;
}

std::uint64_t count_track_frames(const InputFile& file) {
  Box box{"", 0, file.size()};
  for (const std::string_view type : {"moov", "trak", "mdia", "minf", "stbl", "stsz"}) {
    const std::vector<Box> inner = list_boxes(file, box.begin, box.end);
    const auto found = std::ranges::find(inner, type, &Box::type);
    if (found == inner.end()) return 0;
    box = *found;
  }
  return load_big(file.read(box.begin, 12), 8, 4);
}

}  // namespace imgfilt
