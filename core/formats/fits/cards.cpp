#include "core/formats/fits/cards.h"

#include "core/base/spelling.h"

namespace imgfilt {
namespace {

constexpr std::size_t kKeywordBytes = 8;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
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

std::string_view text_in(std::string_view card) {
  const std::size_t quote = card.find('\'');
  return quote == card.npos ? "" : trimmed(card.substr(quote + 1, card.find('\'', quote + 1) - quote - 1));
}

}  // namespace

std::optional<double> fits_number_in(std::string_view card) {
  std::string value(trimmed(card.substr(kKeywordBytes + 2, card.find('/') - kKeywordBytes - 2)));
  std::ranges::replace(value, 'D', 'E');
  return card[kKeywordBytes] == '=' ? parse_real(value) : std::nullopt;
}

bool matches_fits_keyword(std::string_view keyword, std::string_view pattern, std::array<int, 2>& digits) {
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
    if (std::array<int, 2> axis{}; matches_fits_keyword(keyword, "CRPIX#", axis))
      record.severity = Severity::calibration;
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

double fits_zero_of(StoredType type) {
  if (type.bits == 8) return type.least();
  return type.kind == StoredType::Kind::whole ? std::ldexp(1, type.bits - 1) : 0;
}

void flip_top_bits(std::byte* numbers, std::size_t size, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) numbers[index * size + size - 1] ^= std::byte{0x80};
}

}  // namespace imgfilt
