#include "core/formats/metadata/xmp.h"

#include <set>

namespace imgfilt {
namespace {

constexpr std::string_view kXmlSpace = " \t\r\n";
constexpr std::size_t kNowhere = std::string_view::npos;

/// A packet may bind any prefix to the namespace whose address ends so.
struct Schema {
  std::string_view usual_prefix;
  std::string_view address_end;
};

constexpr Schema kBasicSchema{"xmp", "ns.adobe.com/xap/1.0/"};
constexpr Schema kTiffSchema{"tiff", "ns.adobe.com/tiff/1.0/"};
constexpr Schema kExifSchema{"exif", "ns.adobe.com/exif/1.0/"};
constexpr Schema kCameraSchema{"GCamera", "ns.google.com/photos/1.0/camera/"};

std::set<std::string> prefixes_of(std::string_view xmp, const Schema& schema) {
  constexpr std::size_t kMostPrefixes = 4;
  constexpr std::size_t kLongestDeclaration = 200;
  constexpr std::string_view kDeclaration = "xmlns:";
  std::set<std::string> prefixes{std::string(schema.usual_prefix)};
  for (std::size_t at = xmp.find(schema.address_end); at != kNowhere && prefixes.size() < kMostPrefixes;
       at = xmp.find(schema.address_end, at + 1)) {
    const std::size_t length = std::min(at, kLongestDeclaration);
    std::string_view before = xmp.substr(at - length, length);
    const bool is_whole = xmp.substr(at + schema.address_end.size(), 1).find_first_of("\"'") == 0;
    if (!is_whole || before.rfind(kDeclaration) == kNowhere) continue;
    before.remove_prefix(before.rfind(kDeclaration) + kDeclaration.size());
    prefixes.emplace(before.substr(0, before.find_first_of("= \t\r\n")));
  }
  return prefixes;
}

std::size_t end_of_quotes(std::string_view xmp, std::size_t opening) {
  const std::size_t closing = opening == kNowhere ? kNowhere : xmp.find(xmp[opening], opening + 1);
  return closing == kNowhere ? kNowhere : closing + 1;
}

/// `name` is where the element's name starts.
std::size_t end_of_element(std::string_view xmp, std::size_t name) {
  std::size_t at = xmp.find_first_of("\"'>", name);
  while (at != kNowhere && xmp[at] != '>') at = xmp.find_first_of("\"'>", end_of_quotes(xmp, at));
  if (at != kNowhere && xmp[at - 1] != '/') {
    const std::string closing =
        "</" + std::string(xmp.substr(name, xmp.find_first_of("> \t\r\n", name) - name));
    at = xmp.find('>', xmp.find(closing, at));
  }
  return at == kNowhere ? kNowhere : at + 1;
}

/// Erases the elements and attributes whose qualified names start so.
bool erase_named(std::string& xmp, const std::string& start) {
  std::string kept;
  std::size_t done = 0;
  for (std::size_t at = xmp.find(start, 1); at != kNowhere;
       at = xmp.find(start, std::max(at + 1, done + 1))) {
    const bool is_element = xmp[at - 1] == '<';
    if (!is_element && kXmlSpace.find(xmp[at - 1]) == kNowhere) continue;
    const std::size_t sign = xmp.find_first_not_of(kXmlSpace, xmp.find_first_of("=<> \t\r\n", at));
    if (!is_element && (sign == kNowhere || xmp[sign] != '=')) continue;
    const std::size_t end =
        is_element ? end_of_element(xmp, at) : end_of_quotes(xmp, xmp.find_first_of("\"'", sign));
    if (end == kNowhere) break;
    kept.append(xmp, done, at - 1 - done);
    done = end;
  }
  if (done > 0) xmp = kept.append(xmp, done);
  return done > 0;
}

bool uses_prefix(std::string_view xmp, const std::string& prefix) {
  return std::ranges::any_of(std::string_view("< \t\r\n"),
                             [&](char before) { return xmp.find(before + prefix + ":") != kNowhere; });
}

/// Erases the properties whose names start with one of `starts`, or else the whole schema.
bool erase_properties(std::string& xmp, const Schema& schema,
                      std::initializer_list<std::string_view> starts = {""}) {
  bool erased = false;
  for (const std::string& prefix : prefixes_of(xmp, schema)) {
    for (const std::string_view start : starts) erased |= erase_named(xmp, prefix + ":" + std::string(start));
    if (erased && !uses_prefix(xmp, prefix)) erase_named(xmp, "xmlns:" + prefix + "=");
  }
  return erased;
}

}  // namespace

void erase_xmp_attachments(std::string& xmp, Losses& losses) {
  if (xmp.empty()) return;
  const auto says = [&](std::string_view text) { return xmp.find(text) != kNowhere; };
  const bool has_video = says("Photo=\"1\"") || says("Photo>1<") || says("Video=\"1\"") || says("Video>1<");
  if (erase_properties(xmp, kCameraSchema, {"MotionPhoto", "MicroVideo"}) && has_video)
    losses.push_back({"the video of this motion photo is left out"});
  const bool has_adobe_map = erase_properties(xmp, {"hdrgm", "ns.adobe.com/hdr-gain-map/1.0/"});
  if (erase_properties(xmp, {"HDRGainMap", "ns.apple.com/HDRGainMap/1.0/"}) || has_adobe_map)
    losses.push_back({"its HDR gain map is left out"});
  if (erase_properties(xmp, {"GImage", "ns.google.com/photos/1.0/image/"}))
    losses.push_back({"the second picture in its XMP is left out", Severity::data});
  // These list the files that follow the image, which are named when they are found.
  erase_properties(xmp, {"Container", "ns.google.com/photos/1.0/container/"});
  erase_properties(xmp, {"Device", "ns.google.com/photos/dd/1.0/device/"}, {"Container"});
  erase_properties(xmp, kBasicSchema, {"Thumbnails", "PageInfo"});
  erase_named(xmp, "xap:Thumbnails");
}

bool xmp_holds_picture(std::string_view xmp) {
  return xmp.find("photos/1.0/image/") != kNowhere || xmp.find("GImg:image") != kNowhere;
}

void erase_xmp_extension_note(std::string& xmp) {
  if (erase_properties(xmp, {"xmpNote", "ns.adobe.com/xmp/note/"}, {"HasExtendedXMP"}) &&
      xmp.find("GDepth:Data") == kNowhere)
    erase_properties(xmp, {"GDepth", "ns.google.com/photos/1.0/depthmap/"});
}

void erase_xmp_regions(std::string& xmp, std::string_view cause, Losses& losses) {
  const bool has_regions = erase_properties(xmp, {"mwg-rs", "www.metadataworkinggroup.com/schemas/regions/"});
  if (erase_properties(xmp, {"MP", "ns.microsoft.com/photo/1.2/"}, {"RegionInfo"}) || has_regions)
    losses.push_back({fmt::format("{} leaves out the regions that its XMP marks, such as faces", cause)});
}

void turn_xmp_upright(std::string& xmp, bool transposed, Losses& losses) {
  erase_xmp_regions(xmp, "turning it upright", losses);
  for (const std::string& prefix : prefixes_of(xmp, kTiffSchema)) {
    const std::string name = prefix + ":Orientation";
    for (std::size_t at = xmp.find(name); at != kNowhere; at = xmp.find(name, at + 1)) {
      const std::size_t value = xmp.find_first_not_of(" \t\r\n=\"'>", at + name.size());
      if (value != kNowhere && xmp[value] >= '2' && xmp[value] <= '8') xmp[value] = '1';
    }
  }
  if (transposed) erase_xmp_size(xmp);
}

void erase_xmp_size(std::string& xmp) {
  // They only repeat what the file says elsewhere.
  erase_properties(xmp, kTiffSchema, {"ImageWidth", "ImageLength", "XResolution", "YResolution"});
  erase_properties(xmp, kExifSchema, {"PixelXDimension", "PixelYDimension"});
}

void erase_xmp_pixel_format(std::string& xmp) {
  erase_properties(xmp, kTiffSchema, {"BitsPerSample", "SamplesPerPixel", "PhotometricInterpretation"});
  erase_properties(xmp, {"photoshop", "ns.adobe.com/photoshop/1.0/"}, {"ColorMode", "ICCProfile"});
}

bool erase_xmp_location(std::string& xmp) {
  const std::size_t size = xmp.size();
  erase_properties(xmp, kExifSchema, {"GPS"});
  // Drones repeat their position under their makers' names.
  for (const Schema& schema : {Schema{"drone-dji", "www.dji.com/drone-dji/1.0/"},
                               {"Camera", "pix4d.com/camera/1.0/"},
                               {"drone", "www.autelrobotics.com/drone/1.0/"},
                               {"drone-parrot", "www.parrot.com/drone-parrot/1.0/"}}) {
    erase_properties(xmp, schema, {"GPS", "Gps", "Latitude", "Longitude", "AbsoluteAltitude", "LRFTargetL"});
  }
  return xmp.size() < size;
}

}  // namespace imgfilt
