#pragma once

#include <set>
#include <string>
#include <string_view>

// These heuristics guess from the bytes of a piece of metadata what it holds.
namespace imgfilt {

/// Whether the bytes hold the signature of an image file, or a long run of base64 or hexadecimal digits.
bool holds_picture(std::string_view bytes);

/// Counts the bytes that are neither ASCII text nor zero.
std::size_t count_binary(std::string_view bytes);

/// Whether the bytes could be text in a single-byte encoding, because none is a control character.
bool is_text(std::string_view bytes);

/// This many binary bytes are too few to show anything, however a picture is coded in them.
inline constexpr std::size_t kHarmlessBinaryBytes = 128;

/// This stricter test is for bytes whose layout is not known.
inline bool may_hold_picture(std::string_view bytes) {
  return count_binary(bytes) > kHarmlessBinaryBytes || holds_picture(bytes);
}

/// Whether a field of this name holds coordinates, an address or a place name. The name may be in camel case,
/// or have punctuation between its words.
bool is_location_field(std::string_view field);

/// Whether the text gives a latitude and a longitude, in words or numbers. The text may be in UTF-16.
bool mentions_coordinates(std::string_view text);

/// The place names in a file's location fields, which its captions and keywords may repeat.
class PlaceNames {
 public:
  void add(std::string_view name);
  /// Whether the text mentions one of the place names, or gives coordinates.
  bool are_mentioned_in(std::string_view text) const;

 private:
  std::set<std::string> names_;
};

}  // namespace imgfilt
