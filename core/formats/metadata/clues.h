#pragma once

#include <set>
#include <string>
#include <string_view>

// What the bytes of a piece of metadata give away about what it holds.
namespace imgfilt {

/// Whether they hold the start of an image file, or a long run of base64 or hexadecimal digits.
bool holds_picture(std::string_view bytes);

/// Counts those that are neither ASCII text nor zero.
std::size_t count_binary(std::string_view bytes);

/// Whether they could be words in some encoding of single bytes, since none is a control character.
bool is_text(std::string_view bytes);

/// So few binary bytes cannot show anything, however a picture is coded in them.
inline constexpr std::size_t kHarmlessBinaryBytes = 128;

/// For bytes whose layout is not known.
inline bool may_hold_picture(std::string_view bytes) {
  return count_binary(bytes) > kHarmlessBinaryBytes || holds_picture(bytes);
}

/// Whether a field of this name holds coordinates, an address or a place name. The name may be in camel case,
/// or have signs between its words.
bool names_place(std::string_view field);

/// Whether the text gives a latitude and a longitude, in words or numbers. It may be in UTF-16.
bool tells_coordinates(std::string_view text);

/// The places that a file's fields name, which its captions and keywords may repeat.
class Places {
 public:
  void add(std::string_view name);
  /// Whether the text has one of them, or coordinates.
  bool are_told_by(std::string_view text) const;

 private:
  std::set<std::string> names_;
};

}  // namespace imgfilt
