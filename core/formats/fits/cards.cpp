#include "core/formats/fits/cards.h"

#include <set>

#include "core/base/spelling.h"

namespace imgfilt {
namespace {

constexpr std::size_t kKeywordBytes = 8;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::optional<double> number_in(std::string_view card) {
  std::string value(trimmed(card.substr(kKeywordBytes + 2, card.find('/') - kKeywordBytes - 2)));
  std::ranges::replace(value, 'D', 'E');
  return card[kKeywordBytes] == '=' ? parse_real(value) : std::nullopt;
}

/// Matches a keyword against a pattern in which # is a digit. A letter for an alternate system may follow.
bool matches(std::string_view keyword, std::string_view pattern, std::array<int, 2>& digits) {
  if (keyword.size() < pattern.size() || keyword.size() > pattern.size() + 1 ||
      (keyword.size() > pattern.size() && keyword.back() < 'A'))
    return false;
  for (std::size_t at = 0, found = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '#' ? keyword[at] < '0' || keyword[at] > '9' : keyword[at] != pattern[at])
      return false;
    if (pattern[at] == '#') digits[found++] = keyword[at] - '0';
  }
  return true;
}

double moved(std::string_view keyword, double value, const Placement& placement) {
  std::array<int, 2> n{};
  const auto scale = [&](int axis) { return axis == 1 || axis == 2 ? placement.scale[axis - 1] : 1; };
  // Pixels count from 1, at the centre of the first.
  if ((matches(keyword, "CRPIX#", n) || matches(keyword, "LTV#", n)) && (n[0] == 1 || n[0] == 2))
    return (value - 0.5 - placement.origin[n[0] - 1]) / scale(n[0]) + 0.5;
  if (matches(keyword, "CDELT#", n)) return value * scale(n[0]);
  if (matches(keyword, "CD#_#", n) || matches(keyword, "CD00#00#", n)) return value * scale(n[1]);
  if (matches(keyword, "PC#_#", n) || matches(keyword, "PC00#00#", n))
    return value * scale(n[1]) / scale(n[0]);
  if (matches(keyword, "LTM#_#", n)) return value / scale(n[0]);
  // This is the image's corner on a plate of the Digitized Sky Survey.
  if (matches(keyword, "CNPIX#", n) && (n[0] == 1 || n[0] == 2)) return value + placement.origin[n[0] - 1];
  if (is_among(keyword, {"A_DMAX", "B_DMAX"})) return value / scale(keyword[0] == 'A' ? 1 : 2);
  // The polynomials of the SIP distortion.
  for (const char* pattern : {"A_#_#", "AP_#_#", "B_#_#", "BP_#_#"}) {
    if (matches(keyword, pattern, n))
      return value * std::pow(scale(1), n[0]) * std::pow(scale(2), n[1]) / scale(pattern[0] == 'A' ? 1 : 2);
  }
  return value;
}

/// Capture programs and observatories each name the observer's place in their own way. Sky coordinates are
/// latitudes and longitudes too, and must stay.
Content content_of_card(std::string_view keyword, std::string_view card) {
  if (is_among(keyword, {"", "COMMENT", "HISTORY", "CONTINUE"})) return Content::prose;
  std::string name = lower_case(
      keyword == "HIERARCH" ? card.substr(kKeywordBytes, card.find('=') - kKeywordBytes) : keyword);
  std::erase_if(name, [](unsigned char letter) { return std::isalpha(letter) == 0; });
  const std::string remark = lower_case(card.substr(std::min(card.find('/'), card.size())));
  const auto has = [](std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
  };
  const bool is_site =
      is_among(name, {"lat", "lon", "long", "latitude", "longitud", "altitude", "elevatio", "observat",
                      "location", "city", "country", "address"}) ||
      has(name,
          {"site", "obsgeo", "gpsl", "gpsalt", "geolat", "geolon", "geoele", "obslat", "obslon", "obsele",
           "obsalt", "latobs", "lonobs", "longobs", "altobs", "elevobs", "tellat", "tellon"}) ||
      (has(remark, {"latitude", "longitude"}) && has(remark, {"site", "observ", "telescope", "geo"}));
  return is_site ? Content::place : Content::technical;
}

bool is_unit(const Record& record) { return record.container == Container::fits && record.type == "BUNIT"; }

void change_numbers(Metadata& metadata,
                    const std::function<double(std::string_view keyword, double)>& change) {
  for (Record& record : metadata.records) {
    const std::optional<double> value =
        record.container == Container::fits && record.data.size() == kFitsCardBytes ? number_in(record.data)
                                                                                    : std::nullopt;
    const double now = value ? change(record.type, *value) : 0;
    if (!value || now == *value) continue;
    std::string card = fits_card(record.type, now);
    card.resize(card.find_last_not_of(' ') + 1);
    if (const std::size_t comment = record.data.find('/'); comment != std::string::npos)
      card += ' ' + record.data.substr(comment);
    record.data = fmt::format("{:80.80}", card);
  }
}

/// A card that is absent has a default value. This adds such cards where the placement changes that value.
void add_default_cards(Metadata& metadata, const Placement& placement) {
  std::set<std::string> keywords;
  std::set<std::string> systems;  // each is named by a letter, or by none
  std::set<std::string> systems_with_cd;
  bool has_physical_pixels = false;
  for (const Record& record : metadata.records) {
    if (record.container != Container::fits) continue;
    const std::string& keyword = *keywords.insert(record.type).first;
    std::array<int, 2> n{};
    for (const std::string_view pattern : {"CRPIX#", "CRVAL#", "CDELT#", "PC#_#", "CD#_#", "CD00#00#"}) {
      if (!matches(keyword, pattern, n) || n[0] > 2) continue;
      systems.insert(keyword.substr(pattern.size()));
      if (is_among(pattern, {"CD#_#", "CD00#00#"})) systems_with_cd.insert(keyword.substr(pattern.size()));
    }
    has_physical_pixels = has_physical_pixels || matches(keyword, "LTV#", n) || matches(keyword, "LTM#_#", n);
  }
  const auto add = [&](const std::string& keyword, double value) {
    if (keywords.contains(keyword) || moved(keyword, value, placement) == value) return;
    adopt_fits_cards(fits_card(keyword, value), metadata);
  };
  for (const int axis : {1, 2}) {
    for (const std::string& system : systems) {
      add(fmt::format("CRPIX{}{}", axis, system), 0);
      if (!systems_with_cd.contains(system)) add(fmt::format("CDELT{}{}", axis, system), 1);
    }
    if (has_physical_pixels) add(fmt::format("LTV{}", axis), 0), add(fmt::format("LTM{0}_{0}", axis), 1);
  }
}

std::string_view text_in(std::string_view card) {
  const std::size_t quote = card.find('\'');
  return quote == card.npos ? "" : trimmed(card.substr(quote + 1, card.find('\'', quote + 1) - quote - 1));
}

}  // namespace

void adopt_fits_cards(std::string_view cards, Metadata& metadata) {
  for (; cards.size() >= kFitsCardBytes; cards.remove_prefix(kFitsCardBytes)) {
    const std::string_view keyword = trimmed(cards.substr(0, kKeywordBytes));
    if (keyword.starts_with("NAXIS") ||
        is_among(keyword, {"SIMPLE", "XTENSION", "BITPIX", "EXTEND", "PCOUNT", "GCOUNT", "BZERO", "BSCALE",
                           "BLANK", "CHECKSUM", "DATASUM", "END"}))
      continue;
    Record record{Container::fits, std::string(keyword), std::string(cards.substr(0, kFitsCardBytes)),
                  "FITS header"};
    record.content = content_of_card(keyword, record.data);
    if (is_among(keyword, {"DATAMIN", "DATAMAX"}))
      record.severity = Severity::harmless, record.depends = Depends::values;
    if (keyword == "ROWORDER") record.severity = Severity::implied;
    if (keyword.find("SEC") != keyword.npos && text_in(record.data).starts_with('['))
      record.name = "FITS sections, such as DATASEC", record.depends = Depends::orientation;
    if (std::array<int, 2> axis{}; matches(keyword, "CRPIX#", axis)) record.severity = Severity::calibration;
    metadata.records.push_back(std::move(record));
  }
}

std::string fits_card(std::string_view keyword, std::string_view value) {
  return fmt::format(
      "{:80}", fmt::format(fmt::runtime(value[0] == '\'' ? "{:8}= {}" : "{:8}= {:>20}"), keyword, value));
}

std::string fits_card(std::string_view keyword, double value) {
  const bool is_whole = value == std::floor(value) && std::fabs(value) < 1e19;
  std::string text = is_whole ? fmt::format("{:.0f}", value) : fmt::format("{}", value);
  std::ranges::replace(text, 'e', 'E');
  return fits_card(keyword, text);
}

std::string end_fits_header(std::string cards) {
  cards += "END";
  cards.resize(round_up(cards.size(), kFitsBlockBytes), ' ');
  return cards;
}

void move_fits_coordinates(Metadata& metadata, const Placement& placement) {
  add_default_cards(metadata, placement);
  change_numbers(metadata,
                 [&](std::string_view keyword, double value) { return moved(keyword, value, placement); });
}

void drop_stale_fits_cards(Header& header, Size size) {
  const auto [origin, scale] = header.meaning.placement;
  const bool is_scaled = scale != Placement().scale;
  // Programs count a Bayer pattern from either the first row or the last.
  const bool keeps_pattern = !is_scaled && std::fmod(origin[0], 2) == 0 && std::fmod(origin[1], 2) == 0 &&
                             (header.shape.height - size.height) % 2 == 0;
  const auto drop = [&](std::string_view name, Severity severity,
                        std::initializer_list<std::string_view> starts) {
    const auto is_stale = [&](const Record& record) {
      return record.container == Container::fits && std::ranges::any_of(starts, [&](std::string_view start) {
               return record.data.starts_with(start);
             });
    };
    if (std::erase_if(header.metadata.records, is_stale) > 0)
      header.losses.push_back({fmt::format("the new size outdates its {}", name), severity});
  };
  if (!keeps_pattern)
    drop("Bayer pattern", Severity::calibration, {"BAYER", "XBAYROFF", "YBAYROFF", "BAYOFF", "COLORTYP"});
  drop("tables of distortion", Severity::calibration, {"CPDIS", "CPERR", "DP1 ", "DP2 ", "D2IM", "AXISCORR"});
  drop("place on the detector", Severity::metadata,
       {"XORGSUBF", "YORGSUBF", "IMAGEW ", "IMAGEH ", "SUBSTRT", "SUBSIZE", "SIZAXIS", "CENTERA"});
  if (!is_scaled) return;
  drop("plate solution", Severity::calibration,
       {"CNPIX", "AMDX", "AMDY", "AMDRE", "PPO", "PLTRA", "PLTDEC", "XPIXELSZ", "YPIXELSZ"});
  drop("pixel size and binning", Severity::metadata,
       {"XPIXSZ", "YPIXSZ", "PIXSIZE", "PIXSCAL", "PIXAR_", "SECPIX", "SCALE ", "XBINNING", "YBINNING",
        "BINNING", "BINAXIS", "CCDSUM", "CCDXBIN", "CCDYBIN"});
}

std::string fits_text_in(const Metadata& metadata, std::string_view keyword) {
  const auto card = std::ranges::find_if(metadata.records, [&](const Record& record) {
    return record.container == Container::fits && record.type == keyword;
  });
  return std::string(card == metadata.records.end() ? "" : text_in(card->data));
}

void restate_fits_unit(Header& header) {
  const Calibration& calibration = header.meaning.calibrations[0];
  if (calibration.weight && calibration.scale == 1 && calibration.unit == fits_unit_in(header.metadata))
    return;
  if (std::erase_if(header.metadata.records, is_unit) > 0)
    header.losses.push_back({"the change of units outdates its BUNIT"});
}

void move_fits_coordinates_to_plane(Header& header, std::int64_t plane) {
  int number = 2;
  for (auto axis = header.meaning.axes.rbegin(); axis != header.meaning.axes.rend();
       plane /= axis++->length) {
    change_numbers(header.metadata, [&, own = ++number](std::string_view keyword, double value) {
      std::array<int, 2> n{};
      return matches(keyword, "CRPIX#", n) && n[0] == own ? value - static_cast<double>(plane % axis->length)
                                                          : value;
    });
  }
}

double fits_zero_of(StoredType type) {
  if (type.bits == 8) return type.least();
  return type.kind == StoredType::Kind::whole ? std::ldexp(1, type.bits - 1) : 0;
}

void flip_top_bits(std::byte* numbers, std::size_t size, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) numbers[index * size + size - 1] ^= std::byte{0x80};
}

}  // namespace imgfilt
