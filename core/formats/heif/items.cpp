#include "core/formats/heif/items.h"

#include <map>
#include <set>

#include "core/formats/box.h"
#include "core/formats/bytes.h"
#include "core/spelling.h"

namespace imgfilt {
namespace {

constexpr std::size_t kVersionBytes = 4;  // with the flags, at the start of most boxes

/// Item numbers have 16 bits in a box of version 0, and else 32.
std::size_t id_bytes_in(std::string_view box) { return load_big(box, 0, 1) == 0 ? 2 : 4; }

void note_properties(const InputFile& file, const Box& container, Losses& losses) {
  for (const Box& box : list_boxes(file, container.begin, container.end)) {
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

void note_items(const InputFile& file, const Box& meta, Losses& losses) {
  std::map<std::uint32_t, std::string> items;  // each one's type, and then its name and the like
  std::set<std::uint32_t> accounted;           // the primary image, tiles, thumbnails and auxiliary images
  for (const Box& box : list_boxes(file, meta.begin + kVersionBytes, meta.end)) {
    const std::string start = file.read(box.begin, std::min<std::uint64_t>(box.end - box.begin, 8));
    if (box.type == "pitm") {
      accounted.insert(load_big(start, kVersionBytes, id_bytes_in(start)));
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
        if (part.type == "ipco") note_properties(file, part, losses);
      }
    }
  }
  for (const auto& [id, fields] : items) {
    const std::string type = fields.substr(0, 4);
    if (accounted.contains(id) || type == "Exif" || fields.find("application/rdf+xml") != std::string::npos)
      continue;
    losses.push_back(type == "tmap" ? Loss{"its gain map is left out", Severity::data}
                     : is_among(type, {"mime", "uri "})
                         ? Loss{"its maker's own metadata is left out"}
                         : Loss{"its further images are left out", Severity::data});
  }
}

}  // namespace

void note_unread_items(const InputFile& file, bool reads_sequence, Losses& losses) {
  const std::vector<Box> boxes = list_boxes(file, 0, file.size());
  const std::uint64_t end = boxes.empty() ? 0 : boxes.back().end;
  if (const std::string next = file.read_up_to(end, 8);
      boxes.empty() || (next.size() == 8 && is_among(next.substr(4), {"meta", "mdat", "moov"})))
    throw_truncated();
  for (const Box& box : boxes) {
    if (box.type == "meta") {
      note_items(file, box, losses);
    } else if (box.type == "mpvd" || (box.type == "moov" && !reads_sequence)) {
      losses.push_back({"its video is left out", Severity::data});
    } else if (!is_among(box.type, {"ftyp", "mdat", "moov", "free", "skip"})) {
      losses.push_back({fmt::format("its {} box is left out", box.type), Severity::data});
    }
  }
  note_trailer(file, end, losses);
  drop_repeated_losses(losses);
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
