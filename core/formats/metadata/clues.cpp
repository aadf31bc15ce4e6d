#include "core/formats/metadata/clues.h"

#include <algorithm>
#include <cctype>
#include <optional>

namespace imgfilt {
namespace {

using namespace std::string_view_literals;

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

bool is_digit(unsigned char letter) { return std::isdigit(letter) != 0; }

/// Converts text to lower case, drops zeros, and turns each run of other non-alphanumeric bytes into one
/// space. UTF-8, Latin-1 and UTF-16 thus give the same words, though without their accented letters.
std::string normalized_words(std::string_view text) {
  std::string words = " ";
  for (const unsigned char letter : text) {
    if (std::isalnum(letter) != 0) {
      words += static_cast<char>(std::tolower(letter));
    } else if (letter != 0 && words.back() != ' ') {
      words += ' ';
    }
  }
  return words.back() == ' ' ? words : words + ' ';
}

/// Whether two numbers that could be degrees, with three decimals or more, stand close together.
bool has_pair_of_degrees(std::string_view text) {
  constexpr std::size_t kLongestGap = 16;
  std::optional<std::size_t> last_end;
  for (std::size_t point = text.find('.'); point != text.npos; point = text.find('.', point + 1)) {
    std::size_t begin = point;
    std::size_t end = point + 1;
    while (begin > 0 && is_digit(text[begin - 1])) --begin;
    while (end < text.size() && is_digit(text[end])) ++end;
    if (begin == point || point - begin > 3 || end - point <= 3) continue;
    if (last_end && begin <= *last_end + kLongestGap) return true;
    last_end = end;
  }
  return false;
}

}  // namespace

bool holds_picture(std::string_view bytes) {
  constexpr std::size_t kLongestWord = 256;
  // Minolta corrupts the first byte of its previews, so JPEG is also recognised by its quantisation table.
  if (has_any(bytes, {"\xff\xd8\xff\xe0"sv, "\xff\xd8\xff\xe1"sv, "\xff\xd8\xff\xc4"sv, "\xff\xd8\xff\xdb"sv,
                      "\xff\xdb\0\x43"sv, "\xff\xdb\0\x84"sv, "\x89PNG"sv, "GIF87a"sv, "GIF89a"sv,
                      "WEBPVP8"sv, "ftypavif"sv, "ftypheic"sv, "\xff\x4f\xff\x51"sv, "data:image/"sv}))
    return true;
  std::size_t run = 0;
  return std::ranges::any_of(bytes, [&](unsigned char letter) {
    if (letter != '\n' && letter != '\r')
      run = std::isalnum(letter) != 0 || letter == '+' || letter == '/' ? run + 1 : 0;
    return run > kLongestWord;
  });
}

std::size_t count_binary(std::string_view bytes) {
  return std::ranges::count_if(bytes, [](unsigned char byte) {
    return byte != 0 && std::isprint(byte) == 0 && std::isspace(byte) == 0;
  });
}

bool is_text(std::string_view bytes) {
  return std::ranges::none_of(
      bytes, [](unsigned char byte) { return byte != 0 && byte < ' ' && std::isspace(byte) == 0; });
}

bool is_location_field(std::string_view field) {
  std::string spaced;
  for (unsigned char before = 0; const unsigned char letter : field) {
    if (std::isupper(letter) != 0 && std::islower(before) != 0) spaced += ' ';
    spaced += static_cast<char>(before = letter);
  }
  return has_any(
      normalized_words(spaced),
      {"gps",     "latitud", "longitud", "altitud",  "location",   "address",        "country",   "province",
       "postal",  " lat ",   " lon ",    " lng ",    " city ",     " state ",        " street ",  " zip ",
       " place ", " site ",  " adr ",    " geotag ", " coverage ", " world region ", " landmark "});
}

bool mentions_coordinates(std::string_view text) {
  std::string letters(text);
  std::erase(letters, '\0');
  // The degree sign is the byte 0xb0 in Latin-1 and UTF-16, and the bytes 0xc2 0xb0 in UTF-8.
  const auto is_degrees = [](char before, char sign) {
    return (is_digit(before) || before == '\xc2') && sign == '\xb0';
  };
  const auto first = std::ranges::adjacent_find(letters, is_degrees);
  const bool has_two_angles =
      first != letters.end() && std::adjacent_find(first + 1, letters.end(), is_degrees) != letters.end();
  return has_two_angles || has_pair_of_degrees(letters) ||
         has_any(normalized_words(letters),
                 {" gps", "latitude", "longitude", " lat ", " geotagged ", " geo lat"});
}

void PlaceNames::add(std::string_view name) {
  // A name in a non-Latin script has no ASCII words, so its raw bytes are searched for instead.
  const std::string words = normalized_words(name);
  if (words.size() > 3 &&
      std::ranges::any_of(words, [](unsigned char letter) { return std::isalpha(letter) != 0; })) {
    names_.insert(words);
  } else if (count_binary(name) > 2) {
    names_.emplace(name);
  }
}

bool PlaceNames::are_mentioned_in(std::string_view text) const {
  constexpr std::size_t kMostNames = 100;  // with more names, every text is assumed to mention one
  const std::string both = normalized_words(text).append(text);
  return names_.size() > kMostNames || mentions_coordinates(text) ||
         std::ranges::any_of(names_, [&](const std::string& name) { return both.find(name) != both.npos; });
}

}  // namespace imgfilt
