#include "core/formats/heif/tracks.h"

#include "core/formats/box.h"
#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

/// Follows the first box of each type inwards.
std::optional<Box> find_inner_box(const InputFile& file, Box box,
                                  std::initializer_list<std::string_view> path) {
  for (const std::string_view type : path) {
    const std::vector<Box> inner = list_boxes(file, box.begin, box.end);
    const auto found = std::ranges::find(inner, type, &Box::type);
    if (found == inner.end()) return std::nullopt;
    box = *found;
  }
  return box;
}

/// The first bytes of such a box, which are empty if there is none.
std::string read_inner_box(const InputFile& file, const Box& outer,
                           std::initializer_list<std::string_view> path) {
  const std::optional<Box> box = find_inner_box(file, outer, path);
  return box ? box->read_start(file, 4096) : "";
}

/// An edit list that has the flag for it repeats for as long as the track lasts. Without any edit list,
/// browsers loop for ever.
std::uint32_t count_plays(const InputFile& file, const Box& track) {
  const std::string edits = read_inner_box(file, track, {"edts", "elst"});
  if (edits.empty()) return 0;
  if ((load_big(edits, 1, 3) & 1) == 0) return 1;
  const std::string head = read_inner_box(file, track, {"tkhd"});
  const bool is_long = load_big(head, 0, 1) == 1;
  const std::uint64_t whole = load_number(head, is_long ? 28 : 20, is_long ? 8 : 4, true);
  const std::uint64_t once = load_number(edits, 8, load_big(edits, 0, 1) == 1 ? 8 : 4, true);
  if (whole == 0 || once == 0 || whole == (is_long ? UINT64_MAX : UINT32_MAX)) return 0;
  const std::uint64_t plays = (whole - 1) / once + 1;
  return plays > INT32_MAX ? 0 : static_cast<std::uint32_t>(plays);
}

}  // namespace

std::optional<Loss> loss_of_auxiliary(std::string_view urn) {
  const auto says = [&](std::string_view word) { return urn.find(word) != std::string::npos; };
  if (says(":alpha") || says(":auxid:1")) return std::nullopt;
  const char* name = says("depth") || says(":auxid:2") ? "depth map"
                     : says("gainmap")                 ? "gain map"
                     : says("matte")                   ? "portrait matte"
                                                       : "auxiliary image";
  return Loss{fmt::format("its {} is left out", name), Severity::data};
}

TrackSurvey survey_tracks(const InputFile& file) {
  TrackSurvey survey;
  const std::optional<Box> movie = find_inner_box(file, {"", 0, file.size()}, {"moov"});
  if (!movie) return survey;
  bool has_auxiliary = false;
  for (const Box& track : list_boxes(file, movie->begin, movie->end)) {
    if (track.type != "trak") continue;
    const std::string coding = read_inner_box(file, track, {"mdia", "minf", "stbl", "stsd"});
    if (find_inner_box(file, track, {"tref", "auxl"})) {
      // An auxiliary track that states no type is alpha.
      const std::size_t type = coding.find("auxi");
      const auto loss = type == std::string::npos ? std::nullopt : loss_of_auxiliary(coding.substr(type));
      if (!std::exchange(has_auxiliary, true)) survey.has_false_alpha = loss.has_value();
      if (loss) survey.losses.push_back(*loss);
    } else if (survey.frames == 0 && coding.find("av01") != std::string::npos) {
      survey.frames = load_big(read_inner_box(file, track, {"mdia", "minf", "stbl", "stsz"}), 8, 4);
      survey.plays = count_plays(file, track);
    } else {
      survey.losses.push_back({"its sound or other further tracks are left out", Severity::data});
    }
  }
  return survey;
}

}  // namespace imgfilt
