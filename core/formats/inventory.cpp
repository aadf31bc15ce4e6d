#include "core/formats/inventory.h"

#include <isa-l/crc64.h>

namespace imgfilt {

void drop_repeated_losses(Losses& losses) {
  std::ranges::sort(losses, [](const Loss& one, const Loss& other) {
    return std::tie(one.text, one.hint, other.severity) < std::tie(other.text, other.hint, one.severity);
  });
  const auto has_same_text = [](const Loss& one, const Loss& other) {
    return one.text == other.text && one.hint == other.hint;
  };
  losses.erase(std::unique(losses.begin(), losses.end(), has_same_text), losses.end());
}

std::uint64_t checksum_of(const InputFile& file) {
  constexpr std::uint64_t kPieceBytes = 256 << 10;
  std::uint64_t crc = file.size();
  for (std::uint64_t offset = 0; offset < file.size(); offset += kPieceBytes) {
    const std::string piece = file.read_up_to(offset, kPieceBytes);
    crc = crc64_ecma_refl(crc, reinterpret_cast<const unsigned char*>(piece.data()), piece.size());
  }
  return crc;
}

bool is_padding(const InputFile& file, std::uint64_t begin, std::uint64_t end) {
  constexpr std::uint64_t kPieceBytes = 64 << 10;
  for (std::uint64_t at = begin; at < std::min(end, file.size()); at += kPieceBytes) {
    const std::string piece = file.read_up_to(at, std::min(kPieceBytes, end - at));
    const auto is_filler = [](char byte) {
      return byte == 0 || byte == '\xff' || byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
    };
    if (!std::ranges::all_of(piece, is_filler)) return false;
  }
  return true;
}

void note_trailer(const InputFile& file, std::uint64_t image_end, Losses& losses) {
  if (is_padding(file, image_end, file.size())) return;
  losses.push_back(
      {fmt::format("the {} trailing bytes after its image are left out", file.size() - image_end),
       Severity::data});
}

std::string readable(std::string_view bytes) {
  constexpr std::size_t kLongest = 40;
  std::string text(bytes.substr(0, kLongest));
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '.');
  return text;
}

}  // namespace imgfilt
