// Walks through every directory of a file, to find its pages and whatever else it holds.

#include "core/formats/tiff/survey.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "core/base/spelling.h"
#include "core/formats/codecs.h"
#include "core/formats/metadata/directory.h"
#include "core/formats/tiff/description.h"
#include "core/formats/tiff/layout.h"
#include "core/formats/tiff/pyramid.h"

namespace imgfilt {
namespace {

constexpr std::pair<std::uint16_t, std::uint16_t> kOffsetsAndSizes[] = {
    {TIFFTAG_STRIPOFFSETS, TIFFTAG_STRIPBYTECOUNTS},
    {TIFFTAG_TILEOFFSETS, TIFFTAG_TILEBYTECOUNTS},
    {TIFFTAG_FREEOFFSETS, TIFFTAG_FREEBYTECOUNTS},
    {TIFFTAG_JPEGIFOFFSET, TIFFTAG_JPEGIFBYTECOUNT}};

/// Reads a directory's entries. Only the fields that the survey needs get a value, and only its start.
Directory survey_fields(const DirectoryReader& reader, std::uint64_t offset, bool with_description = false) {
  constexpr std::uint16_t kTags[] = {TIFFTAG_SUBFILETYPE,  TIFFTAG_IMAGEWIDTH,  TIFFTAG_IMAGELENGTH,
                                     TIFFTAG_SUBIFD,       TIFFTAG_COMPRESSION, TIFFTAG_SAMPLESPERPIXEL,
                                     TIFFTAG_BITSPERSAMPLE};
  constexpr std::uint64_t kMostValues = 1 << 20;
  Directory fields = reader.entries(offset);
  std::set<std::uint16_t> seen;
  for (Field& field : fields) {
    const bool is_description =
        with_description && field.tag == TIFFTAG_IMAGEDESCRIPTION && field.type == FieldType::text;
    if ((is_description || std::ranges::count(kTags, field.tag) > 0 || points_to_directory(field.tag)) &&
        seen.insert(field.tag).second)
      field.value = reader.part_of(field, 0, is_description ? kMostValues : limits::kChannels).value;
  }
  return fields;
}

/// Calls `visit(offset, size)` for each strip or tile, reading the lists in parts. A missing size is 0.
template <class Visit>
void for_each_chunk(const DirectoryReader& reader, const Field& offsets, const Field* sizes,
                    const Visit& visit) {
  constexpr std::uint64_t kAtOnce = 4096;
  for (std::uint64_t first = 0;; first += kAtOnce) {
    const std::vector<std::uint64_t> starts = reader.part_of(offsets, first, kAtOnce).numbers();
    std::vector<std::uint64_t> lengths =
        reader.part_of(sizes != nullptr ? *sizes : Field(), first, kAtOnce).numbers();
    lengths.resize(starts.size());
    for (std::size_t index = 0; index < starts.size(); ++index) visit(starts[index], lengths[index]);
    if (starts.size() < kAtOnce) return;
  }
}

/// Detects a cycle in a chain of directories in constant memory, by Brent's algorithm.
class CycleDetector {
 public:
  bool closes_cycle(std::uint64_t offset) {
    if (offset == mark_) return true;
    if (std::has_single_bit(++steps_)) mark_ = offset;
    return false;
  }

 private:
  std::uint64_t mark_ = 0;
  std::uint64_t steps_ = 0;
};

std::uint32_t subfile_type(const Directory& fields) {
  return static_cast<std::uint32_t>(
      std::min<double>(field_number(fields, TIFFTAG_SUBFILETYPE, 0), UINT32_MAX));
}

bool is_page(const Directory& fields) {
  return (subfile_type(fields) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
}

/// A page key with this bit set holds the number of a plane that has no directory of its own.
constexpr PageKey kUnlistedPlane = PageKey{1} << 63;

/// A stack whose planes lie one after another, in a file that has a directory for the first plane only.
struct ContiguousStack {
  explicit ContiguousStack(const InputFile& file) {
    const DirectoryReader reader(file);
    if (reader.next(reader.first()) != 0) return;
    const Directory fields = survey_fields(reader, reader.first(), true);
    const auto number = [&](std::uint16_t tag) { return field_number(fields, tag, 1); };
    const Field* description = find_field(fields, TIFFTAG_IMAGEDESCRIPTION);
    const double samples =
        number(TIFFTAG_IMAGEWIDTH) * number(TIFFTAG_IMAGELENGTH) * number(TIFFTAG_SAMPLESPERPIXEL);
    if (description == nullptr || samples == 0) return;
    promised = promised_planes(description->value.c_str(), samples);
    const Field* offsets = find_field(fields, TIFFTAG_STRIPOFFSETS);
    const Field* sizes = find_field(fields, TIFFTAG_STRIPBYTECOUNTS);
    if (promised == 1 || offsets == nullptr || sizes == nullptr || offsets->count != sizes->count ||
        number(TIFFTAG_COMPRESSION) != COMPRESSION_NONE)
      return;
    first = static_cast<std::uint64_t>(
        std::min(reader.part_of(*offsets, 0, 1).number(), static_cast<double>(file.size())));
    bool are_joined = true;
    for_each_chunk(reader, *offsets, sizes, [&](std::uint64_t offset, std::uint64_t size) {
      are_joined = are_joined && offset == first + bytes;
      bytes += std::min(size, file.size());
    });
    if (!are_joined) return;
    // A file with no room for a second plane is one page that was copied from a stack with its description.
    const std::uint64_t end = reader.first() > first ? reader.first() : file.size();
    if (static_cast<double>(bytes) != samples * number(TIFFTAG_BITSPERSAMPLE) / 8 || bytes == 0 ||
        first + 2 * bytes > end)
      return;
    if (static_cast<double>(bytes) * static_cast<double>(promised) > static_cast<double>(end - first))
      throw_truncated();
    held = promised;
  }

  std::uint64_t promised = 1;
  std::uint64_t held = 1;
  std::uint64_t first = 0;  // where the pixels start
  std::uint64_t bytes = 0;  // of each plane
};

class Survey {
 public:
  Survey(const InputFile& file, Losses& losses) : file_(file), reader_(file), losses_(losses) {}

  PageList list_pages() {
    PageList pages;
    std::deque<std::uint64_t> others;
    std::deque<std::uint64_t> parents;  // the directories that have SubIFDs
    CycleDetector loop;
    for (std::uint64_t offset = reader_.first(); offset != 0; offset = reader_.next(offset)) {
      if (loop.closes_cycle(offset)) throw_damaged("its pages form a loop");
      const Directory fields = visit(offset);
      const bool has_subifds = find_field(fields, TIFFTAG_SUBIFD) != nullptr;
      // Most camera raw files are TIFFs whose first directory is a preview, with the sensor data in a SubIFD.
      if (find_field(fields, TIFFTAG_DNGVERSION) != nullptr ||
          (!is_page(fields) && pages.size() == 0 && has_subifds))
        throw_camera_raw();
      is_page(fields) ? pages.add(offset) : others.push_back(offset);
      if (has_subifds) parents.push_back(offset);
    }
    if (directories_ == 0) throw_damaged("it has no pages");
    if (pages.size() == 0) {
      pages.add(others.front());
      others.pop_front();
    }
    try {
      for (const std::uint64_t parent : parents) {
        const std::size_t before = others.size();
        visit_subdirectories(parent, others);
        // The levels of a pyramid are made again.
        if (pyramid_levels(reader_, parent).size() == others.size() - before) others.resize(before);
      }
      const Directory page = survey_fields(reader_, pages[0]);
      if (pages.size() == 1) take_mask(page, others);
      for (const std::uint64_t offset : others)
        note_other_picture(offset, page, pages.size() == 1 && parents.empty());
    } catch (const RunError&) {
      losses_.push_back({"one of its subdirectories is damaged, and is left out"});
    }
    const ContiguousStack planes(file_);
    claim(planes.first, planes.held > 1 ? planes.held * planes.bytes : 0);
    pages.add(kUnlistedPlane | 1, planes.held - 1);
    note_unlisted_bytes();
    return pages;
  }

  std::vector<Size> overviews;  // the sizes of the overviews that the encoder can regenerate
  TiffCompanions companions;

 private:
  using ByteRange = std::pair<std::uint64_t, std::uint64_t>;
  /// A gap of this size may be the file's header, alignment, or GDAL's leader and trailer around a tile.
  static constexpr std::uint64_t kSlack = 16;

  void claim(std::uint64_t offset, std::uint64_t bytes) {
    constexpr std::size_t kMostRanges = 500'000;
    // Directories could all point to one long list of strips, and so take any amount of time.
    if (++claims_ > file_.size() / 2 + 16) throw_damaged("its directories list too much");
    if (offset < file_.size()) claimed_.emplace_back(offset, offset + std::min(bytes, file_.size()));
    if (claimed_.size() < kMostRanges) return;
    // Most neighbouring ranges touch, or have only padding between them, so merging them shortens the list.
    std::ranges::sort(claimed_);
    std::size_t kept = 0;
    for (const ByteRange& next : claimed_) {
      ByteRange& last = claimed_[kept];
      if (next.first > last.second + kSlack && !is_padding(file_, last.second + kSlack / 2, next.first))
        claimed_[++kept] = next;
      claimed_[kept].second = std::max(claimed_[kept].second, next.second);
    }
    claimed_.resize(kept + 1);
    if (claimed_.size() > kMostRanges / 2)
      throw RunError("its strips and fields lie apart in more places than the limit of {}", kMostRanges / 2);
  }

  void claim_directory(std::uint64_t offset, const Directory& fields, int depth) {
    const std::uint64_t table = reader_.end(offset) - offset;
    claim(offset, table);
    directory_bytes_ += table;
    for (const Field& field : fields) {
      if (field.position < offset || field.position >= offset + table) {
        claim(field.position, field.bytes());
        directory_bytes_ += std::min(field.bytes(), file_.size());
      }
      const std::vector<std::uint64_t> below =
          points_to_directory(field.tag) ? field.numbers() : std::vector<std::uint64_t>();
      if (depth == kDeepestDirectory || below.empty() || below[0] == 0) continue;
      Directory children;
      try {
        children = survey_fields(reader_, below[0]);
      } catch (const RunError&) {
        continue;  // the decoder reports the damage
      }
      claim_directory(below[0], children, depth + 1);
    }
  }

  Directory visit(std::uint64_t offset) {
    if (++directories_ > limits::kTiffDirectories)
      throw RunError("it has more pages and overviews than the limit of {}", limits::kTiffDirectories);
    Directory fields = survey_fields(reader_, offset);
    claim_directory(offset, fields, 0);
    for (const auto& [offset_tag, size_tag] : kOffsetsAndSizes) {
      const Field* offsets = find_field(fields, offset_tag);
      if (offsets == nullptr) continue;
      // Where a size is missing, libtiff estimates it, and the pixels may reach to the end of the file.
      for_each_chunk(reader_, *offsets, find_field(fields, size_tag),
                     [&](std::uint64_t start, std::uint64_t size) {
                       if (start != 0) claim(start, size > 0 ? size : file_.size());
                     });
    }
    return fields;
  }

  /// A subdirectory may be listed both by its parent and by the link of the subdirectory before it.
  void visit_subdirectories(std::uint64_t parent, std::deque<std::uint64_t>& others) {
    constexpr std::size_t kMostSubifds = 1024;
    std::set<std::uint64_t> seen{0, parent};
    const Directory fields = survey_fields(reader_, parent);
    for (const std::uint64_t first : find_field(fields, TIFFTAG_SUBIFD)->numbers()) {
      for (std::uint64_t offset = first; seen.insert(offset).second; offset = reader_.next(offset)) {
        if (seen.size() > kMostSubifds) throw_damaged("a page has too many subdirectories");
        visit(offset);
        others.push_back(offset);
      }
    }
  }

  /// The mask of a file's only page is read with that page, and its own overviews are not needed.
  void take_mask(const Directory& page, std::deque<std::uint64_t>& others) {
    for (const std::uint64_t offset : others) {
      const Directory fields = survey_fields(reader_, offset);
      const auto is_same = [&](std::uint16_t tag) {
        return field_number(fields, tag, 0) == field_number(page, tag, 0);
      };
      if (companions.mask == 0 && subfile_type(fields) == FILETYPE_MASK && is_same(TIFFTAG_IMAGEWIDTH) &&
          is_same(TIFFTAG_IMAGELENGTH))
        companions.mask = offset;
    }
    if (companions.mask == 0) return;
    std::erase_if(others, [&](std::uint64_t offset) {
      return offset == companions.mask ||
             subfile_type(survey_fields(reader_, offset)) == (FILETYPE_MASK | FILETYPE_REDUCEDIMAGE);
    });
  }

  void note_other_picture(std::uint64_t offset, const Directory& page, bool is_only_page) {
    const Directory fields = survey_fields(reader_, offset, true);
    const Field* description = find_field(fields, TIFFTAG_IMAGEDESCRIPTION);
    const std::string words = description != nullptr ? lower_case(description->value) : "";
    const auto width = [](const Directory& of) { return field_number(of, TIFFTAG_IMAGEWIDTH, 1); };
    const auto height = [](const Directory& of) { return field_number(of, TIFFTAG_IMAGELENGTH, 1); };
    // A thumbnail's size may have been rounded, or the thumbnail may have bars at its sides.
    const double expected_height = height(page) * width(fields) / width(page);
    const bool shows_page = (subfile_type(fields) & FILETYPE_REDUCEDIMAGE) != 0 &&
                            std::fabs(height(fields) - expected_height) <= 1 + 0.15 * expected_height;
    const auto is_tiled = [](const Directory& of) { return find_field(of, TIFFTAG_TILEWIDTH) != nullptr; };
    if ((subfile_type(fields) & FILETYPE_MASK) != 0) {
      note("its transparency mask is left out", Severity::data);
    } else if (words.find("label") != std::string::npos || words.find("macro") != std::string::npos) {
      note("the slide's label and macro images are left out", Severity::data);
    } else if (!shows_page) {
      note("a further image, which is neither a page nor a preview, is left out", Severity::data);
    } else if (is_tiled(page) || is_tiled(fields) || width(fields) * 2 + 1 >= width(page) ||
               is_georeferenced()) {
      const bool is_smaller = width(fields) <= width(page) && height(fields) <= height(page) &&
                              width(page) <= limits::kImageSide && height(page) <= limits::kImageSide;
      if (!is_only_page || !is_smaller || width(fields) * height(fields) == 0)
        return note(kOverviewsLeftOut, Severity::metadata);
      if (std::ranges::none_of(overviews, [&](Size size) { return size.width >= width(fields); }))
        companions.largest_overview = offset;
      overviews.push_back({static_cast<int>(width(fields)), static_cast<int>(height(fields))});
    }
  }

  bool is_georeferenced() const {
    constexpr std::uint16_t kGeoKeys = 34735;
    constexpr std::uint16_t kPixelScale = 33550;
    const Directory entries = reader_.entries(reader_.first());
    return find_field(entries, kGeoKeys) != nullptr || find_field(entries, kPixelScale) != nullptr;
  }

  void note(const std::string& text, Severity severity) {
    if (std::ranges::count(losses_, text, &Loss::text) == 0) losses_.push_back({text, severity});
  }

  void note_unlisted_bytes() {
    std::ranges::sort(claimed_);
    std::uint64_t reached = 0;
    std::uint64_t between = 0;
    for (const auto& [begin, end] : claimed_) {
      if (begin > reached + kSlack && !is_padding(file_, reached + kSlack / 2, begin) &&
          !is_old_directory(reached, begin))
        between += begin - reached;
      reached = std::max(reached, end);
    }
    // Editors leave the old values of fields behind, so a small amount of unlisted data is not reported.
    if (between > 2 * directory_bytes_)
      note(fmt::format("{} bytes of data that none of its directories lists are left out", between),
           Severity::data);
    if (reached + kSlack / 4 < file_.size() && !repeats_earlier_bytes(reached))
      note_trailer(file_, reached, losses_);
  }

  /// Each time that libtiff changes a field, it writes the directory anew and leaves the old one.
  bool is_old_directory(std::uint64_t begin, std::uint64_t end) const try {
    constexpr std::uint64_t kMostRewrites = 64;
    const Directory entries =
        reader_.entries(round_up<std::uint64_t>(std::max(begin, reader_.header_bytes()), 2));
    return end - begin <= kMostRewrites * directory_bytes_ &&
           find_field(entries, TIFFTAG_IMAGELENGTH) != nullptr &&
           std::ranges::is_sorted(entries, {}, &Field::tag);
  } catch (const RunError&) {
    return false;
  }

  /// tifffile writes the same field values after every directory of a stack, even values that go unused.
  bool repeats_earlier_bytes(std::uint64_t trailer) const {
    constexpr std::uint64_t kSearchedBytes = 64 << 10;
    const std::uint64_t searched = std::min(trailer, kSearchedBytes);
    return directories_ > 1 && file_.size() - trailer <= directory_bytes_ / directories_ &&
           file_.read(trailer - searched, searched).find(file_.read_up_to(trailer, kSearchedBytes)) !=
               std::string::npos;
  }

  const InputFile& file_;
  DirectoryReader reader_;
  Losses& losses_;
  std::uint64_t directories_ = 0;
  std::uint64_t claims_ = 0;
  std::vector<ByteRange> claimed_;
  std::uint64_t directory_bytes_ = 0;
};

}  // namespace

TiffPageLocation TiffPageLocation::of(const InputFile& file, PageKey page) {
  if ((page & kUnlistedPlane) == 0) return {page};
  return {DirectoryReader(file).first(), (page ^ kUnlistedPlane) * ContiguousStack(file).bytes};
}

bool lacks_promised_planes(const InputFile& file) {
  const ContiguousStack planes(file);
  return planes.held < planes.promised;
}

void find_overviews(const InputFile& file, std::uint64_t directory, Storage& storage) {
  const DirectoryReader reader(file);
  storage.overviews = pyramid_levels(reader, directory);
  storage.tiff_is_pyramid = !storage.overviews.empty();
  if (storage.tiff_is_pyramid || directory != reader.first()) return;
  const std::uint64_t next = reader.next(directory);
  bool is_only_page = next == 0;
  if (next != 0 && !is_page(survey_fields(reader, next))) {
    Losses noted_already;
    Survey survey(file, noted_already);
    is_only_page = survey.list_pages().size() == 1;
    std::vector<Size>& sizes = storage.overviews = std::move(survey.overviews);
    std::sort(sizes.begin(), sizes.end(),
              [](Size a, Size b) { return std::pair(a.width, a.height) > std::pair(b.width, b.height); });
    for (std::size_t level = 1; level < sizes.size(); ++level)
      sizes[level].height = std::min(sizes[level].height, sizes[level - 1].height);
  }
  storage.tiff_cloud_optimized =
      is_only_page && file.read_up_to(reader.header_bytes(), kLayoutNoteStart.size()) == kLayoutNoteStart;
}

TiffCompanions TiffCompanions::of(const InputFile& file) {
  const DirectoryReader reader(file);
  if (reader.next(reader.first()) == 0 &&
      find_field(reader.entries(reader.first()), TIFFTAG_SUBIFD) == nullptr)
    return {};
  Losses noted_already;
  Survey survey(file, noted_already);
  survey.list_pages();
  return survey.companions;
}

PageList list_tiff_pages(const InputFile& file, Losses& losses) { return Survey(file, losses).list_pages(); }

}  // namespace imgfilt
